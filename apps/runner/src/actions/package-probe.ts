import type { PackageProbeInput } from '#model';
import { TaskFailure } from '../failure.js';
import { checkHost, requireWritable } from '../host-check.js';
import { exists, type Host } from '../host.js';
import { interpreterOf } from '../inline-script.js';
import { loadStages, LOG_ROOT, type StageRun } from '../packages/package.js';
import { checkWorkDir, STATE_ROOT } from '../packages/work-dir.js';
import { requireReportedBootId } from '../reboot-guard.js';
import type { Action } from '../task.js';

const COMMANDS = { reboot: ['reboot'], service: ['systemctl'], restartAllServices: ['service'], noop: [] };

/** One script may install the interpreter of the next, so the work is refused only if no package could begin. */
function requireFirstInterpreter(host: Host, stages: StageRun[]): void {
  const missing = [];
  for (const subject of new Set(stages.map((run) => run.package))) {
    if (subject.tree !== undefined) return;
    const first = stages
      .filter((run) => run.package === subject)
      .map(({ stage }) => subject.scripts[stage] ?? subject.scripts[`${stage}-check`])
      .find((script) => script !== undefined);
    if (first === undefined) continue;
    const [program] = interpreterOf(first);
    if (!program.startsWith('/') || exists(host, program)) return;
    missing.push(`${JSON.stringify(program)}, which the "#!" line of ${subject.title} names`);
  }
  if (missing.length > 0)
    throw new TaskFailure(`The host has no ${missing.join('; and no ')}.`, 'HostUnsupported');
}

export const packageProbe: Action<PackageProbeInput> = {
  changesHost: false,
  async run(task, input) {
    const stages = loadStages(task, input);
    if (input.interrupts.includes('reboot')) requireReportedBootId(task.request);
    const commands = input.interrupts.flatMap((type) => COMMANDS[type]);
    await checkHost(task, commands);
    for (const folder of [STATE_ROOT, LOG_ROOT]) requireWritable(task.host, folder);
    if (!(await task.attempt({ argv: ['/bin/sh', '-c', ':'] })).ok)
      throw new TaskFailure('The runner could not start /bin/sh on the host.', 'HostUnsupported');
    requireFirstInterpreter(task.host, stages);
    const hasImage = stages.some((run) => run.package.tree !== undefined);
    await checkWorkDir(task, hasImage);
    await task.flush();
  },
};
