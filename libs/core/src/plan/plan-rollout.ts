import { type ClusterPlan, resolveCount, type RolloutPlan } from '#model';
import type { Fleet } from '../fleet/fleet.js';
import { wavesOf } from '../rollout/waves.js';
import { inPlaces } from './estimate.js';

/** The waves of a resource's current rollout, from each cluster's plan or the reason why there is none. */
export function planRollout(
  fleet: Fleet,
  key: string,
  plans: ReadonlyMap<string, ClusterPlan | string>,
): RolloutPlan {
  const rollout = fleet.current(key);
  const { halt, gates } = fleet.policy(rollout);
  const waves = wavesOf(fleet, rollout).map(({ name, approval, soak, maxClusters, members }) => {
    const found = members.map((cluster) => ({
      name: cluster.name,
      plan: plans.get(cluster.name) ?? 'It was not looked at.',
    }));
    return {
      name,
      approval,
      soak,
      gates: gates.filter((gate) => gate.waves?.includes(name) ?? true).map((gate) => gate.name),
      maxClusters: resolveCount(maxClusters, members.length),
      clusters: found.flatMap(({ plan }) => (typeof plan === 'string' ? [] : [plan])),
      unreachable: found.flatMap(({ name: cluster, plan }) =>
        typeof plan === 'string' ? [{ name: cluster, reason: plan }] : [],
      ),
    };
  });
  const selected = waves
    .flatMap(({ clusters }) => clusters)
    .reduce((sum, cluster) => sum + cluster.selected, 0);
  return {
    haltedClusters: resolveCount(halt.haltedClusters, plans.size),
    degradedInFleet:
      halt.degradedInFleet === undefined ? undefined : resolveCount(halt.degradedInFleet, selected),
    waves,
    estimate: waves.reduce(
      (sum, wave) =>
        sum +
        wave.soak +
        inPlaces(
          wave.clusters.map(({ estimate }) => estimate),
          wave.maxClusters,
        ),
      0,
    ),
  };
}
