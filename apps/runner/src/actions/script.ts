import { rmSync } from 'node:fs';
import { join } from 'node:path';
import type { ScriptInput, ScriptProbeInput } from '#model';
import { FinalFailure, ScriptFailure, TaskFailure } from '../failure.js';
import { checkHost, requireWritable } from '../host-check.js';
import { exists, locate, writeHostFile } from '../host.js';
import { interpreterOf, scriptText } from '../inline-script.js';
import { requireReportedBootId } from '../reboot-guard.js';
import type { Action, Task } from '../task.js';

/** In memory, so that a check leaves nothing on the host's disks. */
const SCRIPT_FOLDER = '/run/drover/scripts';

const STARTED = 'started';
const SCRIPT = 'script';

const decoded = (script: string) => Buffer.from(script, 'base64').toString();

function requireInterpreter({ host }: Task, text: string): void {
  const [program] = interpreterOf(text);
  if (program.startsWith('/') && !exists(host, program))
    throw new TaskFailure(
      `The host has no ${JSON.stringify(program)}, which the "#!" line names.`,
      'HostUnsupported',
    );
}

async function runOnHost(task: Task, what: 'script' | 'check', text: string, once?: string): Promise<void> {
  const { host, request, env } = task;
  requireInterpreter(task, text);
  const file = join(SCRIPT_FOLDER, encodeURIComponent(request.intent));
  writeHostFile(host, file, scriptText(text), 0o600);
  try {
    const { exitCode } = await task.attempt({
      argv: [...interpreterOf(text), file],
      env: { DROVER_NODE: env.DROVER_NODE ?? '' },
      // A script that has run to its end is not run again under this intent, however it ended.
      accept: 'any',
      interleave: true,
      once,
    });
    if (exitCode !== 0) throw new ScriptFailure(`The ${what} exited with code ${exitCode}.`, exitCode);
  } finally {
    rmSync(locate(host, file), { force: true });
  }
}

/** A script that was cut short by a reboot may have caused it, and would then do so again at every attempt. */
function requireSameBoot({ receipts, host }: Task): void {
  const started = receipts.read(STARTED);
  if (!started) receipts.write(STARTED, { flushed: true });
  else if (started.bootId !== host.bootId() && !receipts.read(SCRIPT))
    throw new FinalFailure(
      'The host was rebooted while the script ran. To reboot after a script, use "reboot".',
    );
}

export const scriptRun: Action<ScriptInput> = {
  changesHost: true,
  run(task, { script }) {
    requireSameBoot(task);
    return runOnHost(task, 'script', decoded(script), SCRIPT);
  },
};

export const scriptCheck: Action<ScriptInput> = {
  changesHost: false,
  run: (task, { script }) => runOnHost(task, 'check', decoded(script)),
};

export const scriptProbe: Action<ScriptProbeInput> = {
  changesHost: false,
  async run(task, { script, reboots }) {
    if (reboots) requireReportedBootId(task.request);
    await checkHost(task, reboots ? ['reboot'] : []);
    if (script === undefined) return;
    requireWritable(task.host, SCRIPT_FOLDER);
    requireInterpreter(task, decoded(script));
  },
};

/** Follows a user's container. Every action that changes the host ends by flushing it, and that is all there is to do. */
export const flush: Action = { changesHost: true, run: () => undefined };
