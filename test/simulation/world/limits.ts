import type { Fleet } from '#core';
import type { Cluster, Rollout } from '#model';
import type { Limits, RolloutLimits } from '../../invariants/history.js';

function isHeld(fleet: Fleet, cluster: Cluster, rollout: Rollout): boolean {
  const { kind, action } = fleet.revision(rollout);
  // Readiness rules act outside the order, and a deletion may pass through no waves.
  if ((!kind.work && !kind.marks) || action === 'delete') return false;
  const { state = 'unreleased', halt } = rollout.clusters[cluster.name] ?? {};
  const paused = rollout === fleet.current(rollout.key) && rollout.pausedBy !== undefined;
  const stopped = Boolean(fleet.pausedBy ?? rollout.halt ?? halt) || cluster.paused || paused;
  return (stopped && rollout.state !== 'aborted') || (rollout.state === 'running' && state === 'unreleased');
}

/** What users have allowed in a cluster, for its history. */
export function limitsOf(fleet: Fleet, cluster: Cluster, forgiven: ReadonlyMap<string, number>): Limits {
  const rollouts: Record<number, RolloutLimits> = {};
  for (const rollout of [...fleet.lineages.keys()].flatMap((key) => fleet.followed(key))) {
    const { maxNodes, halt } = fleet.policy(rollout);
    const grouped = fleet.followed(rollout.key).some((each) => fleet.policy(each).groups.length > 0);
    rollouts[rollout.commit] = {
      // Groups have budgets of their own, which the scenarios about them check.
      maxNodes: grouped ? undefined : maxNodes,
      degradedPerCluster: halt.degradedPerCluster,
      forgivenAt: forgiven.get(rollout.key),
      aborted: rollout.state === 'aborted' && fleet.revision(rollout).action !== 'delete',
      held: isHeld(fleet, cluster, rollout),
    };
  }
  return { maxUnavailable: cluster.maxUnavailable, rollouts };
}
