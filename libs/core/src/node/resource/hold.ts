import type { Hold } from '../../kind/does-work.js';
import type { NextState } from '../next-state.js';
import { resourceOf, type ResourceState } from './resource-state.js';
import { targetOf } from './target.js';

/* A kind with `work.hold` keeps a node out of service until it lets go. Users know that as maintenance. */

/** Whether the resource holds the node now. That begins with the cordon, and not with the end of the drain. */
export const isHolding = ({ kind, ownsCordon, started }: ResourceState): boolean =>
  kind.work?.hold !== undefined && ownsCordon && started;

const isLeftBy = ({ kind, ownsCordon, started }: ResourceState): boolean =>
  kind.work?.hold !== undefined && ownsCordon && !started;

/**
 * A commit that ends a hold, or makes it count, asks for no room first. So the node counts from the moment that such a
 * commit is due, and not from its write, or another node could be given the same room in between.
 */
function staysUncounted(resource: ResourceState): boolean {
  const target = targetOf(resource);
  if (!target || target.blocker) return true;
  const { revision } = target;
  return (
    resource.demand(revision) === 'wanted' && resource.kind.work?.hold?.(revision.spec).uncounted === true
  );
}

function holdBy(next: NextState, key: string): Hold | undefined {
  const resource = resourceOf(next, key);
  if (!resource) {
    // The loss of the store must not bring work to a machine that someone may have opened.
    const message = `It is kept cordoned for ${key}, which the store does not know. Apply that again, or uncordon the node.`;
    return next.state.records[key]?.holds ? { message, uncounted: false } : undefined;
  }
  // Someone may give a machine back before they power it on.
  if (isLeftBy(resource) && !next.ready && !next.state.active)
    return { message: `Its maintenance under ${key} ends when it is Ready.`, uncounted: false };
  const { spec } = resource.startedCommit ?? resource.desired.current.revision;
  const hold = isHolding(resource) ? resource.kind.work?.hold?.(spec) : undefined;
  return (
    hold && {
      message: `It is in maintenance under ${key}: ${hold.message}`,
      uncounted: hold.uncounted && staysUncounted(resource),
    }
  );
}

/** Why the node is kept out of service, if it is. */
export function holdOn(next: NextState): Hold | undefined {
  const holds = (next.state.cordon?.owners ?? []).flatMap((key) => holdBy(next, key) ?? []);
  return holds.find(({ uncounted }) => uncounted) ?? holds[0];
}

/** Whether a hold has ended, and its cordon stays only until the node has caught up. */
export const isLeavingMaintenance = (next: NextState): boolean =>
  (next.state.cordon?.owners ?? []).some((key) => {
    const resource = resourceOf(next, key);
    return resource !== undefined && isLeftBy(resource);
  });
