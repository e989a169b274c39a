import type { TaskPod } from '#model';
import type { Revision } from '../../../fleet/fleet.js';
import type { TaskOutput } from '../../effects.js';
import { verdictOf } from './pod.js';

/** The exit code of the user's own script or container, if the pod says that it ran to an end. */
export function exitCodeOf(pod: TaskPod): number | undefined {
  const verdict = verdictOf(pod);
  if (verdict) return verdict.ok ? 0 : verdict.exitCode;
  // Any other code is that of a runner which has crashed, or of a container that a signal has ended.
  const { exitCode = Infinity, userExitCode } = pod.ended ?? {};
  return exitCode === 0 || (exitCode === userExitCode && exitCode < 128) ? exitCode : undefined;
}

/** What to keep of a pod's output. Nothing, if it has succeeded in silence and is not part of the node's result. */
export function outputOf(
  { key, commit, kind, oneOff }: Revision,
  task: string,
  pod: TaskPod,
): TaskOutput | undefined {
  const verdict = verdictOf(pod);
  const exitCode = exitCodeOf(pod);
  const succeeded = exitCode === 0;
  const isReported = kind.work?.reportedTasks?.includes(task) ?? false;
  const text = verdict ? (verdict.output ?? verdict.message ?? '') : (pod.ended?.message ?? '');
  if (succeeded && !text && !isReported) return undefined;

  const cut = verdict?.outputCut === true;
  // A log costs a request for each node, so a success gets one only for the user's own output that the verdict lacks.
  const readLog = pod.outputContainer !== undefined || (isReported && verdict ? cut : !succeeded);
  const result = isReported ? { exitCode: oneOff ? exitCode : undefined } : undefined;
  return { key, commit, pod, succeeded, text, cut, readLog, result };
}
