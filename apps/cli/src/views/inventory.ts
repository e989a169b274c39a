import { INFO_FIELDS, type NodeGroup, type NodeStatus } from '#model';
import { type Cell, clock, table } from '../output.js';
import { condition } from './node.js';

const CLUSTERS_SHOWN = 5;

export function wideView(nodes: NodeStatus[]): string {
  if (nodes.length === 0) return 'There is no such node.';
  return table(
    ['CLUSTER', 'NODE', 'STATUS', 'AGE', 'KERNEL', 'KUBELET', 'RUNTIME', 'OS IMAGE', 'OS', 'ARCH'],
    nodes.map((node) => [
      node.cluster,
      node.name,
      condition(node),
      node.info.age,
      ...INFO_FIELDS.map((field) => node.info[field]),
    ]),
  );
}

export const nodesCsv = (nodes: NodeStatus[]): [head: string[], rows: Cell[][]] => [
  ['cluster', 'node', 'status', 'createdAt', ...INFO_FIELDS, 'labels'],
  nodes.map((node) => [
    node.cluster,
    node.name,
    condition(node),
    node.createdAt === undefined ? undefined : clock(node.createdAt),
    ...INFO_FIELDS.map((field) => node.info[field]),
    Object.entries(node.labels)
      .map(([key, value]) => `${key}=${value}`)
      .join(),
  ]),
];

function someOf(clusters: string[]): string {
  const more = clusters.length - CLUSTERS_SHOWN;
  return clusters.slice(0, CLUSTERS_SHOWN).join(', ') + (more > 0 ? ` and ${more} more` : '');
}

export function groupsView(by: string, groups: NodeGroup[], wide: boolean): string {
  if (groups.length === 0) return 'There is no such node.';
  return table(
    [by.toUpperCase(), 'NODES', 'CLUSTERS'],
    groups.map(({ value = '<none>', nodes, clusters }) => [
      value,
      nodes,
      wide ? clusters.join(', ') : someOf(clusters),
    ]),
  );
}

export const groupsCsv = (by: string, groups: NodeGroup[]): [head: string[], rows: Cell[][]] => [
  [by, 'nodes', 'clusters'],
  groups.map(({ value, nodes, clusters }) => [value, nodes, clusters.join()]),
];
