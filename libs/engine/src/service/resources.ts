import { type ApplyOptions, describeRollout, type Fleet, lastCounts, remove, rollback } from '#core';
import {
  API_VERSION,
  type ApplyResult,
  type Cluster,
  type Commit,
  DroverError,
  keyOf,
  type Page,
  type PageQuery,
  type Resource,
  resourceKey,
  type RollbackOptions,
  type StoredResource,
} from '#model';
import type { ReportStore } from '#store';
import type { Caller, Control, Viewer } from '../control.js';
import type { Tags } from '../images/tags.js';
import { pageOf } from './paging.js';

function clusterResource({
  name,
  uid,
  labels,
  concurrency,
  qps,
  maxUnavailable,
  paused,
  windows,
  freezes,
}: Cluster): StoredResource {
  const spec = { concurrency, qps, maxUnavailable, paused, windows, freezes };
  return { apiVersion: API_VERSION, kind: 'Cluster', metadata: { name, labels }, spec, status: { uid } };
}

/** Commits, and the resources that they leave. */
export class Resources {
  constructor(
    private readonly control: Control,
    private readonly reports: ReportStore,
    private readonly tags: Tags,
    private readonly targets: readonly string[],
  ) {}

  async apply(
    caller: Caller,
    resources: readonly Resource[],
    options: Omit<ApplyOptions, 'counts'>,
  ): Promise<ApplyResult> {
    const apply = await this.tags.resolve(caller, resources);
    return this.control.transact(caller, async (transaction) => {
      const { fleet } = transaction;
      const reports = await this.reports.clusters();
      const counts = (key: string) => lastCounts(fleet, key, reports);
      return apply(transaction, { ...options, counts, targets: this.targets });
    });
  }

  remove(caller: Caller, key: string, options: { message?: string; orphan?: boolean }): Promise<ApplyResult> {
    return this.control.transact(caller, (transaction) => ({
      results: [remove(transaction, key, options)],
      warnings: [],
    }));
  }

  rollback(caller: Caller, key: string, options: RollbackOptions): Promise<ApplyResult> {
    return this.control.transact(caller, (transaction) => ({
      results: [rollback(transaction, key, options)],
      warnings: [],
    }));
  }

  private async ofKind(fleet: Fleet, kind: string, name?: string): Promise<StoredResource[]> {
    const wanted = (each: string) => name === undefined || each === name;
    if (kind === 'Cluster')
      return fleet.clusters.filter((cluster) => wanted(cluster.name)).map(clusterResource);
    const reports = await this.reports.clusters();
    return [...fleet.latest]
      .filter(
        ([key, { resource }]) => resource.kind === kind && wanted(resource.metadata.name) && fleet.live(key),
      )
      .map(([key, { resource, uid, commit }]) => {
        const phase = fleet.lineages.has(key)
          ? describeRollout(fleet, fleet.current(key), reports, Date.now()).phase
          : undefined;
        return { ...resource, status: { uid, commit, phase } };
      });
  }

  async list(viewer: Viewer, kind: string, query: PageQuery): Promise<Page<StoredResource>> {
    return pageOf(await this.ofKind((await this.control.sight(viewer)).fleet, kind), keyOf, query);
  }

  async get(viewer: Viewer, kind: string, name: string): Promise<StoredResource> {
    const [resource] = await this.ofKind((await this.control.sight(viewer)).fleet, kind, name);
    if (!resource)
      throw new DroverError(
        'not-found',
        `${resourceKey(kind, name)} does not exist. "drover get ${kind}" lists those that do.`,
      );
    return resource;
  }

  /** Newest first. */
  async log(viewer: Viewer, { limit, cursor }: PageQuery, key?: string): Promise<Page<Commit>> {
    const { fleet } = await this.control.sight(viewer);
    const items: Commit[] = [];
    let number = Math.min(Number(cursor ?? Infinity) - 1, this.control.fleet.state.commits.size);
    for (; number > 0 && items.length < limit; number--) {
      const commit = fleet.state.commits.get(String(number));
      if (commit && (key === undefined || keyOf(commit.resource) === key)) items.push(commit);
    }
    return { items, next: number > 0 ? String(number + 1) : undefined };
  }
}
