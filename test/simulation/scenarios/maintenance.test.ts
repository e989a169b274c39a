import { describe, expect, test } from '@jest/globals';
import { closedWindow, cordoned, fleetOf, manifest, peak, phaseOf, rebooted } from './stage.js';

const KERNEL = 'Reboot/kernel';
const kernel = (rollout = {}) => manifest(KERNEL, { reason: 'new', rollout: { settle: '0s', ...rollout } });

test('a node is drained and held until it is released, whatever the windows of its cluster', async () => {
  const world = fleetOf({ eu: { nodes: 2 } });
  world.setCluster('eu', { windows: [closedWindow(world)] });
  const host = world.host('eu/n1');
  host.workloads.add('app');
  const key = world.drain('eu/n1');
  await world.run('1m');
  expect([world.status(key).phase, world.hosts(cordoned), host.workloads.list()]).toEqual([
    'Complete',
    ['eu/n1'],
    [],
  ]);
  expect(world.alerts()).toEqual(['LongMaintenance eu/n1']);

  host.uncordon();
  await world.settle();
  expect(world.hosts(cordoned)).toEqual(['eu/n1']);

  world.undrain('eu/n1');
  await world.settle();
  expect([world.hosts(cordoned), host.node.annotations['karpenter.sh/do-not-disrupt']]).toEqual([
    [],
    undefined,
  ]);
});

test('rollouts leave it out on purpose, and it catches up before it is uncordoned, outside their windows', async () => {
  const world = fleetOf({ eu: { nodes: 3, maxUnavailable: 2 } });
  const host = world.host('eu/n1');
  world.drain('eu/n1');
  await world.settle();
  host.goDown();
  world.apply(kernel());
  await world.settle();
  expect([world.status(KERNEL).phase, world.standing('eu/n1', KERNEL)]).toMatchObject([
    'Complete',
    { reason: 'InMaintenance', message: expect.stringContaining('HW-7') },
  ]);

  world.setCluster('eu', { windows: [closedWindow(world)] });
  world.undrain('eu/n1');
  const releasedAt = world.clock.now();
  await world.run('10m');
  host.comeUp();
  await world.runUntil(() => !cordoned(host));
  expect([host.reboots, world.clock.now() - releasedAt < 15 * 60_000]).toEqual([1, true]);
});

test('it waits for room, unless it is uncounted, and then it uses none', async () => {
  const world = fleetOf({ eu: { nodes: 4, maxUnavailable: 1 } });
  world.drain('eu/n1');
  const second = world.drain('eu/n2');
  world.drain('eu/n3', { uncounted: true });
  await world.settle();
  expect(world.hosts(cordoned)).toEqual(['eu/n1', 'eu/n3']);
  expect(world.status(second).reason).toContain('used by n1.');

  world.undrain('eu/n1');
  await world.settle();
  expect(world.hosts(cordoned)).toEqual(['eu/n2', 'eu/n3']);
});

describe('a node whose maintenance stops being uncounted uses room before another can take it', () => {
  const KEY = 'NodeMaintenance/rack';
  const named = (...values: string[]) => ({ matchFields: [{ key: 'name', operator: 'In', values }] });

  async function withUncountedNode() {
    const world = fleetOf({ eu: { nodes: 2, maxUnavailable: 1 } });
    world.network.latency = () => 100;
    world.apply(manifest(KEY, { reason: 'HW-7', nodes: named('n1'), countsAsUnavailable: false }));
    await world.settle();
    return world;
  }

  test('when an edit makes it count', async () => {
    const world = await withUncountedNode();
    world.apply(manifest(KEY, { reason: 'HW-7', nodes: named('n1', 'n2') }));
    await world.settle();
    expect(world.hosts(cordoned)).toEqual(['eu/n1']);
    expect(world.status(KEY).reason).toContain('used by n1.');
  });

  test('when it ends, and the node stays cordoned to catch up', async () => {
    const world = await withUncountedNode();
    world.apply(manifest(KERNEL, { nodes: named('n1') }));
    await world.settle();
    world.apply(manifest(KEY, { reason: 'HW-7', nodes: named('n2') }));
    expect(await peak(world, cordoned)).toBe(1);
    expect([world.hosts(rebooted), world.hosts(cordoned)]).toEqual([['eu/n1'], ['eu/n2']]);
  });
});

test('only nodes that are selected by name may be uncounted', () => {
  const world = fleetOf({ eu: { nodes: 1 } });
  expect(() =>
    world.apply(manifest('NodeMaintenance/all', { reason: 'x', countsAsUnavailable: false })),
  ).toThrow();
  expect(world.drover.fleet.log).toEqual([]);
});

test('it displaces a drain, but waits for work that has touched the host', async () => {
  const world = fleetOf({ eu: { nodes: 2, maxUnavailable: 2 } });
  world.host('eu/n1').workloads.add('slow', { grace: 600_000 });
  world.apply(kernel({ maxNodes: 2 }));
  await world.runUntil(() => phaseOf(world.host('eu/n2')) === 'Rebooting');
  world.drain('eu/n1');
  world.drain('eu/n2');
  await world.settle();
  expect([world.hosts(rebooted), world.hosts(cordoned)]).toEqual([['eu/n2'], ['eu/n1', 'eu/n2']]);
  expect(world.status(KERNEL).phase).toBe('Complete');
});

test('a drain that fails keeps the cordon, and one that is stuck ends with the maintenance', async () => {
  const world = fleetOf({ eu: { nodes: 2, maxUnavailable: 2 } });
  for (const path of world.hosts()) world.host(path).workloads.add('db', { protectedBy: 'its budget' });
  const key = world.drain('eu/n1');
  world.drain('eu/n2');
  await world.run('1m');
  world.undrain('eu/n2');
  await world.run('1m');
  expect(world.hosts(cordoned)).toEqual(['eu/n1']);
  await world.settle();
  expect([world.standing('eu/n1', key)?.reason, world.hosts(cordoned)]).toEqual(['DrainTimeout', ['eu/n1']]);
});

test('a node that is down is held at once, and drained if it comes back', async () => {
  const world = fleetOf({ eu: { nodes: 2 } });
  const host = world.host('eu/n1');
  host.workloads.add('app');
  host.goDown();
  const key = world.drain('eu/n1');
  await world.settle();
  expect([world.status(key).phase, cordoned(host), host.workloads.list().length]).toEqual([
    'Complete',
    true,
    1,
  ]);
  host.comeUp();
  await world.settle();
  expect(host.workloads.list()).toEqual([]);
});

test('powering it off during the soak of an earlier change blames nothing', async () => {
  const world = fleetOf({ eu: { nodes: 1 } });
  world.apply(kernel({ waves: [{ name: 'first', clusters: 'all', soak: '1h' }] }));
  await world.run('10m');
  world.drain('eu/n1');
  await world.run('1m');
  world.host('eu/n1').goDown();
  await world.settle();
  expect(world.status(KERNEL).phase).toBe('Complete');
});

test('a degraded node that is skipped into maintenance is never uncordoned', async () => {
  const world = fleetOf({ eu: { nodes: 1 } });
  const host = world.host('eu/n1');
  host.fault = 'ignores-reboot';
  world.apply(kernel());
  await world.settle();
  const before = world.api('eu').history.length;
  world.steer('skip', KERNEL, { cluster: 'eu', node: 'n1', keepCordon: true });
  world.drain('eu/n1');
  await world.settle();
  const versions = world
    .api('eu')
    .history.slice(before)
    .flatMap((event) => (event.type === 'node' ? event.node.unschedulable : []));
  expect(new Set(versions)).toEqual(new Set([true]));

  world.undrain('eu/n1');
  await world.settle();
  expect(cordoned(host)).toBe(false);
});

test('the loss of the store brings no work to a node in maintenance', async () => {
  const world = fleetOf({ eu: { nodes: 2, maxUnavailable: 2 } });
  world.drain('eu/n1');
  await world.settle();
  world.loseStore();
  world.apply(kernel());
  await world.settle();
  expect([world.hosts(rebooted), world.hosts(cordoned)]).toEqual([['eu/n2'], ['eu/n1']]);

  world.drain('eu/n1');
  await world.settle();
  world.undrain('eu/n1');
  await world.settle();
  expect([world.hosts(rebooted), world.hosts(cordoned)]).toEqual([['eu/n1', 'eu/n2'], []]);
});

test('an operator of one cluster may drain and reboot its nodes, and a reboot leaves no resource behind', async () => {
  const world = fleetOf({ eu: { nodes: 2, labels: { env: 'dev' } }, us: { nodes: 1 } });
  world.drover.permits = [{ role: 'operator', clusters: { matchLabels: { env: 'dev' } } }];
  expect(() => world.drain('us/n1')).toThrow('no cluster');
  expect(() => world.drain('eu/n1', { uncounted: true })).toThrow('takes the role author');
  world.drain('eu/n1');
  world.undrain('eu/n1');
  for (const times of [1, 2]) {
    const key = world.reboot('eu/n2');
    await world.settle();
    expect([world.host('eu/n2').reboots, world.drover.fleet.live(key)]).toEqual([times, undefined]);
  }
  expect(world.hosts(rebooted)).toEqual(['eu/n2']);

  world.drover.permits = [{ role: 'viewer', clusters: 'all' }];
  expect(() => world.drain('eu/n1')).toThrow('takes the role operator');
});

test('in a freeze it is uncordoned without catching up', async () => {
  const world = fleetOf({ eu: { nodes: 1 } });
  world.drain('eu/n1');
  await world.settle();
  world.apply(kernel());
  await world.settle();
  world.setCluster('eu', { freezes: [{ from: '2020-01-01T00:00', until: '2040-01-01T00:00' }] });
  world.undrain('eu/n1');
  await world.run('1h');
  expect([world.hosts(rebooted), world.hosts(cordoned)]).toEqual([[], []]);
});

test('a relabel that would end it pauses the cluster', async () => {
  const world = fleetOf({ eu: { nodes: 1, labels: { env: 'dev' } } });
  world.apply(manifest('NodeMaintenance/rack', { reason: 'x', clusters: { matchLabels: { env: 'dev' } } }));
  await world.settle();
  expect(world.setCluster('eu', { labels: { env: 'staging' } }).join()).toContain('NodeMaintenance/rack');
  await world.settle();
  expect(world.hosts(cordoned)).toEqual(['eu/n1']);
});

test('a failed drain keeps no other node from its maintenance, and is still held after the loss of the store', async () => {
  const world = fleetOf({ eu: { nodes: 2, maxUnavailable: 2 } });
  for (const path of world.hosts()) world.host(path).workloads.add('db', { protectedBy: 'its budget' });
  world.apply(manifest('NodeMaintenance/rack', { reason: 'x' }));
  await world.settle();
  world.loseStore();
  world.apply(manifest('NodeTask/patch', { script: 'true' }));
  await world.settle();
  expect([world.hosts(cordoned), world.api('eu').launches]).toEqual([['eu/n1', 'eu/n2'], []]);
});

test('the reboot of a node that is down waits for it', async () => {
  const world = fleetOf({ eu: { nodes: 1 } });
  world.host('eu/n1').goDown();
  await world.run('1s');
  world.reboot('eu/n1');
  await world.settle();
  world.host('eu/n1').comeUp();
  await world.settle();
  expect(world.hosts(rebooted)).toEqual(['eu/n1']);
});

test('a second maintenance of the same node says that it waits behind the first', async () => {
  const world = fleetOf({ eu: { nodes: 2, maxUnavailable: 1 } });
  for (const name of ['disk', 'rack']) world.apply(manifest(`NodeMaintenance/${name}`, { reason: 'x' }));
  await world.settle();
  expect(world.status('NodeMaintenance/rack')).toMatchObject({
    phase: 'Waiting',
    reason: expect.stringContaining('behind commit 1'),
  });
});
