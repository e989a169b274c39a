import { conditionOf, failureOf } from '#model';
import type { WaitingForReady } from '../../state/active-change.js';
import { continueWith, fail, type Outcome, wait } from '../outcome.js';
import type { RunningChange } from '../running-change.js';
import { withResult } from '../task/result.js';

/** A kubelet reports a change within 10 seconds, and one that a script has restarted may need a few more to start. */
const TIME_TO_REPORT = 30_000;

/** Waits for the node to be Ready after the last step, and for its Node object to show what the kind expects. */
export function waitingForReady(change: RunningChange, { since, deadline }: WaitingForReady): Outcome {
  const { next, now, policy, active, unmetExpectation } = change;
  if (!change.nodeIsUp) {
    if (now < deadline) return wait(change);
    return fail(change, failureOf('NotReadyAfterChange', 'The node did not become Ready after the change.'));
  }
  if (unmetExpectation) {
    const upSince = Math.max(since, conditionOf(next.node, 'Ready')?.since ?? 0);
    const giveUpAt = Math.min(deadline, upSince + Math.max(policy.settle, TIME_TO_REPORT));
    return now < giveUpAt ? wait(change, { wakeAt: giveUpAt }) : withResult(change, unmetExpectation);
  }
  const settle = active.terms.startedNotReady ? 0 : policy.settle;
  return continueWith(change.enter({ name: 'Settling', readySince: now, deadline: now + settle }));
}
