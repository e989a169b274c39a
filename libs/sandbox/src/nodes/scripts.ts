import type { ScriptInput, TaskRequest, TaskVerdict } from '#model';

/** The file in which a simulated host lists the scripts and containers that it has run, one a line, in JSON. */
export const SCRIPT_LOG = '/var/log/scripts';
export const KERNEL_RELEASE = '/proc/sys/kernel/osrelease';

type Files = Map<string, string>;
interface Outcome extends Omit<TaskVerdict, 'v'> {
  changed?: boolean;
}

/** What a command prints, or the code that it exits with. */
type Program = (args: string[], files: Files) => string | number;

const PROGRAMS = new Map<string, Program>(
  Object.entries({
    cat: ([path = ''], files) => files.get(path) ?? 1,
    echo: (args) => `${args.join(' ')}\n`,
    exit: ([code]) => Number(code ?? 0),
    false: () => 1,
    rm: (args, files) => {
      for (const path of args) files.delete(path);
      return '';
    },
    test: (args, files) => (files.has(args.at(-1) ?? '') === (args[0] === '!') ? 1 : ''),
    touch: ([path = ''], files) => {
      files.set(path, files.get(path) ?? '');
      return '';
    },
    true: () => '',
    uname: (_args, files) => `${files.get(KERNEL_RELEASE) ?? 'Linux'}\n`,
  } satisfies Record<string, Program>),
);

const wordsOf = (line: string) =>
  (line.match(/(?:'[^']*'|\\.|[^\s'\\])+/g) ?? []).map((word) => word.replace(/'([^']*)'|\\(.)/g, '$1$2'));

/**
 * No script may run on the machine of the sandbox. So a simulated host acts out a few commands, one a line and perhaps
 * with `> FILE`, and takes every other to succeed.
 */
function actOut(files: Files, { input }: TaskRequest): Outcome {
  let output = '';
  for (const line of Buffer.from((input as ScriptInput).script, 'base64')
    .toString()
    .split('\n')) {
    const [name = '#', ...args] = wordsOf(line.replace(/^exec /, ''));
    if (name.startsWith('#')) continue;
    const [, file] = args.at(-2) === '>' ? args.splice(-2) : [];
    const result = PROGRAMS.get(name)?.(args, files) ?? `(A simulated host does not run ${name}.)\n`;
    if (result === 0) break;
    if (typeof result === 'number')
      return {
        ok: false,
        reason: 'TaskFailed',
        message: `It exited with code ${result}.`,
        exitCode: result,
        output,
      };
    if (file) files.set(file, result);
    else output += result;
  }
  return { ok: true, output: output || undefined };
}

function log(files: Files, what: string): void {
  files.set(SCRIPT_LOG, `${files.get(SCRIPT_LOG) ?? ''}${JSON.stringify(what)}\n`);
}

/** Stand-ins for the runner's actions for a NodeTask. */
export const SCRIPT_ACTIONS: Record<string, (host: { files: Files }, request: TaskRequest) => Outcome> = {
  'script-probe': () => ({ ok: true }),
  'script-check': ({ files }, request) => actOut(files, request),
  'script-run': ({ files }, request) => {
    log(files, Buffer.from((request.input as ScriptInput).script, 'base64').toString());
    return { ...actOut(files, request), changed: true };
  },
  flush: ({ files }) => {
    log(files, 'container');
    return { ok: true, changed: true };
  },
};
