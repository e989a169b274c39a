import { expect, test } from '@jest/globals';
import { cordoned, fleetOf, manifest, phaseOf, rebooted, where } from './stage.js';

const [KERNEL, TIER] = ['Reboot/kernel', 'NodePatch/tier'];
const tier = (value: string, spec = {}) => manifest(TIER, { labels: { tier: value }, ...spec });
const finished = (lines: string[]) => lines.flatMap((line) => /(#\d+) \w+ > Done/.exec(line)?.[1] ?? []);

test('a node takes changes by priority, and then in commit order', async () => {
  const world = fleetOf({ eu: { nodes: 1 } });
  world.apply(manifest(KERNEL) + tier('a') + manifest('Reboot/urgent', { priority: 10 }));
  await world.settle();
  expect(finished(world.transcript('eu/n1'))).toEqual(['#3', '#1', '#2']);
});

test('a later change waits behind a paused one and says so, and an aborted one blocks nothing', async () => {
  const world = fleetOf({ eu: { nodes: 1 } });
  world.apply(manifest(KERNEL) + tier('a'));
  world.steer('pause', KERNEL);
  await world.settle();
  expect(world.status(TIER).phase).toBe('Waiting');
  expect(world.status(TIER).reason).toContain('behind commit 1');
  world.steer('abort', KERNEL);
  await world.settle();
  expect(world.status(TIER).phase).toBe('Complete');
  expect(world.hosts(rebooted)).toEqual([]);
});

test('a change that comes back to a node does not take the place of the commit that was undone there', async () => {
  const world = fleetOf({ eu: { nodes: 1 } });
  world.apply(tier('a'));
  await world.settle();
  world.apply(tier('a', { nodes: where({ pool: 'other' }) }));
  await world.settle();
  world.apply(manifest(KERNEL, { rollout: { paused: true } }));
  world.apply(tier('a'));
  await world.settle();
  expect(world.standing('eu/n1', TIER)).toMatchObject({ phase: 'Pending', behind: 3 });
});

test('behind a halted change, the node that it degraded is excused and the others wait', async () => {
  const world = fleetOf({ eu: { nodes: 2 } });
  world.host('eu/n1').fault = 'task-fails';
  world.apply(manifest(KERNEL) + tier('a'));
  await world.settle();
  expect(world.standing('eu/n1', TIER)).toMatchObject({ phase: 'Excused', reason: 'BehindDegraded' });
  expect(world.standing('eu/n2', TIER)).toMatchObject({ phase: 'Pending', behind: 1 });

  world.host('eu/n1').fault = undefined;
  world.steer('retry', KERNEL);
  world.steer('resume', KERNEL);
  await world.settle();
  expect(world.status(TIER)).toMatchObject({ phase: 'Complete', nodes: { done: 2 } });
});

test('a node that an earlier change is rebooting is behind it, and not excused as down', async () => {
  const world = fleetOf({ eu: { nodes: 1 } });
  world.apply(manifest(KERNEL) + manifest('Reboot/later'));
  await world.run('10s');
  expect(world.standing('eu/n1', 'Reboot/later')).toMatchObject({ phase: 'Pending', behind: 1 });
  expect(world.status('Reboot/later').phase).toBe('Waiting');
});

test('a lower priority number displaces a change that is still draining', async () => {
  const world = fleetOf({ eu: { nodes: 1 } });
  world.host('eu/n1').workloads.add('db', { protectedBy: 'budget db' });
  world.apply(manifest(KERNEL));
  await world.run('1m');
  world.apply(tier('a', { priority: 10 }));
  await world.run('1s');
  expect(world.transcript('eu/n1')).toEqual([
    '0s eu/n1 #1 Pending > Working',
    '3s eu/n1 #1 Working > Pending ProbePassed',
    '3s eu/n1 #1 Pending > Draining',
    '60s eu/n1 #1 Draining > Pending Displaced',
    '60s eu/n1 #2 Pending > Done',
    '60s eu/n1 #1 Pending > Working',
  ]);
});

test('a change that has touched the host is not displaced', async () => {
  const world = fleetOf({ eu: { nodes: 1 } });
  world.apply(manifest(KERNEL));
  await world.runUntil(() => phaseOf(world.host('eu/n1')) === 'Rebooting');
  world.apply(tier('a', { priority: 10 }));
  await world.settle();
  expect(finished(world.transcript('eu/n1'))).toEqual(['#1', '#2']);
});

test('a newer commit replaces one that a node has not started, and takes its place in line', async () => {
  const world = fleetOf({ eu: { nodes: 1, paused: true } });
  world.apply(tier('a') + manifest(KERNEL));
  world.apply(tier('b'));
  world.setCluster('eu', { paused: false });
  await world.settle();
  expect(finished(world.transcript('eu/n1'))).toEqual(['#3', '#2']);
  expect(world.status(TIER, 1).phase).toBe('Superseded');
});

test('a superseded commit is seen through where it has touched the host, and dropped where it has not', async () => {
  const world = fleetOf({ eu: { nodes: 2, maxUnavailable: 2 } });
  world.host('eu/n2').workloads.add('slow', { grace: 120_000 });
  world.apply(manifest(KERNEL, { reason: 'one', rollout: { maxNodes: 2 } }));
  await world.run('10s');
  world.apply(manifest(KERNEL, { reason: 'two', rollout: { maxNodes: 2 } }));
  await world.settle();
  expect([world.host('eu/n1').reboots, world.host('eu/n2').reboots]).toEqual([2, 1]);
  expect(world.hosts(cordoned)).toEqual([]);
});

const order = (...rings: string[]) => ({
  waves: rings.map((ring) => ({ name: ring, clusters: where({ ring }) })),
});

test('two rollouts that would wait for each other do not: one excuses its nodes and catches up', async () => {
  const world = fleetOf({
    a: { nodes: { n1: { pool: 'x' }, n2: {} }, labels: { ring: 'a' } },
    b: { nodes: { n1: { pool: 'y' }, n2: {} }, labels: { ring: 'b' } },
  });
  world.setCluster('a', { paused: true });
  world.setCluster('b', { paused: true });
  // In b the patch has the place of commit 1, before the reboot. In a, which commit 1 left out, it comes after.
  world.apply(tier('old', { clusters: where({ ring: 'b' }) }));
  world.apply(manifest(KERNEL, { rollout: { waves: [{ name: 'b', clusters: where({ ring: 'b' }) }] } }));
  world.apply(tier('new', { rollout: order('a', 'b') }));
  world.setCluster('a', { paused: false });
  world.setCluster('b', { paused: false });
  await world.settle();
  expect(world.transcript().join('\n')).toContain('Excused MutualWait');
  // No node of the wave that gave way is Done, so it proves nothing until someone says so.
  expect(world.status(KERNEL).reason).toContain('No node of wave b is Done');
  world.steer('approve', KERNEL);
  await world.settle();
  expect([world.status(KERNEL).phase, world.status(TIER).phase]).toEqual(['Complete', 'Complete']);
  expect(world.hosts((host) => host.reboots === 1 && host.node.labels.tier === 'new')).toHaveLength(4);
});

test('nor do they when the window of the one that waits closes during the soak of the other', async () => {
  const world = fleetOf({
    a: { nodes: 1, labels: { ring: 'a' } },
    b: { nodes: 1, labels: { ring: 'b' } },
  });
  world.pauseFleet();
  world.apply(tier('old', { clusters: where({ ring: 'b' }) }));
  const waves = [{ name: 'b', clusters: where({ ring: 'b' }), soak: '15m' }];
  world.apply(manifest(KERNEL, { rollout: { waves } }));
  world.apply(
    tier('new', { rollout: { ...order('a', 'b'), windows: [{ schedule: '*/10 * * * *', duration: '2m' }] } }),
  );
  world.pauseFleet(false);
  await world.run('1h');
  expect(world.transcript('b/n1').filter((line) => line.includes('Excused MutualWait'))).toHaveLength(1);
  expect(world.status(KERNEL).reason).toContain('No node of wave b is Done');
});

test('nor do they when one of them waits for a place under maxClusters that it had before', async () => {
  const world = fleetOf({
    a: { nodes: 1, paused: true },
    b: { nodes: 2, labels: { ring: 'b' }, paused: true },
  });
  // In a the reboot comes first, and in b the patch, which has the place of commit 1 there.
  world.apply(tier('old', { clusters: where({ ring: 'b' }) }) + manifest(KERNEL));
  world.apply(tier('new'));
  world.steer('pause', TIER);
  world.setCluster('a', { paused: false });
  await world.runUntil(() => world.transcript().join().includes('a #2 ClusterReleased'));
  world.setCluster('a', { paused: true });
  world.setCluster('b', { paused: false });
  await world.settle();
  world.setCluster('a', { paused: false });
  world.steer('resume', TIER);
  await world.settle();
  expect([world.status(KERNEL).phase, world.status(TIER).phase]).toEqual(['Complete', 'Complete']);
});

test('a node that a commit has undone does not go back to the commit before', async () => {
  const world = fleetOf({ eu: { nodes: { a: { pool: 'x' }, b: {} } } });
  world.apply(tier('one'));
  await world.settle();
  world.apply(
    tier('two', {
      nodes: where({ pool: 'x' }),
      rollout: { waves: [{ name: 'w', clusters: 'all', soak: '1h' }] },
    }),
  );
  await world.run('1m');
  expect(world.host('eu/b').node.labels.tier).toBeUndefined();
  world.apply(
    tier('three', {
      nodes: where({ pool: 'x' }),
      rollout: { waves: [{ name: 'w', clusters: 'all', approval: true }] },
    }),
  );
  await world.settle();
  expect(world.host('eu/b').node.labels.tier).toBeUndefined();
});
