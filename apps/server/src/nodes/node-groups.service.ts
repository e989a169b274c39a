import { Injectable } from '@nestjs/common';
import type { Viewer } from '#engine';
import { fieldOf, type InventoryNode, isNodeField, type NodeGroup, type NodeGroupQuery, own } from '#model';
import { clock } from '#store';
import { NodeSearch, type Search } from './node-search.js';

/** Counts nodes by a field or a label. */
@Injectable()
export class NodeGroupsService {
  constructor(private readonly search: NodeSearch) {}

  /** The largest group first. */
  async list(viewer: Viewer, { by, ...filter }: NodeGroupQuery): Promise<NodeGroup[]> {
    const [search, now] = [await this.search.prepare(viewer, filter), clock.now()];
    const valueOf = isNodeField(by)
      ? (node: InventoryNode) => fieldOf(node, by, now)
      : (node: InventoryNode) => own(node.labels, by);
    const groups = new Map<string | undefined, NodeGroup>();
    for (const cluster of search.clusters) {
      for (const node of await this.matching(cluster, search)) {
        const value = valueOf(node);
        const group = groups.get(value) ?? { value, nodes: 0, clusters: [] };
        if (group.nodes++ === 0) groups.set(value, group);
        if (group.clusters.at(-1) !== cluster) group.clusters.push(cluster);
      }
    }
    const isBefore = (a: NodeGroup, b: NodeGroup) => (a.value ?? '') < (b.value ?? '');
    return [...groups.values()].sort((a, b) => b.nodes - a.nodes || (isBefore(a, b) ? -1 : 1));
  }

  private async matching(cluster: string, search: Search): Promise<InventoryNode[]> {
    const { matchesReport } = search;
    if (!matchesReport) return this.search.nodes(cluster, search);
    const nodes: InventoryNode[] = [];
    for await (const rows of this.search.reportsOf(cluster, search, '', () => 1000))
      nodes.push(
        ...rows.flatMap(([id, report]) => (matchesReport(report) && this.search.node(cluster, id)) || []),
      );
    return nodes;
  }
}
