import { type Cluster, selectsCluster } from '#model';
import type { Fleet } from '../fleet/fleet.js';
import type { ClusterReports } from '../rollout/waves.js';

/** What the clusters have said that they need of one resource. */
export interface Usage {
  /** The clusters that name any commit of it. */
  clusters: Set<Cluster>;
  commits: Set<number>;
  /** Every commit up to this one is needed. */
  historyUpTo: number;
  /** Every cluster that the resource concerns had a current view of its nodes at this time or later. */
  seenAt: number;
}

interface Seen {
  cluster: Cluster;
  seenAt: number;
}

const unused = () => ({ clusters: new Set<Cluster>(), commits: new Set<number>(), historyUpTo: 0 });

/** The clusters' reports, by resource. */
export class ResourceUsage {
  private readonly byResource = new Map<string, Omit<Usage, 'seenAt'>>();
  /** Longest unseen first. */
  private readonly seen: Seen[] = [];

  private constructor(
    private readonly fleet: Fleet,
    private readonly now: number,
  ) {}

  /** Returns nothing while any cluster's nodes have never been read, since they might record any commit. */
  static from(fleet: Fleet, reports: ClusterReports, now: number): ResourceUsage | undefined {
    const usage = new ResourceUsage(fleet, now);
    for (const cluster of fleet.clusters) {
      const { inUse, rollouts = {}, seenAt } = reports.get(cluster.name) ?? {};
      if (!inUse || seenAt === undefined) return undefined;
      usage.seen.push({ cluster, seenAt });
      const named = [...inUse.commits, ...Object.keys(rollouts).map(Number), ...(cluster.keptCommits ?? [])];
      for (const commit of named) usage.note(cluster, commit, false);
      for (const commit of inUse.withHistory) usage.note(cluster, commit, true);
    }
    usage.seen.sort((a, b) => a.seenAt - b.seenAt);
    return usage;
  }

  private note(cluster: Cluster, commit: number, withHistory: boolean): void {
    const key = this.fleet.state.rollouts.get(String(commit))?.key;
    if (key === undefined) return;
    const usage = this.byResource.get(key) ?? unused();
    usage.clusters.add(cluster);
    usage.commits.add(commit);
    if (withHistory) usage.historyUpTo = Math.max(usage.historyUpTo, commit);
    this.byResource.set(key, usage);
  }

  of(key: string): Usage {
    const { fleet } = this;
    const usage = this.byResource.get(key) ?? unused();
    const lineage = fleet.lineage(key);
    const reached = new Set(lineage.flatMap(({ clusters }) => Object.keys(clusters)));
    const specs = lineage.map((rollout) => fleet.revision(rollout).spec);
    const selectors = [
      ...new Map(specs.map(({ clusters }) => [JSON.stringify(clusters), clusters])).values(),
    ];
    const isConcerned = ({ cluster }: Seen) =>
      usage.clusters.has(cluster) ||
      reached.has(cluster.name) ||
      selectors.some((selector) => selectsCluster(selector, cluster));
    return { ...usage, seenAt: this.seen.find(isConcerned)?.seenAt ?? this.now };
  }
}
