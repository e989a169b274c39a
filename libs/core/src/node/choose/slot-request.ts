import type { SlotRequest } from '#model';
import { digest } from '../../digest.js';
import { topologyOf } from '../../fleet/policy.js';
import { needsCordon, poolOf, runsPod } from '../../kind/steps.js';
import { tasksAhead } from '../../preflight/tasks-ahead.js';
import { poll, type Polled } from '../drain/poll.js';
import type { DrainProgress } from '../drain/rounds.js';
import { isLeavingMaintenance } from '../resource/hold.js';
import type { QueueEntry } from './queue-entry.js';

/** Nodes with more pods than the first of these go after those with fewer, and so on. */
const POD_COUNTS = [0, 5, 20];
/** Lower goes first: repairs, nodes that are out of service anyway, the others by pod count, those that must wait. */
export const RANKS = { repair: 0, unavailable: 1, inService: 2, awaiting: 3 + POD_COUNTS.length };

/** After this long a node is like any other, however it comes to be behind. */
const JUST_JOINED_FOR = 24 * 3_600_000;

/**
 * Lists once the pods of a node that is to be drained, before it asks for a slot. Drover watches no workloads, so this
 * is how it learns which nodes are cheap to drain and which must wait. Nothing, if the pods make no difference.
 */
export function surveyPods({ resource: { next }, rollout, revision, step }: QueueEntry): Polled | undefined {
  const { drain: policy } = rollout.policy;
  if (!step?.drain) return undefined;
  if (!policy.waitForPods && (next.cordoned || next.isNew || next.input.fault)) return undefined;
  // The result holds only for the selector that it was taken with, which an edit can change within one commit.
  const id = `survey ${revision.at} ${digest({ selector: policy.waitForPods?.selector })}`;
  return poll(next.input, { id, mode: 'look', policy });
}

function rankOf({ resource, step }: QueueEntry, pods: DrainProgress | undefined): number {
  const { next, record } = resource;
  if (pods?.awaited.length) return RANKS.awaiting;
  if (record?.phase === 'Degraded' || resource.ownsCordon) return RANKS.repair;
  if (!next.ready || next.cordoned) return RANKS.unavailable;
  if (!step?.drain) return RANKS.inService;
  return RANKS.inService + POD_COUNTS.filter((count) => (pods?.remaining.length ?? 0) > count).length;
}

/** Whether the node joined after the commit came to its cluster, and has yet to get it. */
function hasJustJoined({ resource, rollout, revision }: QueueEntry): boolean {
  const { node, now, input } = resource.next;
  const arrived = rollout.progress.releasedAt ?? Math.max(revision.at, input.desired.cluster.addedAt);
  return (
    node.createdAt > arrived && now < node.createdAt + JUST_JOINED_FOR && !resource.hasFinished(revision)
  );
}

/** A repair begins with a cordon, and must not be admitted to that if the pods that follow it are refused. */
function hasPodsAhead({ resource, revision, step }: QueueEntry): boolean {
  const { input, node, now } = resource.next;
  if (!step) return false;
  return runsPod(step) || tasksAhead(input.desired, revision.commit, node, now).length > 0;
}

/** The slot that the head of the queue needs. */
export function slotRequestFor(head: QueueEntry, survey: Polled | undefined): SlotRequest {
  const { resource, rollout, step } = head;
  const { next, key, record } = resource;
  const cordon = needsCordon(step);
  const pods = survey?.last;
  const uncounted = resource.kind.work?.hold?.(head.revision.spec).uncounted;
  const hasNoPods = hasJustJoined(head) && (!step?.drain || pods?.remaining.length === 0);
  return {
    key,
    commit: rollout.revision.commit,
    lane: poolOf(step),
    limit: step?.pool?.limit,
    cordon,
    ...topologyOf(rollout.policy, next.node.labels),
    needsRoom: cordon && next.ready && !next.cordoned && !uncounted,
    uncounted: uncounted ? true : undefined,
    hostWork: resource.kind.work !== undefined || undefined,
    runsPods: hasPodsAhead(head) || undefined,
    rank: rankOf(head, pods),
    unranked: (survey && !pods) || undefined,
    joined: hasNoPods || undefined,
    returning: isLeavingMaintenance(next) || undefined,
    finishing: (resource.ownsCordon && record?.phase === 'Done') || undefined,
  };
}
