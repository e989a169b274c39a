import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { type Node, type NodeTaint, type NodeWrite, taintId } from '#model';
import { nodePatch } from '../../libs/kube/src/node-patch.js';
import { patched } from './world/json-patch.js';

const key = fc.constantFrom('plain', 'example.com/slash', 'til~de', 'constructor');
const text = fc.constantFrom('', 'x', 'y');
const map = fc.dictionary(key, text, { maxKeys: 3, noNullPrototype: true });
const taint = fc.record(
  {
    key: fc.constantFrom('a', 'b', 'c'),
    effect: fc.constantFrom('NoSchedule', 'NoExecute'),
    value: fc.constantFrom('x', 'y'),
  },
  { noNullPrototype: true },
);
const taints = fc.uniqueArray(taint, { selector: taintId, maxLength: 4 });

const BARE: Node = {
  name: 'n1',
  uid: 'uid',
  resourceVersion: '1',
  createdAt: 0,
  labels: {},
  annotations: {},
  taints: [],
  unschedulable: false,
  conditions: [
    { type: 'DiskPressure', status: 'False' },
    { type: 'Ready', status: 'True' },
  ],
  bootId: 'boot',
  volumes: [],
};
const nodes = fc
  .record({ labels: map, annotations: map, taints, unschedulable: fc.boolean() })
  .map((parts): Node => ({ ...BARE, ...parts }));

const byId = (list: NodeTaint[]) => Object.fromEntries(list.map((each) => [taintId(each), each]));
const NO_READS = { labels: [], conditions: [], bootId: false, unschedulable: false };

function difference<Value>(
  from: Record<string, Value>,
  to: Record<string, Value>,
): Record<string, Value | null> {
  const removed = Object.keys(from).filter((name) => !Object.hasOwn(to, name));
  return { ...Object.fromEntries(removed.map((name) => [name, null])), ...to };
}

const writeFrom = (from: Node, to: Node): NodeWrite => ({
  labels: difference(from.labels, to.labels),
  annotations: difference(from.annotations, to.annotations),
  taints: difference(byId(from.taints), byId(to.taints)),
  unschedulable: to.unschedulable,
  reads: NO_READS,
});
const comparable = (node?: Node) => node && { ...node, taints: byId(node.taints) };

test('a patch takes a node to what the write asks, from any node', () => {
  fc.assert(
    fc.property(nodes, nodes, (from, to) => {
      expect(comparable(patched(from, nodePatch(from, writeFrom(from, to))))).toEqual(comparable(to));
    }),
    { seed: 1, numRuns: 300 },
  );
});

test("against a node that has changed, it fails or leaves other writers' taints and labels as they are", () => {
  fc.assert(
    fc.property(nodes, nodes, taints, map, (read, wanted, theirTaints, theirLabels) => {
      const write = writeFrom(read, wanted);
      const current = { ...read, taints: theirTaints, labels: { ...theirLabels, ...read.labels } };
      const result = patched(current, nodePatch(read, write));
      fc.pre(result !== undefined);
      const others = (node: Node) => [
        node.taints.filter((each) => !(taintId(each) in write.taints)),
        Object.entries(node.labels).filter(([name]) => !Object.hasOwn(write.labels, name)),
      ];
      expect(others(result)).toEqual(others(current));
    }),
    { seed: 1, numRuns: 200 },
  );
});

const READ: Node = { ...BARE, labels: { pool: 'x' }, annotations: { state: '1' } };
const WRITE: NodeWrite = {
  labels: {},
  annotations: { state: '2' },
  taints: {},
  reads: { labels: ['pool', 'absent'], conditions: ['Ready'], bootId: true, unschedulable: true },
};

test.each<[string, boolean, Partial<Node>]>([
  ['its UID', false, { uid: 'other' }],
  ['the state', false, { annotations: { state: '2' } }],
  ['a label that was read', false, { labels: { pool: 'y' } }],
  ['a label that was read as absent', false, { labels: { pool: 'x', absent: '' } }],
  [
    'its readiness',
    false,
    {
      conditions: [
        { type: 'DiskPressure', status: 'False' },
        { type: 'Ready', status: 'False' },
      ],
    },
  ],
  [
    'the order of its conditions',
    false,
    {
      conditions: [
        { type: 'Ready', status: 'False' },
        { type: 'DiskPressure', status: 'True' },
      ],
    },
  ],
  ['its boot ID', false, { bootId: 'other' }],
  ['its cordon', false, { unschedulable: true }],
  ['its resource version', true, { resourceVersion: '2' }],
  [
    'another label, annotation and taint',
    true,
    {
      labels: { pool: 'x', a: 'b' },
      annotations: { state: '1', a: 'b' },
      taints: [{ key: 'a', effect: 'NoSchedule' }],
    },
  ],
  [
    'a heartbeat and another condition',
    true,
    {
      conditions: [
        { type: 'DiskPressure', status: 'True' },
        { type: 'Ready', status: 'True', heartbeat: 5 },
      ],
    },
  ],
])('after a change to %s, the write lands: %s', (_, lands, change) => {
  expect(patched({ ...READ, ...change }, nodePatch(READ, WRITE)) !== undefined).toBe(lands);
});
