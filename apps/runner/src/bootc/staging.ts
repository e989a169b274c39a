import type { BootcHost, BootcInput } from '#model';
import { TaskFailure } from '../failure.js';
import { requireCommand } from '../host.js';
import type { Task } from '../task.js';
import { withPullSecret } from './pull-secret.js';
import { hasFlag, holds, readStatus } from './status.js';

const LOCK = '--download-only';

/** Removes the staged entry if it is this image. Anything else that is staged is someone else's. */
export async function discard(task: Task, image: string): Promise<BootcHost> {
  const before = await readStatus(task);
  if (before.staged?.image !== image) return before;
  // bootc has no command for this. A staged deployment is always ostree's first, and ostree refuses the booted one.
  requireCommand(task.host, 'ostree');
  await task.run({ argv: ['ostree', 'admin', 'undeploy', '0'] });
  const after = await readStatus(task);
  if (after.staged?.image === image)
    throw new TaskFailure(`${image} is still staged after being undeployed.`);
  return after;
}

async function download(task: Task, image: string, lock: string[]): Promise<void> {
  const { ok, exitCode } = await task.attempt({ argv: ['bootc', 'switch', '--quiet', ...lock, image] });
  if (ok) return;
  const cause = task.output.tail.trim().split('\n').at(-1) ?? '';
  throw new TaskFailure(`"bootc switch" exited with code ${exitCode}: ${cause}`, 'ImagePullFailed');
}

/** Stages the image, locked where bootc can, so that no reboot but Drover's applies it. */
export async function stage(task: Task, input: BootcInput): Promise<BootcHost> {
  const before = await readStatus(task);
  if (holds(before.booted, input) || (holds(before.staged, input) && before.staged?.locked)) return before;
  await withPullSecret(task, async () => {
    // `switch` does nothing about an image that is staged already, as it is after an attempt that was cut short.
    if (!holds(before.staged, input)) {
      const locks = await hasFlag(task, 'switch', LOCK);
      await download(task, input.image, locks ? [LOCK] : []);
      if (locks) return;
    }
    if (!(await hasFlag(task, 'upgrade', LOCK))) {
      task.output.say('this bootc cannot lock a staged image, so any reboot will apply it');
    } else if (!(await task.attempt({ argv: ['bootc', 'upgrade', '--quiet', LOCK] })).ok) {
      // A failed task leaves no record of what it staged, so nothing would discard it later.
      await discard(task, input.image);
      throw new TaskFailure('The staged image could not be locked, and was discarded.');
    }
  });
  return readStatus(task);
}
