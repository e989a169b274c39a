import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { TaskRequest, TaskVerdict } from '#model';
import { actions } from '../src/actions/index.js';
import { Stopped } from '../src/failure.js';
import type { Host } from '../src/host.js';
import { Output } from '../src/output.js';
import { perform } from '../src/perform.js';

export interface Attempt {
  verdict: Promise<TaskVerdict>;
  output: Output;
  terminate(): void;
}

type Request = Partial<TaskRequest> & { action: string; env?: NodeJS.ProcessEnv };

/**
 * A folder that stands in for a host. Nothing is entered, and a command is looked for in the folder alone, so `reboot`
 * can only ever be a test's own script. Scripts find the folder in `$ROOT`.
 */
export class ScratchHost implements Host {
  boot = 'boot-1';
  /** A folder that acts as if it were mounted noexec. */
  noexec?: string;
  private intents = 0;

  constructor(readonly root = mkdtempSync(join(tmpdir(), 'drover-runner-'))) {}

  bootId(): string {
    return this.boot;
  }

  enter([program = '', ...args]: string[], cwd: string): string[] {
    if (this.noexec !== undefined && program.startsWith(`${this.noexec}/`))
      return ['/bin/sh', '-c', 'exit 126'];
    const file = join(this.root, program.startsWith('/') ? program : `/usr/bin/${program}`);
    // An interpreter is given its script's path on the host.
    const given = args.map((each) =>
      /\/skyhook_dir\/|^\/run\/drover\//.test(each) ? join(this.root, each) : each,
    );
    const script = 'export ROOT="$0"; cd "$ROOT$1" && shift && exec "$@"';
    return ['/bin/sh', '-c', script, this.root, cwd, file, ...given];
  }

  /** A real flush would be of the whole machine's disk. */
  flush(): Promise<void> {
    return Promise.resolve();
  }

  /** Gives the host `/bin/sh` and `true`. */
  addShell(): void {
    this.write({ '/bin/sh': '#!/bin/sh\nexec /bin/sh "$@"\n', '/usr/bin/true': '#!/bin/sh\n' });
  }

  write(files: Record<string, string>): void {
    for (const [path, text] of Object.entries(files)) {
      mkdirSync(dirname(join(this.root, path)), { recursive: true });
      writeFileSync(join(this.root, path), text, { mode: text.startsWith('#!') ? 0o755 : 0o644 });
    }
  }

  /** Gives the host a command that notes its arguments in `calls`, and then runs `script`. */
  command(name: string, script = ''): void {
    this.write({ [`/usr/bin/${name}`]: `#!/bin/sh\necho ${name} "$@" >> "$ROOT/calls"\n${script}\n` });
  }

  read(path: string): string | undefined {
    return existsSync(join(this.root, path)) ? readFileSync(join(this.root, path), 'utf8') : undefined;
  }

  get calls(): string[] {
    return (this.read('/calls') ?? '').split('\n').filter(Boolean);
  }

  /** One task pod. Its intent is a new one unless the request names it. */
  start({ env, intent = `intent-${++this.intents}`, bootId = 'boot-1', ...rest }: Request): Attempt {
    const stop = new AbortController();
    const output = new Output(() => undefined);
    const DROVER_TASK = JSON.stringify({
      v: 1,
      intent,
      bootId,
      input: undefined,
      ...rest,
    } satisfies TaskRequest);
    return {
      verdict: perform(actions, { host: this, output, env: { DROVER_TASK, ...env }, stop: stop.signal }),
      output,
      terminate: () => stop.abort(new Stopped('SIGTERM')),
    };
  }

  perform(request: Request): Promise<TaskVerdict> {
    return this.start(request).verdict;
  }

  remove(): void {
    rmSync(this.root, { recursive: true });
  }
}

/** A line of script that waits for the test to write `/go`, or to remove the host. */
export const AWAIT_GO = 'while [ -d "$ROOT" ] && [ ! -e "$ROOT/go" ]; do sleep 0.02; done';

export async function until(check: () => boolean): Promise<void> {
  for (const deadline = Date.now() + 60_000; !check();) {
    if (Date.now() > deadline) throw new Error(`Still false: ${check.toString()}`);
    await sleep(10);
  }
}
