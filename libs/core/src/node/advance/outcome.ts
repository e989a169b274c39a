import { type Explained, type Failure, failureOf, type InterruptionReason, type YieldReason } from '#model';
import { both, type Effects, type FollowUp, ifAhead } from '../effects.js';
import type { Update } from '../next-state.js';
import { degrade, excuse, finish, yieldSlot } from '../resource/endings.js';
import { isLeftAlone } from '../resource/left-alone.js';
import { forEachResource, type ResourceState } from '../resource/resource-state.js';
import { isHalfChanged } from '../state/active-change.js';
import type { RunningChange } from './running-change.js';

/**
 * What a phase's handler returns: either the change goes on in this same decision, or the decision is made, because
 * the change must wait or has ended.
 */
export type Outcome = { continueWith: RunningChange; effects?: Effects } | Update;

export const continueWith = (change: RunningChange): Outcome => ({ continueWith: change });

/** The change stays in its phase. The node is woken at the phase's deadline, if nothing wakes it sooner. */
export function wait({ next, now }: RunningChange, followUp: FollowUp = {}): Update {
  return { next, ...both(followUp, { wakeAt: ifAhead(next.state.active?.phase.deadline, now) }) };
}

/** A change that ends as it begins still passes through a phase, so that the journal shows that it was tried. */
function aboutToEnd(change: RunningChange): ResourceState {
  if (change.active.phase.name !== 'Starting') return change.resource;
  return change.enter({ name: 'WaitingForReady', deadline: change.now }).resource;
}

/** Ends the change with the node Degraded. */
export const fail = (change: RunningChange, failure: Failure): Update => ({
  next: degrade(aboutToEnd(change), change.revision, failure).next,
});

/** Ends the change with the node Excused, to be caught up later. A host that is half changed is Degraded instead. */
export function interrupt(change: RunningChange, reason: InterruptionReason, message: string): Update {
  if (isHalfChanged(change.active)) return fail(change, failureOf(reason, message));
  return { next: excuse(aboutToEnd(change), change.revision, { reason, message }).next };
}

/** Ends the change with the node Pending. It asks for a slot again. */
export const backToPending = (change: RunningChange, why?: Explained<YieldReason>): Update => ({
  next: yieldSlot(aboutToEnd(change), change.revision, why).next,
});

function needsRedoing(resource: ResourceState): boolean {
  const { startedCommit, record } = resource;
  if (!startedCommit || record?.phase !== 'Done' || isLeftAlone(resource)) return false;
  return resource.nextStep(startedCommit)?.touches ?? false;
}

/** Work that a reboot has undone is done again before any pod returns, so it takes over the cordon. */
function withCordonPassedOn({ resource, active }: RunningChange): ResourceState {
  if (!active.progress.rebooted || !resource.ownsCordon) return resource;
  const next = forEachResource(resource.next, (other) =>
    other.key !== resource.key && needsRedoing(other) ? other.in(other.next.withCordonFor(other.key)) : other,
  );
  return resource.in(next);
}

/** Ends the change with the node Done. */
export const complete = (change: RunningChange): Update => ({
  next: finish(withCordonPassedOn(change), change.revision, change.active.demand).next,
});
