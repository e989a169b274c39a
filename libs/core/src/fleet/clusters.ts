import { type Cluster, DroverError, selects } from '#model';
import { placement } from '../rollout/waves.js';
import type { Fleet } from './fleet.js';
import type { Transaction } from './transaction.js';

/** The resources that work on hosts and would reach a cluster with these labels, each with the wave it would be in. */
function hostWork(fleet: Fleet, cluster: Cluster): Map<string, string> {
  const work = new Map<string, string>();
  for (const key of fleet.lineages.keys()) {
    for (const rollout of fleet.followed(key)) {
      const { kind, spec, action } = fleet.revision(rollout);
      const over = rollout.state === 'aborted' || action === 'delete';
      if (!kind.work || over || !selects(spec.clusters, cluster.labels)) continue;
      if (kind.irreversible && !fleet.live(key)) continue;
      const when =
        rollout.state === 'ended'
          ? 'at once, to catch up'
          : `in wave ${placement(fleet.policy(rollout), cluster)}`;
      work.set(`${key} (commit ${rollout.commit})`, when);
    }
  }
  return work;
}

/**
 * Adds or changes a cluster. If that would set work on its hosts, the cluster is left paused, since a label is too
 * small a thing to reboot machines by. Returns that work.
 */
export function putCluster(transaction: Transaction, cluster: Cluster): string[] {
  const { fleet } = transaction;
  const before = fleet.state.clusters.get(cluster.name);
  const twin = fleet.clusters.find(({ uid, name }) => uid === cluster.uid && name !== cluster.name);
  if (twin)
    throw new DroverError(
      'conflict',
      `This cluster is already registered as "${twin.name}" (kube-system has the UID ${twin.uid}).`,
    );
  if (before && before.uid !== cluster.uid) {
    throw new DroverError(
      'conflict',
      `"${cluster.name}" is another cluster (kube-system has the UID ${before.uid}, not ${cluster.uid}). Choose another name, or remove that one first.`,
    );
  }
  const already = before ? hostWork(fleet, before) : new Map<string, string>();
  const plan = [...hostWork(fleet, cluster)]
    .filter(([change, when]) => already.get(change) !== when)
    .map(([change, when]) => `${change} would work on its hosts ${when}`);
  transaction.put({
    clusters: { [cluster.name]: { ...cluster, paused: cluster.paused || plan.length > 0 } },
  });
  return plan;
}

export function dropCluster(transaction: Transaction, name: string): void {
  transaction.put({ clusters: { [name]: null }, credentials: { [name]: null } });
  // Another cluster may take the name, and must not inherit this one's progress.
  for (const rollout of transaction.fleet.state.rollouts.values()) {
    if (!Object.hasOwn(rollout.clusters, name)) continue;
    const { [name]: _dropped, ...clusters } = rollout.clusters;
    transaction.putRollout({ ...rollout, clusters });
  }
}
