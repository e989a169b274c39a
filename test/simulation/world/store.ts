import {
  type ClusterReport,
  type ClusterSummary,
  type ControlState,
  type Grant,
  type InventoryRow,
  type JournalEntry,
  type NodeReport,
  type ResultGroup,
  type ResultUpdate,
  type StoredResult,
  type TaskOutput,
  withResultUpdate,
} from '#model';
import { emptySnapshot, type Heartbeat } from '#store';

/** What the store keeps for one cluster, and what a new owner starts from. */
export class StoredCluster {
  grants = new Map<string, Grant>();
  /** By report id, deleted nodes included. */
  reports = new Map<string, NodeReport>();
  launched = new Map<string, string>();
  inventory = new Map<string, InventoryRow>();
  summary?: ClusterSummary;
  heartbeat?: Heartbeat;

  copyOfMaps() {
    return {
      grants: new Map(this.grants),
      reports: new Map(this.reports),
      launched: new Map(this.launched),
      inventory: new Map(this.inventory),
    };
  }
}

/** The data that Redis would hold. `store-client.ts` is how a replica reaches it. */
export class Store {
  control = emptySnapshot();
  /** The control state at each version. */
  versions = new Map<number, ControlState>();
  journal: JournalEntry[] = [];
  results = new Map<string, { group: ResultGroup; node: string; result: StoredResult }>();
  outputs: (TaskOutput & { cluster: string; node: string })[] = [];
  /** By cluster. A lease lasts until it is released, or its process is killed. */
  readonly leases = new Map<string, object>();
  /** How often a replica has read the clusters' summaries. */
  summaryReads = 0;
  /** How often a lease has been renewed, and a replica has said that it is alive. */
  readonly renewals = { leases: 0, replicas: 0 };
  private readonly clusters = new Map<string, StoredCluster>();

  putControl(state: ControlState): void {
    const version = this.control.version + 1;
    this.control = { state, version, stamp: String(version) };
    this.versions.set(version, state);
  }

  updateResult(update: ResultUpdate): void {
    const { group, node } = update;
    const id = [group.key, group.at, group.cluster.name, node].join('/');
    const result = withResultUpdate(this.results.get(id)?.result, update);
    if (result) this.results.set(id, { group, node, result });
    else this.results.delete(id);
  }

  of(cluster: string): StoredCluster {
    const records = this.clusters.get(cluster) ?? new StoredCluster();
    this.clusters.set(cluster, records);
    return records;
  }

  get reports(): Map<string, ClusterReport> {
    const reports = new Map<string, ClusterReport>();
    for (const [name, { summary, heartbeat }] of this.clusters)
      if (summary) reports.set(name, { reportedAt: 0, ...summary, ...heartbeat });
    return reports;
  }

  forget(cluster: string): void {
    this.clusters.delete(cluster);
    this.leases.delete(cluster);
  }

  copy(): Store {
    const copy = Object.assign(new Store(), {
      control: this.control,
      versions: new Map(this.versions),
      journal: [...this.journal],
      results: new Map(this.results),
      outputs: [...this.outputs],
    });
    for (const [name, stored] of this.clusters) Object.assign(copy.of(name), stored, stored.copyOfMaps());
    return copy;
  }
}
