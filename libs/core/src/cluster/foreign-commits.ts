import { type ChangeSpec, type Cluster, type Rollout, selectsCluster } from '#model';
import type { Fleet } from '../fleet/fleet.js';
import { progressIn } from '../rollout/waves.js';

/*
 * An author needs a right to the clusters that a rollout acts in, and to no others. But a cluster that was skipped or
 * relabelled can still hold an old commit, and later commits then undo it there. Those commits are foreign to the
 * cluster: they say that the resource is gone, and nothing else of theirs may be used.
 */

const actsIn = (fleet: Fleet, rollout: Rollout, cluster: Cluster): boolean =>
  fleet.clusterSelectors(rollout).some((selector) => selectsCluster(selector, cluster));

const wasReleasedTo = (rollout: Rollout, { name }: Cluster): boolean =>
  progressIn(rollout, name).state !== 'unreleased';

export const isForeign = (fleet: Fleet, rollout: Rollout, cluster: Cluster): boolean =>
  !actsIn(fleet, rollout, cluster) && !wasReleasedTo(rollout, cluster);

/** The spec whose `rollout` and `priority` apply in the cluster, when that is not the rollout's own. */
export function standInSpec(fleet: Fleet, rollout: Rollout, cluster: Cluster): ChangeSpec | undefined {
  if (actsIn(fleet, rollout, cluster)) return undefined;
  const lineage = fleet.lineages.get(rollout.key) ?? [];
  const source = lineage.findLast(
    (each) => each.commit <= rollout.commit && !isForeign(fleet, each, cluster),
  );
  if (source && actsIn(fleet, source, cluster)) return fleet.headSpec(source);
  // Its `rollout` block may have been edited since the cluster was relabelled, so only its first commit counts.
  return fleet.revision(source ?? lineage[0] ?? rollout).spec;
}
