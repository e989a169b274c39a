import {
  type ClusterSummary,
  type ControlState,
  emptyControlState,
  type Grant,
  type JournalEntry,
  type NodeReport,
} from '#model';

/** What the store keeps for one cluster, and what a new owner starts from. */
export class ClusterRecords {
  grants = new Map<string, Grant>();
  /** By report id, deleted nodes included. */
  reports = new Map<string, NodeReport>();
  /** By node UID: the newest write whose transitions are in the journal. */
  journalled = new Map<string, number>();
  summary?: ClusterSummary;
  /** When an owner last vouched for the summary, and last had a current view. */
  reportedAt = 0;
  seenAt?: number;
}

/** Stands for Redis. */
export class Store {
  control: ControlState = emptyControlState();
  journal: JournalEntry[] = [];
  private readonly clusters = new Map<string, ClusterRecords>();

  of(cluster: string): ClusterRecords {
    const records = this.clusters.get(cluster) ?? new ClusterRecords();
    this.clusters.set(cluster, records);
    return records;
  }

  copy(): Store {
    const copy = Object.assign(new Store(), { control: this.control, journal: [...this.journal] });
    for (const [name, { grants, reports, journalled, ...rest }] of this.clusters) {
      const maps = { grants: new Map(grants), reports: new Map(reports), journalled: new Map(journalled) };
      Object.assign(copy.of(name), rest, maps);
    }
    return copy;
  }
}
