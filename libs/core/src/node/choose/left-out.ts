import { conditionOf, type Node } from '#model';
import { isSkipped } from '../../cluster/desired-state.js';
import type { Step } from '../../kind/steps.js';
import { whyUnsupported } from '../../preflight/node-check.js';
import type { NextState } from '../next-state.js';
import { holdOn } from '../resource/hold.js';
import { whyLeftAlone } from '../resource/left-alone.js';
import type { ResourceState } from '../resource/resource-state.js';
import type { Target } from '../resource/target.js';
import { type EntryStatus, excused } from './queue-entry.js';

const REMOVAL_TAINTS = new Set([
  'ToBeDeletedByClusterAutoscaler',
  'karpenter.sh/disrupted',
  'karpenter.sh/disruption',
]);

export const isBeingRemoved = ({ taints }: Node): boolean =>
  taints.some(({ key }) => REMOVAL_TAINTS.has(key));

function isDown({ ready, isJoining, neverReady, node, state }: NextState): boolean {
  // A node that another change has taken down is still queued behind that change.
  if (ready || state.active?.progress.touched) return false;
  // One that has just joined may well need its packages in order to become Ready.
  return !isJoining || (!neverReady && conditionOf(node, 'Ready')?.status === 'Unknown');
}

/** A repair must not hide what another change has done, or take a node that is still joining for a sick one. */
function whyNotRepaired({ next, key }: ResourceState): EntryStatus | undefined {
  if (next.isNew) return excused('NodeJoining', 'It has yet to come into service.');
  const { active, records } = next.state;
  // The repair waits its turn behind a change that is seen through. One that it could displace is judged by its record,
  // as it would be once displaced, or the two would take the node from each other without end.
  const seenThrough = active?.progress.touched ? active.key : undefined;
  for (const [other, { phase, touched }] of Object.entries(records)) {
    if (other === key || other === seenThrough) continue;
    if (phase === 'Degraded')
      return excused('BehindDegraded', `${other} has degraded it. Retry or skip it there first.`);
    if (phase === 'Pending' && touched)
      return excused('BehindExcused', `${other} has begun on its host, and has not finished.`);
  }
  return undefined;
}

/** Why the node is excused from a commit that it has yet to take, if it is. `needsHost` is false for a mere write. */
export function whyLeftOut(
  resource: ResourceState,
  { revision, rollout, blocker }: Target,
  { needsHost, step }: { needsHost: boolean; step?: Step },
): EntryStatus | undefined {
  const { next, record, selection, kind } = resource;
  if (isSkipped(rollout, next.node.name)) return excused('Skipped', 'It was skipped on purpose.');
  if (selection.ignoreLabel !== undefined)
    return excused('Ignored', `It is labelled ${selection.ignoreLabel}=true.`);
  if (needsHost && isBeingRemoved(next.node))
    return excused('BeingRemoved', 'An autoscaler has marked it for deletion.');

  if (next.state.replaced) return excused('BeingRemoved', 'A new node has replaced it.');
  const hold = kind.work?.hold ? undefined : holdOn(next);
  if (hold) return excused('InMaintenance', hold.message);
  const leftAlone = whyLeftAlone(resource);
  if (leftAlone && (rollout.released || (record?.at ?? 0) > rollout.revision.at))
    return excused('UnknownRecord', leftAlone);

  const unsupported = step && whyUnsupported(resource, revision, step, resource.ownsCordon);
  if (unsupported) return excused('NodeUnsupported', unsupported);

  if (kind.work?.unplanned) return kind.health && step ? whyNotRepaired(resource) : undefined;
  // Clearing up after an older commit need not wait for the newer one to be released.
  if ((rollout.released || !blocker) && needsHost && isDown(next))
    return excused('NodeDown', 'It is not Ready, and will catch up when it is.');
  return undefined;
}
