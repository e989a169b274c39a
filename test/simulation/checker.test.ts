import { expect, test } from '@jest/globals';
import { mapValues } from 'es-toolkit';
import { type Node, type StoredState, STATE_ANNOTATION } from '#model';
import { violationsIn } from '../invariants/check.js';
import type { Limits, Recorded, RolloutLimits } from '../invariants/history.js';
import { manifest } from './world/manifest.js';
import { World } from './world/world.js';

/** A sound history, in which two nodes are labelled twice and rebooted, and the label is then taken back. */
async function soundHistory(): Promise<Recorded[]> {
  const world = new World({ eu: { nodes: { n1: { tier: 'old' }, n2: {} } } });
  for (const path of world.hosts()) world.host(path).workloads.add('web');
  await world.run('1m');
  for (const text of [
    manifest('NodePatch/tier', { labels: { tier: 'a' } }),
    manifest('NodePatch/tier', { labels: { tier: 'b' } }),
    manifest('Reboot/kernel'),
  ]) {
    world.apply(text);
    await world.settle();
  }
  world.delete('NodePatch/tier');
  await world.settle();
  return world.api('eu').history;
}

type Forgery = (event: Recorded) => Recorded | Recorded[];

const inNodes =
  (change: (node: Node, state: Partial<StoredState>) => unknown): Forgery =>
  (event) => {
    if (event.type !== 'node') return event;
    const node = structuredClone(event.node);
    const state = JSON.parse(node.annotations[STATE_ANNOTATION] ?? '{"v":1,"seq":0}') as Partial<StoredState>;
    change(node, state);
    node.annotations[STATE_ANNOTATION] = JSON.stringify(state);
    return { ...event, node };
  };

/** Changes what users are said to have allowed of the Reboot, which is commit 3. */
const withLimits =
  (
    change: Partial<RolloutLimits>,
    others: (reboot: RolloutLimits) => Limits['rollouts'] = () => ({}),
  ): Forgery =>
  (event) => {
    const reboot = event.type === 'limits' ? event.rollouts[3] : undefined;
    if (event.type !== 'limits' || !reboot) return event;
    return { ...event, rollouts: { ...others(reboot), 3: { ...reboot, ...change } } };
  };

const IN_LINE = { priority: 200, replaces: [], releasedAt: Infinity, nodes: 'all' as const, skipped: [] };

/** A package set, committed before the Reboot, that no node has taken. */
const behindPackages = withLimits({ inLine: IN_LINE }, (reboot) => ({
  2: { ...reboot, key: 'PackageSet/base', at: 2, inLine: IN_LINE },
}));

/** The same, after an edit that came later than the Reboot and took over the package set's place. */
const behindEditedPackages = withLimits({ inLine: IN_LINE }, (reboot) => ({
  9: {
    ...reboot,
    key: 'PackageSet/base',
    at: 9,
    inLine: { ...IN_LINE, replaces: [{ commit: 2, at: 2, nodes: 'all' }] },
  },
}));

const ROLE = 'node-role.kubernetes.io/control-plane';

/** Each node writes a claim of its own, with no sequence number, and Drover's first write acts on it. */
const forgedClaim: Forgery = (event) => {
  if (event.type !== 'node') return event;
  const { node } = event;
  if (node.annotations[STATE_ANNOTATION])
    return { ...event, node: { ...node, labels: { ...node.labels, [ROLE]: '' } } };
  const state = JSON.stringify({ v: 1, seq: 0, claims: { [`label:${ROLE}`]: { by: [], was: '' } } });
  return [event, { ...event, node: { ...node, annotations: { [STATE_ANNOTATION]: state } } }];
};

/** Keeps n1 as it was in the middle of its reboot. */
const n1NeverFinishes: Forgery = (event) =>
  event.type === 'node' && event.node.name === 'n1' && event.node.bootId.endsWith('boot-1') ? [] : event;

const REBOOT_FAILURE = { phase: 'Degraded', failure: { seq: 1, at: 1 } };

const forgeries: [rule: string, message: string, ...Forgery[]][] = [
  ['cordonsAreOwned', 'no record of the owner', inNodes((_, state) => delete state.cordon)],
  [
    'cordonsAreOwned',
    "someone else's cordon",
    inNodes((node, { records }) => (node.unschedulable ||= records?.['Reboot/kernel'] === undefined)),
  ],
  ['cordonsAreOwned', 'claimed as cordoned', inNodes((node) => (node.unschedulable = false))],
  ['marksAreOwned', 'no claim', inNodes((_, state) => delete state.claims)],
  [
    'marksAreOwned',
    'not what was there',
    inNodes((node, { undone }) => undone && (node.labels.tier = 'wrong')),
  ],
  [
    'writesFollowEachOther',
    'from write 1 to write 1',
    inNodes((_, state) => state.seq === 2 && (state.seq = 1)),
  ],
  [
    'commitsOnlyAdvance',
    'went back',
    inNodes((_, { records = {} }) => Object.values(records).map((record) => (record.at = -record.at))),
  ],
  ['transitionsAreRecorded', 'no transition', inNodes((_, state) => delete state.last)],
  ['intentComesFirst', 'before its intent', inNodes((_, { active }) => delete active?.intent)],
  [
    'intentComesFirst',
    'without being recorded as touched',
    inNodes((_, { active }) => delete active?.touched),
  ],
  ['intentComesFirst', 'twice for one intent', (event) => (event.type === 'host' ? [event, event] : event)],
  [
    'probeComesFirst',
    'without a probe',
    inNodes((_, { active }) => active?.intent?.task === 'probe' && delete active.intent),
  ],
  ['rebootsAreNotRepeated', 'rebooted again', (event) => (event.type === 'host' ? [event, event] : event)],
  ['rebootsAreSafe', 'still runs there', (event) => (event.type === 'pod-deleted' ? [] : event)],
  ['rebootsAreSafe', 'while it is schedulable', inNodes((node) => (node.unschedulable = false))],
  [
    'rebootsAreSafe',
    'in a new boot',
    inNodes((node) => (node.bootId = node.bootId.replace('boot-1', 'boot-0'))),
  ],
  ['maxNodesHolds', 'past maxNodes 1', n1NeverFinishes],
  ['maxUnavailableHolds', 'past maxUnavailable 1', n1NeverFinishes],
  [
    'maxUnavailableHolds',
    'control-plane',
    n1NeverFinishes,
    inNodes((node) => (node.labels['node-role.kubernetes.io/control-plane'] = '')),
  ],
  ['haltsHold', 'which is held', withLimits({ held: true })],
  ['haltsHold', 'which is held', withLimits({ aborted: true })],
  [
    'haltsHold',
    'had failed it',
    inNodes((_, { records }) => Object.assign(records?.['Reboot/kernel'] ?? {}, REBOOT_FAILURE)),
  ],
  ['maxNodesHolds', 'past maxNodes 0', (event) => (event.type === 'limits' ? [] : event)],
  ['maxUnavailableHolds', 'past maxUnavailable 0', (event) => (event.type === 'limits' ? [] : event)],
  ['haltsHold', 'not in force', (event) => (event.type === 'limits' ? [] : event)],
  ['changesKeepTheirOrder', 'ahead of commit 2', behindPackages],
  ['changesKeepTheirOrder', 'ahead of commit 9', behindEditedPackages],
  [
    'changesKeepTheirOrder',
    'ahead of commit 2',
    behindPackages,
    inNodes(
      (_, { records }) =>
        records &&
        (records['PackageSet/base'] = { uid: '', commit: 2, at: 2, phase: 'Pending', touched: true }),
    ),
  ],
  [
    'contentStaysInItsClusters',
    'does not select its cluster',
    (event) =>
      event.type === 'limits' && event.rollouts[1]
        ? { ...event, rollouts: { 1: { ...event.rollouts[1], elsewhere: true } } }
        : event,
  ],
  ['contentStaysInItsClusters', 'had no right', withLimits({ foreign: true })],
  ['nodesBorrowNoPower', 'did not make', forgedClaim],
];

const sound = await soundHistory();

test('a sound history breaks no rule', () => {
  expect(violationsIn(sound)).toEqual([]);
});

test.each(forgeries.map(([rule, message, ...steps]) => ({ rule, message, steps })))(
  '$rule finds a history forged to say "$message"',
  ({ rule, message, steps }) => {
    const forged = steps.reduce((history, forge) => history.flatMap(forge), sound);
    expect(violationsIn(forged)).toContainEqual(
      expect.objectContaining({ rule, message: expect.stringContaining(message) }),
    );
  },
);

/** The node takes two commits of a patch, and the history is forged to have a package set between them that it never takes. */
async function passingPackages({ finishesFirst }: { finishesFirst: boolean }): Promise<Recorded[]> {
  const world = new World({ eu: { nodes: 1 } });
  await world.run('1m');
  world.apply(manifest('NodePatch/tier', { labels: { tier: 'a' }, rollout: { paused: !finishesFirst } }));
  await world.run('10m');
  // This only keeps the number 2 free.
  world.apply('{ apiVersion: drover.dev/v1, kind: RolloutPolicy, metadata: { name: unused }, spec: {} }');
  world.apply(manifest('NodePatch/tier', { labels: { tier: 'b' } }));
  await world.settle();
  return world.api('eu').history.map((event) => {
    const patch = event.type === 'limits' ? event.rollouts[3] : undefined;
    if (event.type !== 'limits' || !patch?.inLine) return event;
    const inLine = { ...IN_LINE, priority: patch.inLine.priority };
    return {
      ...event,
      rollouts: { ...event.rollouts, 2: { ...patch, key: 'PackageSet/base', at: 2, inLine } },
    };
  });
}

test('a commit has the place in line of an earlier one of its resource only if the node has not finished that', async () => {
  expect(violationsIn(await passingPackages({ finishesFirst: false }), 0)).toEqual([]);
  expect(violationsIn(await passingPackages({ finishesFirst: true }), 0)).toMatchObject([
    { rule: 'changesKeepTheirOrder', message: 'started commit 3 of NodePatch/tier ahead of commit 2' },
  ]);
});

test('a node does not owe a commit that a later one has undone there', () => {
  const undoneAt = (at: number) =>
    sound.flatMap(behindPackages).flatMap(inNodes((_, state) => (state.undone = { 'PackageSet/base': at })));
  const rules = (at: number) => violationsIn(undoneAt(at)).map(({ rule }) => rule);
  expect(rules(1)).toContain('changesKeepTheirOrder');
  expect(rules(3)).not.toContain('changesKeepTheirOrder');
});

test('scriptsAreNotRepeated finds a history forged to run one content twice', async () => {
  const world = new World({ eu: { nodes: 1 } });
  for (const script of ['echo a', 'echo b']) {
    world.apply(manifest('NodeTask/patch', { script }));
    await world.settle();
  }
  const { history } = world.api('eu');
  const sameContent = inNodes((_, { active }) => active?.intent && (active.intent.step = 'work same'));
  expect(violationsIn(history)).toEqual([]);
  expect(violationsIn(history.flatMap(sameContent))).toMatchObject([{ rule: 'scriptsAreNotRepeated' }]);
});

/** The limits of a history, each rollout's as `forge` leaves it. */
const withEachRollout = (history: Recorded[], forge: (limits: RolloutLimits) => RolloutLimits): Recorded[] =>
  history.map((event) =>
    event.type === 'limits' ? { ...event, rollouts: mapValues(event.rollouts, forge) } : event,
  );

test('a script or a reboot may be repeated for a later tick, and not for the same one', async () => {
  const world = new World({ eu: { nodes: 1 } });
  world.apply(manifest('NodeTask/patch', { schedule: '@hourly', script: 'true' }));
  world.apply(manifest('Reboot/weekly', { schedule: '@hourly' }));
  await world.run('150m');
  const { history } = world.api('eu');
  expect(violationsIn(history)).toEqual([]);
  expect(violationsIn(withEachRollout(history, (limits) => ({ ...limits, tick: 1 })))).toMatchObject([
    { rule: 'scriptsAreNotRepeated' },
    { rule: 'rebootsAreNotRepeated' },
  ]);
});

test('afterHolds and oneControlPlaneNodeAtWork find work that should have waited', async () => {
  const world = new World({ eu: { nodes: { n1: { pool: 'a' }, n2: { pool: 'b' } } } });
  const task = (pool: string) =>
    manifest(`NodeTask/${pool}`, { script: 'true', nodes: { matchLabels: { pool } } });
  world.apply(task('a'));
  await world.run('30s');
  world.apply(task('b'));
  await world.settle();
  const { history } = world.api('eu');
  expect(violationsIn(history, 10_000)).toEqual([]);

  const after = [
    { key: 'NodeTask/a', at: world.drover.fleet.commit(1).at, nodes: 'all' as const, skipped: ['n2'] },
  ];
  const ordered = withEachRollout(history, ({ inLine, ...limits }) => ({
    ...limits,
    inLine: inLine && { ...inLine, after },
  }));
  expect(violationsIn(ordered, 10_000)).toContainEqual(
    expect.objectContaining({
      rule: 'afterHolds',
      message: 'started NodeTask/b before n1 had taken NodeTask/a',
    }),
  );
  const promoted = history.map((event) =>
    event.type === 'node'
      ? {
          ...event,
          node: {
            ...event.node,
            labels: { ...event.node.labels, 'node-role.kubernetes.io/control-plane': '' },
          },
        }
      : event,
  );
  expect(violationsIn(promoted)).toMatchObject([{ rule: 'oneControlPlaneNodeAtWork', node: 'n2' }]);
});
