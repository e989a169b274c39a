import { type Node, type NodeWrite, own, taintId } from '#model';

export interface PatchOperation {
  op: 'test' | 'add' | 'remove' | 'replace';
  path: string;
  value?: unknown;
}

const test = (path: string, value: unknown): PatchOperation => ({ op: 'test', path, value: value ?? null });
const escaped = (key: string) => key.replaceAll('~', '~0').replaceAll('/', '~1');

function mapOperations(
  path: string,
  current: Record<string, string>,
  changes: Record<string, string | null>,
  reads: string[] = [],
): PatchOperation[] {
  const entries = Object.entries(changes);
  if (entries.length + reads.length === 0) return [];
  // A key cannot be tested or added under a map that is absent.
  if (Object.keys(current).length === 0) {
    const added = entries.filter(([, value]) => value !== null);
    return [
      test(path, null),
      ...(added.length > 0 ? [{ op: 'add' as const, path, value: Object.fromEntries(added) }] : []),
    ];
  }
  const at = (key: string) => `${path}/${escaped(key)}`;
  return [
    ...[...new Set([...reads, ...Object.keys(changes)])].map((key) => test(at(key), own(current, key))),
    ...entries.map(([key, value]): PatchOperation =>
      value === null ? { op: 'remove', path: at(key) } : { op: 'add', path: at(key), value },
    ),
  ];
}

/** Taints are changed one by one, never as a list, so another writer's taints are neither erased nor in the way. */
function taintOperations({ taints }: Node, changes: NodeWrite['taints']): PatchOperation[] {
  const added = Object.entries(changes).flatMap(([id, taint]) =>
    taint && !taints.some((each) => taintId(each) === id) ? [taint] : [],
  );
  if (taints.length === 0)
    return added.length > 0
      ? [test('/spec/taints', null), { op: 'add', path: '/spec/taints', value: added }]
      : [];
  const existing = taints.flatMap((taint, index): PatchOperation[][] => {
    const value = own(changes, taintId(taint));
    const path = `/spec/taints/${index}`;
    return value === undefined
      ? []
      : [[test(path, taint), value ? { op: 'replace', path, value } : { op: 'remove', path }]];
  });
  // Additions need no test: the API server refuses a second taint of one key and effect.
  return [
    ...added.map((value): PatchOperation => ({ op: 'add', path: '/spec/taints/-', value })),
    ...existing.reverse().flat(),
  ];
}

/**
 * The JSON Patch for a write. It tests the node's UID and what the decision read, and not `resourceVersion`, which on
 * a busy node changes faster than a write can land.
 */
export function nodePatch(node: Node, write: NodeWrite): PatchOperation[] {
  const { reads } = write;
  const operations = [test('/metadata/uid', node.uid)];
  node.conditions.forEach(({ type, status }, index) => {
    if (reads.conditions.includes(type))
      operations.push(
        test(`/status/conditions/${index}/type`, type),
        test(`/status/conditions/${index}/status`, status),
      );
  });
  if (reads.bootId) operations.push(test('/status/nodeInfo/bootID', node.bootId));
  for (const field of reads.fields ?? [])
    operations.push(test(`/status/nodeInfo/${field}`, node.info?.[field] ?? ''));
  if (reads.unschedulable) operations.push(test('/spec/unschedulable', node.unschedulable || null));
  if (write.unschedulable !== undefined)
    operations.push({ op: 'add', path: '/spec/unschedulable', value: write.unschedulable });
  return [
    ...operations,
    ...mapOperations('/metadata/labels', node.labels, write.labels, reads.labels),
    ...mapOperations('/metadata/annotations', node.annotations, write.annotations),
    ...taintOperations(node, write.taints),
  ];
}
