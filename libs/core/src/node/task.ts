import { type ActiveChange, type Intent, type TaskPod, TaskVerdict } from '#model';
import type { Policy } from '../fleet/policy.js';
import type { Step } from '../kind.js';
import type { Draft } from './draft.js';

export type TaskOutcome =
  | { state: 'running' }
  | { state: 'unlaunched' }
  | { state: 'succeeded'; details?: unknown }
  | { state: 'failed'; reason: string; message: string };

/** Attempts in all for a task whose pods end without a verdict. */
const UNKNOWN_ATTEMPTS = 4;
const PULL_ERRORS = new Set(['ErrImagePull', 'ImagePullBackOff', 'InvalidImageName', 'ErrImageNeverPull']);
const STARTING = new Set(['ContainerCreating', 'PodInitializing']);

/** Two workers with the same intent ask for the same pod, and the API server makes one. */
export const podName = ({ task, id, attempt }: Intent): string => `drover-${task}-${id}-${attempt}`;

export const hasRebooted = ({ node }: Draft, intent: Intent): boolean =>
  node.bootId !== '' && node.bootId !== intent.bootId;

export function timeoutOf(
  step: Pick<Step, 'reboots' | 'verifies' | 'timeout'>,
  { timeouts }: Policy,
): number {
  return step.reboots || step.verifies ? timeouts.reboot : (step.timeout ?? timeouts.task);
}

function verdictOf(pod: TaskPod | undefined): TaskVerdict | undefined {
  if (!pod?.ended?.message) return undefined;
  try {
    return TaskVerdict.parse(JSON.parse(pod.ended.message));
  } catch {
    return undefined;
  }
}

function failure(draft: Draft, intent: Intent, pod: TaskPod): TaskOutcome {
  const verdict = verdictOf(pod);
  const text = verdict ? (verdict.output ?? verdict.message ?? '') : (pod.ended?.message ?? '');
  draft.effects.output = { pod: pod.name, task: intent.task, text };
  const message =
    verdict?.message ?? `The ${intent.task} task exited with code ${pod.ended?.exitCode ?? 'unknown'}.`;
  return { state: 'failed', reason: verdict?.reason ?? 'TaskFailed', message };
}

/** A reboot is judged by the node. Shutdown kills its pod, so the pod counts only when it says that it did not reboot. */
function rebootOutcome(
  draft: Draft,
  active: ActiveChange,
  intent: Intent,
  pod: TaskPod | undefined,
  vanished: boolean,
): TaskOutcome | undefined {
  const rebooted = hasRebooted(draft, intent);
  if (!rebooted && pod && verdictOf(pod)?.ok === false) return failure(draft, intent, pod);
  const restarted = rebooted || (intent.reboots === 'soft' && (vanished || pod?.ended !== undefined));
  return restarted && (draft.ready || active.unready) ? { state: 'succeeded' } : undefined;
}

function podOutcome(
  draft: Draft,
  active: ActiveChange,
  intent: Intent,
  pod: TaskPod | undefined,
  policy: Policy,
): TaskOutcome {
  const verdict = verdictOf(pod);
  const exitCode = pod?.ended?.exitCode;
  if (exitCode === 0 && verdict?.ok !== false) return { state: 'succeeded', details: verdict?.details };
  // A signal, or a runtime that lost the container, says nothing of the work. The host's receipts do.
  const unknown = !verdict && (exitCode === undefined || exitCode >= 128);
  const failed: TaskOutcome =
    pod && !unknown
      ? failure(draft, intent, pod)
      : {
          state: 'failed',
          reason: 'TaskFailed',
          message: `The ${intent.task} task ended ${intent.attempt} times without a verdict (${pod?.ended?.reason ?? 'its pod was deleted'}).`,
        };
  const attempts = unknown
    ? UNKNOWN_ATTEMPTS
    : verdict?.reason === 'HostUnsupported'
      ? 1
      : (intent.attempts ?? 1);
  if (intent.attempt >= attempts) return failed;
  const notBefore = draft.now + 1000 * 2 ** (intent.attempt - 1);
  active.intent = {
    ...intent,
    attempt: intent.attempt + 1,
    notBefore,
    startBy: notBefore + policy.timeouts.start,
  };
  draft.reached(notBefore);
  return { state: 'running' };
}

function overdue(draft: Draft, active: ActiveChange, intent: Intent, pod: TaskPod | undefined): TaskOutcome {
  const failed = (reason: string, message: string): TaskOutcome => ({ state: 'failed', reason, message });
  if (pod && !intent.reboots) draft.effects.output = { pod: pod.name, task: intent.task, text: '' };
  if (intent.reboots) {
    const seen = hasRebooted(draft, intent)
      ? 'It has a new boot ID but is not Ready'
      : `Its boot ID is unchanged, and it is ${draft.ready ? 'still' : 'not'} Ready`;
    return failed('RebootTimeout', `The node did not come back from its reboot in time. ${seen}.`);
  }
  if (active.phase === 'Verifying' && (active.rebooted === 'soft' || !draft.ready)) {
    return failed(
      active.rebooted === 'soft' ? 'RebootTimeout' : 'NotReadyAfterChange',
      'The node did not come back in time to be checked.',
    );
  }
  return failed('TaskTimeout', `The ${intent.task} task did not finish in time.`);
}

/** Where the intent on the node stands. Evidence of an end is looked at before any deadline. */
export function followTask(draft: Draft, active: ActiveChange, intent: Intent, policy: Policy): TaskOutcome {
  const { pods, launched, fault } = draft.input;
  const pod = pods.find(({ name }) => name === podName(intent));
  const vanished = !pod && launched === podName(intent);
  if (intent.reboots) {
    const outcome = rebootOutcome(draft, active, intent, pod, vanished);
    if (outcome) return outcome;
  } else if (vanished || pod?.ended) {
    return podOutcome(draft, active, intent, pod, policy);
  }

  const pending = !(intent.reboots && hasRebooted(draft, intent));
  const late = draft.reached(active.deadline);
  if (pending && !pod && !vanished) {
    if (fault && (late || draft.reached(intent.startBy)))
      return {
        state: 'failed',
        reason: 'TaskFailed',
        message: `The task pod could not be created: ${fault}`,
      };
    return draft.reached(intent.notBefore ?? 0) ? { state: 'unlaunched' } : { state: 'running' };
  }
  if (
    pending &&
    pod?.waiting &&
    !STARTING.has(pod.waiting.reason) &&
    (late || draft.reached(intent.startBy))
  ) {
    const { reason, message } = pod.waiting;
    return {
      state: 'failed',
      reason: PULL_ERRORS.has(reason) ? 'ImagePullFailed' : 'TaskFailed',
      message: `The task pod cannot start (${reason}): ${message}`,
    };
  }
  return late ? overdue(draft, active, intent, pod) : { state: 'running' };
}
