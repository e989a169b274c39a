import { Injectable } from '@nestjs/common';
import { changesOf, describeRollout, explainNode } from '#core';
import { Control, type Viewer } from '#engine';
import {
  type ClusterReport,
  fieldOf,
  isActivePhase,
  type NodeTile,
  type NodePhase,
  type PageQuery,
  type NodeExplanation,
  type NodeQuery,
  type NodeReport,
  type NodeStatus,
  type Page,
} from '#model';
import { clock, Journal, ReportStore } from '#store';
import { noSuchNode } from './no-such-node.js';
import { NodeSearch } from './node-search.js';

/**
 * The most node reports to read for one page. A filter that matches few nodes then gives short pages instead
 * of slow ones.
 */
const SCAN_LIMIT = 5000;

/** In the order in which a tile prefers them. */
const INACTIVE_PHASES: NodePhase[] = ['Pending', 'Excused', 'Done'];

function tileOf({ name, standings }: NodeReport): NodeTile {
  const phases = standings.map(({ phase }) => phase);
  const urgent = phases.find(isActivePhase) ?? phases.find((phase) => phase === 'Degraded');
  return { name, phase: urgent ?? INACTIVE_PHASES.find((phase) => phases.includes(phase)) };
}

/** The status of nodes, as the owners of their clusters reported it. */
@Injectable()
export class NodesService {
  constructor(
    private readonly control: Control,
    private readonly reports: ReportStore,
    private readonly journal: Journal,
    private readonly search: NodeSearch,
  ) {}

  /** By cluster, then by name. */
  async list(viewer: Viewer, { limit, cursor = '', ...filter }: NodeQuery): Promise<Page<NodeStatus>> {
    const search = await this.search.prepare(viewer, filter);
    const { clusters, matchesReport } = search;
    const [from = '', ...rest] = cursor.split('/');
    const summaries = await this.reports.clusters();
    const items: NodeStatus[] = [];
    const count = () => (matchesReport ? 1000 : limit - items.length);
    let scanned = 0;
    for (const cluster of clusters.filter((name) => name >= from)) {
      for await (const rows of this.search.reportsOf(
        cluster,
        search,
        cluster === from ? rest.join('/') : '',
        count,
      )) {
        for (const [id, report] of rows) {
          if (matchesReport?.(report) ?? true)
            items.push(this.statusOf(cluster, report, summaries.get(cluster)));
          if (items.length === limit || ++scanned === SCAN_LIMIT) return { items, next: `${cluster}/${id}` };
        }
      }
    }
    return { items };
  }

  private statusOf(cluster: string, report: NodeReport, summary: ClusterReport | undefined): NodeStatus {
    const { name, ready, cordoned, isNew, gone = false, warnings } = report;
    const node = gone ? undefined : this.search.node(cluster, name);
    return {
      cluster,
      name,
      ready,
      cordoned,
      isNew,
      gone,
      labels: node?.labels ?? {},
      info: { name, age: node && fieldOf(node, 'age', clock.now()), ...node?.info },
      createdAt: node?.createdAt,
      changes: changesOf(report, summary),
      warnings: [...new Set(warnings.map(({ message }) => message))],
    };
  }

  /** A cluster's nodes in a few bytes each, for drawing a whole fleet. */
  async tiles(cluster: string, { limit, cursor = '' }: PageQuery): Promise<Page<NodeTile>> {
    (await this.control.refresh()).cluster(cluster);
    const rows = await this.reports.nodes(cluster, cursor, limit);
    return {
      items: rows.map(([, report]) => tileOf(report)),
      next: rows.length === limit ? rows.at(-1)?.[0] : undefined,
    };
  }

  private async find(cluster: string, name: string): Promise<NodeReport> {
    (await this.control.refresh()).cluster(cluster);
    const report = await this.reports.node(cluster, name);
    if (!report) throw noSuchNode(cluster, name);
    return report;
  }

  async explain(viewer: Viewer, cluster: string, name: string): Promise<NodeExplanation> {
    const report = await this.find(cluster, name);
    await this.search.refresh();
    const scopedView = await this.control.scopedView(viewer);
    const { fleet } = scopedView;
    const reports = await this.reports.clusters();
    const summary = explainNode(report, reports.get(cluster), clock.now(), (key) =>
      fleet.lineages.has(key) ? describeRollout(fleet, fleet.current(key), reports, clock.now()) : undefined,
    );
    const journal = (await this.journal.ofNode(cluster, name)).flatMap(
      (entry) => scopedView.entry(entry) ?? [],
    );
    return { ...this.statusOf(cluster, report, reports.get(cluster)), summary, journal };
  }
}
