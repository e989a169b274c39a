import { setTimeout as sleep } from 'node:timers/promises';
import type { BootcHost, BootcInput } from '#model';
import { withdrawPullSecret } from '../bootc/pull-secret.js';
import { discard, stage } from '../bootc/staging.js';
import { hasFlag, holds, readStatus } from '../bootc/status.js';
import { TaskFailure } from '../failure.js';
import { isRebootDue, rebootOnce } from '../reboot-guard.js';
import type { Action, Task } from '../task.js';

/** How long a soft reboot that was asked for may take to reach this pod. */
const SOFT_REBOOT_GRACE = 120_000;

const isNext = (host: BootcHost, input: BootcInput) =>
  holds(host.staged ?? (host.rollbackQueued ? host.rollback : undefined), input);

export const bootcStatus: Action<BootcInput> = {
  changesHost: false,
  async run(task, input) {
    // Nothing on the Node shows a soft reboot, so its check can start before the host has gone down.
    for (const limit = Date.now() + SOFT_REBOOT_GRACE; ;) {
      const host = await readStatus(task);
      if (!input.soft || holds(host.booted, input) || !isNext(host, input) || Date.now() > limit) return host;
      task.output.say('the soft reboot has not happened yet');
      await sleep(2000, undefined, { signal: task.stop });
    }
  },
};

export const bootcStage: Action<BootcInput> = { changesHost: true, run: stage };

export const bootcDiscard: Action<BootcInput> = {
  changesHost: true,
  run(task, { image }) {
    withdrawPullSecret(task);
    return discard(task, image);
  },
};

/** The command that boots the image. The host is read afresh, since hours may have passed since it was staged. */
async function commandToBoot(task: Task, input: BootcInput): Promise<[string, ...string[]]> {
  const soft = input.soft ? ['--soft-reboot=auto'] : [];
  let host = await readStatus(task);
  if (input.rollback && holds(host.rollback, input) && !holds(host.booted, input)) {
    // `bootc rollback` swaps the order of the entries, so a second one would undo the first.
    if (!host.rollbackQueued) return ['bootc', 'rollback', '--apply', ...soft];
    if (!host.staged) return ['reboot'];
  }
  if (!holds(host.staged, input)) host = await stage(task, input);
  if (holds(host.staged, input)) {
    const unlocks = await hasFlag(task, 'upgrade', '--from-downloaded');
    return unlocks ? ['bootc', 'upgrade', '--from-downloaded', '--apply', ...soft] : ['reboot'];
  }
  // Someone has soft-rebooted it into the image. The service still waits for the reboot that it asked for.
  if (holds(host.booted, input) && !host.staged && !host.rollbackQueued) return ['reboot'];
  throw new TaskFailure(`The next boot would not be of ${input.image}, so the host was not rebooted.`);
}

export const bootcApply: Action<BootcInput> = {
  changesHost: true,
  async run(task, input) {
    if (isRebootDue(task)) await rebootOnce(task, await commandToBoot(task, input));
  },
};
