import { expect, test } from '@jest/globals';
import { IGNORE_LABEL } from '#model';
import { PACKAGE_LOG } from '../../../libs/sandbox/src/nodes/packages.js';
import { closedWindow, cordoned, fleetOf, manifest, peak, phaseOf } from './stage.js';

const KEY = 'NodeTask/fix';
const FIX = { script: 'touch /etc/fixed', check: 'test -e /etc/fixed', disruption: 'drain' };
const AGENT = { packages: { agent: { image: 'registry.example.com/agent', version: '1.0.0' } } };

async function finished(key = KEY, spec: object = FIX) {
  const world = fleetOf({ eu: { nodes: 3 } });
  world.apply(manifest(key, spec));
  await world.settle();
  await world.run('1h');
  return world;
}

test.each([
  [KEY, FIX, '/etc/fixed'],
  ['PackageSet/base', AGENT, PACKAGE_LOG],
])('verifying %s finds a host that has drifted, and changes nothing', async (key, spec, file) => {
  const world = await finished(key, spec);
  const changes = () => world.hosts().map((path) => world.host(path).changes.length);
  const [before, askedAt] = [changes(), world.clock.now()];
  world.host('eu/n2').files.delete(file);
  world.steer('verify', key);
  expect(await peak(world, cordoned)).toBe(0);

  expect(world.status(key)).toMatchObject({
    phase: 'Complete',
    verification: { passed: 2, failed: 1, unchecked: 0, waiting: 0 },
  });
  expect(changes()).toEqual(before);
  const { check, time } = world.report(key)['eu/n2'] ?? {};
  expect(check?.result).toBe('failed');
  expect([Number(time) < askedAt, Number(check?.time) > askedAt]).toEqual([true, true]);
});

test('a node that cannot be checked does not count as passed', async () => {
  const world = await finished();
  world.host('eu/n1').goDown();
  world.host('eu/n2').fault = 'image-missing';
  world.steer('verify', KEY);
  await world.settle();
  expect(world.status(KEY).verification).toMatchObject({ passed: 1, failed: 0, unchecked: 2, waiting: 0 });
});

test('checks wait for no window, and outlive a restart', async () => {
  const world = await finished();
  world.setCluster('eu', { windows: [closedWindow(world)] });
  world.steer('verify', KEY);
  await world.runUntil(() => world.api('eu').pods.size > 0);
  world.drover.start();
  await world.run('1m');
  expect(world.status(KEY).verification).toMatchObject({ passed: 3, waiting: 0 });
});

test('what has no check, or is paused, is refused', async () => {
  const world = await finished();
  world.apply(manifest('Reboot/kernel'));
  expect(() => world.steer('verify', 'Reboot/kernel')).toThrow('has no check');
  world.steer('pause', KEY);
  expect(() => world.steer('verify', KEY)).toThrow('is paused');
});

test('a report says who was left out and why, and outlives nodes, clusters and the resource', async () => {
  const world = fleetOf({ eu: { nodes: 4, maxUnavailable: 2 }, us: { nodes: 1 } });
  world.host('eu/n2').label(IGNORE_LABEL, 'true');
  world.apply(manifest('Reboot/kernel', { rollout: { maxNodes: 1 } }));
  world.steer('skip', 'Reboot/kernel', { cluster: 'eu', node: 'n3' });
  await world.runUntil(() => phaseOf(world.host('eu/n1')));
  world.host('eu/n4').delete();
  await world.settle();
  world.host('eu/n1').delete();
  await world.settle();
  world.removeCluster('us');
  world.delete('Reboot/kernel');
  await world.settle();
  await world.run('1h');
  world.compact();

  expect(world.report('Reboot/kernel', 1)).toMatchObject({
    'eu/n1': { outcome: 'Changed', rebooted: true, commit: 1, deletedAt: expect.any(Number) },
    'eu/n2': { outcome: 'LeftOut', reason: 'Ignored', ran: false },
    'eu/n3': { outcome: 'LeftOut', reason: 'Skipped', ran: false },
    'eu/n4': { outcome: 'LeftOut', reason: 'NodeDeleted', ran: false },
    'us/n1': { outcome: 'Changed', rebooted: true },
  });
});

test('a restart changes no result', async () => {
  const world = await finished();
  const before = world.report(KEY);
  world.drover.start();
  await world.settle();
  expect(world.report(KEY)).toEqual(before);
});

test('nodes that finished before results were kept get theirs', async () => {
  const world = await finished();
  const { store } = world.drover;
  store.results.clear();
  store.of('eu').inventory.clear();
  world.drover.start();
  await world.settle();
  expect(Object.values(world.report(KEY)).map(({ outcome }) => outcome)).toEqual([
    'Changed',
    'Changed',
    'Changed',
  ]);
});

test('a check-only task follows verify, and a check that cannot run hides no earlier answer', async () => {
  const world = await finished(KEY, { check: FIX.check });
  world.host('eu/n1').files.set('/etc/fixed', '');
  world.host('eu/n2').fault = 'image-missing';
  world.steer('verify', KEY);
  await world.settle();
  expect(world.status(KEY).counts).toEqual({ 'passed the check': 1, 'failed the check': 2 });
  expect(world.report(KEY)).toMatchObject({
    'eu/n1': { outcome: 'AlreadyRight', message: undefined },
    'eu/n2': { outcome: 'Failed', check: { result: 'failed' } },
  });
});

test('a check that is added later reaches the nodes whose fields the task has changed', async () => {
  const nodes = { matchFields: [{ key: 'kernelVersion', operator: 'Lt', values: ['6.8.0-50'] }] };
  const world = await finished(KEY, { script: FIX.script, nodes });
  for (const path of world.hosts()) world.host(path).upgrade({ kernelVersion: '6.8.0-51' });
  world.apply(manifest(KEY, { ...FIX, nodes }));
  await world.settle();
  expect(Object.values(world.report(KEY, 2)).map(({ check }) => check?.result)).toEqual([
    'passed',
    'passed',
    'passed',
  ]);
});

test('work that cannot be undone is never reported as undone', async () => {
  const world = fleetOf({ eu: { nodes: { n1: { pool: 'x' }, n2: { pool: 'x' } } } });
  const inPool = (pool: string) => manifest(KEY, { ...FIX, nodes: { matchLabels: { pool } } });
  world.apply(inPool('x'));
  await world.settle();
  world.host('eu/n1').label('pool', 'z');
  await world.settle();
  world.apply(inPool('y'));
  await world.settle();
  expect(Object.values(world.report(KEY, 1)).map(({ outcome }) => outcome)).toEqual(['Changed', 'Changed']);
  expect(world.report(KEY, 2)).toEqual({});
});

test('a node that is deleted while it catches up is not in progress for ever', async () => {
  const world = await finished();
  const late = world.join('eu/late');
  await world.runUntil(() => world.report(KEY)['eu/late']?.outcome === 'InProgress');
  late.delete();
  await world.settle();
  expect(world.report(KEY)['eu/late']).toMatchObject({ outcome: 'LeftOut', reason: 'NodeDeleted' });
});
