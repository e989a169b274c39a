import { type Grant, withWrite } from '#model';
import {
  type ClusterRecords,
  type ControlStore,
  type GrantBasis,
  LeaseLost,
  type RecordChanges,
} from '#store';
import type { ClusterLease, ReconcilerStore } from '../../../libs/engine/src/reconciler-store.js';
import type { Store, StoredCluster } from './store.js';

/** Waits for as long as a request to the store takes. */
type Transit = () => Promise<void>;

const done = () => Promise.resolve();

function update<Value>(stored: Map<string, Value>, changes: Map<string, Value | undefined>): void {
  for (const [key, value] of changes) {
    if (value === undefined) stored.delete(key);
    else stored.set(key, value);
  }
}

class MemoryLease implements ClusterLease {
  /** Its holder learns that it is lost only from a refused write, which is the worst that a frozen replica can do. */
  held = true;

  constructor(
    readonly cluster: string,
    private readonly store: Store,
    private readonly transit: Transit,
    private readonly loading: Transit,
  ) {}

  private guarded(): StoredCluster {
    this.held = this.store.leases.get(this.cluster) === this;
    if (!this.held) throw new LeaseLost(this.cluster);
    return this.store.of(this.cluster);
  }

  release(): Promise<void> {
    this.held = false;
    if (this.store.leases.get(this.cluster) === this) this.store.leases.delete(this.cluster);
    return done();
  }

  async load(): Promise<ClusterRecords> {
    await this.loading();
    const stored = this.store.of(this.cluster);
    return { ...stored.copyOfMaps(), heartbeat: stored.heartbeat };
  }

  async record(changes: RecordChanges): Promise<void> {
    const { reports, launched, spentGrants, inventory, journal, results, outputs } = changes;
    await this.transit();
    const stored = this.guarded();
    update(stored.reports, reports);
    update(stored.launched, launched);
    update(stored.inventory, inventory);
    for (const result of results) this.store.updateResult(result);
    this.store.outputs.push(...outputs.map(([node, output]) => ({ cluster: this.cluster, node, ...output })));
    for (const node of spentGrants) stored.grants.delete(node);
    this.store.journal.push(...journal);
    Object.assign(stored, changes.summary);
  }

  private hasChangedSince({ version, rollouts }: GrantBasis): boolean {
    const [then, now] = [this.store.versions.get(version), this.store.control.state];
    return (
      then?.commits !== now.commits ||
      then.switches !== now.switches ||
      then.clusters.get(this.cluster) !== now.clusters.get(this.cluster) ||
      rollouts.some((commit) => then.rollouts.get(String(commit)) !== now.rollouts.get(String(commit)))
    );
  }

  async grant(grants: readonly Grant[], basis: GrantBasis): Promise<boolean> {
    await this.transit();
    const stored = this.guarded();
    if (this.hasChangedSince(basis)) return false;
    for (const grant of grants) stored.grants.set(grant.node, grant);
    return true;
  }
}

/** The store as the only replica sees it. */
export function reconcilerStore(store: Store, transit: Transit, loading: Transit): ReconcilerStore {
  return {
    acquireLease(cluster) {
      if (store.leases.has(cluster)) return Promise.resolve(undefined);
      const lease = new MemoryLease(cluster, store, transit, loading);
      store.leases.set(cluster, lease);
      return Promise.resolve(lease);
    },
    renewLeases: (renewals) =>
      Promise.resolve(
        renewals.map(({ lease, heartbeat }) => {
          const held = store.leases.get(lease.cluster) === lease;
          if (held) store.renewals.leases++;
          if (held && heartbeat) store.of(lease.cluster).heartbeat = heartbeat;
          return held;
        }),
      ),
    reports: {
      clusters() {
        store.summaryReads++;
        return Promise.resolve(store.reports);
      },
    },
    replicas: {
      id: 'only',
      onDeparted: () => undefined,
      share(clusters) {
        store.renewals.replicas++;
        return Promise.resolve([{ id: 'only', clusters }]);
      },
      announce: done,
      subscribe: done,
      leave: done,
    },
  };
}

export function controlStore(
  store: Store,
  transit: Transit,
  written: () => void,
): Pick<ControlStore, 'read' | 'write' | 'sync'> {
  return {
    read: () => Promise.resolve(store.control),
    async write(base, write, journal) {
      await transit();
      if (base.stamp !== store.control.stamp) return undefined;
      store.putControl(withWrite(base.state, write));
      store.journal.push(...journal);
      written();
      return store.control;
    },
    sync: () => Promise.resolve(),
  };
}
