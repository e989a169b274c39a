import { expect, test } from '@jest/globals';
import { PASS } from '../world/webhook-client.js';
import { cordoned, fleetOf, manifest, peak, phaseOf, rebooted, where } from './stage.js';

const KERNEL = 'Reboot/kernel';
const CONTROL_PLANE = { 'node-role.kubernetes.io/control-plane': '' };
const atOnce = (maxNodes: number | string, spec = {}) => manifest(KERNEL, { rollout: { maxNodes }, ...spec });

test.each([
  [3, 3],
  ['29%', 2],
  ['1%', 1],
])('maxNodes %s of ten nodes is %i', async (maxNodes, most) => {
  const world = fleetOf({ eu: { nodes: 10, maxUnavailable: '100%' } });
  world.apply(atOnce(maxNodes));
  expect(await peak(world, phaseOf)).toBe(most);
  expect(world.hosts(rebooted)).toHaveLength(10);
});

test('a percentage is of the selected nodes', async () => {
  const world = fleetOf({ eu: { nodes: 10, maxUnavailable: '100%' } });
  for (const name of ['n1', 'n2', 'n3', 'n4']) world.host(`eu/${name}`).label('pool', 'x');
  world.apply(atOnce('50%', { nodes: where({ pool: 'x' }) }));
  expect(await peak(world, phaseOf)).toBe(2);
});

test('deleted nodes, which the rollout still lists, do not enlarge a percentage', async () => {
  const world = fleetOf({ eu: { nodes: 8, maxUnavailable: '100%' } });
  world.apply(atOnce('25%'));
  await world.run('10s');
  for (const name of ['n5', 'n6', 'n7', 'n8']) world.host(`eu/${name}`).delete();
  await world.run('90s');
  expect(world.hosts(phaseOf)).toEqual(['eu/n3']);
});

test('ten nodes that become eligible together keep to the limit under a lagging watch, duplicate jobs and restarts', async () => {
  const world = fleetOf({ eu: { nodes: 10, maxUnavailable: '100%' } });
  Object.assign(world.network, { lag: () => 5000, latency: () => 300, duplicatesJob: () => true });
  world.apply(atOnce(2, { nodes: where({ go: 'yes' }) }));
  await world.settle();
  for (const path of world.hosts()) world.host(path).label('go', 'yes');
  for (let delay = 5100; delay < 400_000; delay += 9000)
    world.clock.after(delay, () => {
      world.drover.stop(true);
      world.drover.start();
    });
  expect(await peak(world, phaseOf)).toBe(2);
  expect(world.hosts(({ reboots }) => reboots === 1)).toHaveLength(10);
});

test('all rollouts share maxUnavailable', async () => {
  const world = fleetOf({
    eu: {
      nodes: { a: { pool: 'x' }, b: { pool: 'x' }, c: { pool: 'y' }, d: { pool: 'y' } },
      maxUnavailable: 1,
    },
  });
  world.apply(
    atOnce(2, { nodes: where({ pool: 'x' }) }) + manifest('Reboot/other', { nodes: where({ pool: 'y' }) }),
  );
  expect(await peak(world, cordoned)).toBe(1);
  expect(world.hosts(rebooted)).toHaveLength(4);
});

test.each(['goDown', 'cordon'] as const)(
  'after an outside %s no healthy node is taken, and the status names the node',
  async (act) => {
    const world = fleetOf({ eu: { nodes: { a: { pool: 'x' }, other: {} }, maxUnavailable: 1 } });
    world.host('eu/other')[act]();
    world.apply(atOnce(1, { nodes: where({ pool: 'x' }) }));
    await world.settle();
    expect(world.status(KERNEL)).toMatchObject({
      phase: 'Waiting',
      reason: 'Cluster eu: There is no room under maxUnavailable (1), used by other.',
    });
    expect(world.explain('eu/a')).toContain('used by other');
    expect(world.writes).toBe(0);
  },
);

test('a node that is already cordoned needs no new room, and work that does not cordon needs none', async () => {
  const world = fleetOf({ eu: { nodes: 3, maxUnavailable: 1 } });
  world.host('eu/n3').cordon();
  world.apply(manifest('NodePatch/tier', { labels: { tier: 'a' } }) + atOnce(1));
  await world.settle();
  expect(world.status('NodePatch/tier').phase).toBe('Complete');
  expect(world.hosts(rebooted)).toEqual(['eu/n3']);
});

test('a control-plane node waits while another is unavailable', async () => {
  const world = fleetOf({
    eu: { nodes: { a: CONTROL_PLANE, b: CONTROL_PLANE, c: CONTROL_PLANE, w: {} }, maxUnavailable: 4 },
  });
  world.host('eu/c').goDown();
  world.apply(atOnce(4));
  await world.settle();
  expect(world.hosts(rebooted)).toEqual(['eu/w']);
  expect(world.status(KERNEL).reason).toContain('A control-plane node waits while another is unavailable: c');
  world.host('eu/c').comeUp();
  expect(await peak(world, cordoned)).toBe(1);
  expect(world.hosts(rebooted)).toHaveLength(4);
});

test('a control-plane node that only has a hook left to ask also waits while another has host work', async () => {
  const world = fleetOf({
    eu: { nodes: { a: { ...CONTROL_PLANE, pool: 'x' }, b: { ...CONTROL_PLANE, pool: 'y' } } },
  });
  world.drover.webhooks.hook = () => ({ verdict: 'fail', message: 'not yet' });
  const hooks = { afterReturn: { target: 'ci' } };
  world.apply(manifest(KERNEL, { nodes: where({ pool: 'x' }), rollout: { hooks } }));
  await world.settle();
  expect(world.standing('eu/a', KERNEL)?.reason).toBe('Vetoed');

  world.host('eu/b').taskTime = 60_000;
  world.apply(manifest('NodeTask/tune', { script: 'echo tune', nodes: where({ pool: 'y' }) }));
  await world.run('10s');
  world.drover.webhooks.hook = () => PASS;
  world.steer('retry', KERNEL);
  world.steer('resume', KERNEL);
  expect(await peak(world, phaseOf)).toBe(1);
  expect([world.status(KERNEL).phase, world.hosts(cordoned)]).toEqual(['Complete', []]);
});

test('a node that has not yet been Ready uses no room for its first 15 minutes', async () => {
  const world = fleetOf({ eu: { nodes: 30, maxUnavailable: 1 } });
  world.join('eu/booting', { ready: false });
  world.apply(atOnce(1));
  await world.settle();
  expect(world.hosts(rebooted)).toHaveLength(10);
  expect(world.status(KERNEL).reason).toContain('used by booting');
});

test('a young node that has been Ready and is not any more does use room', async () => {
  const world = fleetOf({ eu: { nodes: 1, maxUnavailable: 1 } });
  const young = world.join('eu/young');
  await world.run('1m');
  young.goDown();
  world.drover.start();
  world.apply(atOnce(1));
  await world.run('5m');
  expect(world.hosts(rebooted)).toEqual([]);
});

test('a degraded node gives up its place but not its room, and resume frees none', async () => {
  const world = fleetOf({ eu: { nodes: 3, maxUnavailable: 1 } });
  world.host('eu/n1').fault = 'never-returns';
  world.apply(atOnce(1));
  await world.settle();
  world.steer('resume', KERNEL);
  await world.settle();
  expect(world.status(KERNEL).reason).toContain('used by n1');
  world.setCluster('eu', { maxUnavailable: 2 });
  await world.settle();
  expect(world.status(KERNEL)).toMatchObject({ phase: 'Partial', nodes: { done: 2, degraded: 1 } });
});

test('room that was granted before an outage is not used after it', async () => {
  const world = fleetOf({ eu: { nodes: 2, maxUnavailable: 1 } });
  world.apply(atOnce(1));
  await world.runUntil(() => world.drover.store.of('eu').grants.size > 0);
  world.drover.stop();
  world.host('eu/n2').goDown();
  await world.run('10m');
  world.drover.start();
  await world.settle();
  expect(world.hosts(rebooted)).toEqual([]);
});

test.each([
  ['drover.dev/ignore', 'true'],
  ['pool', 'other'],
])('a draining node that is labelled %s=%s leaves its place to another', async (key, value) => {
  const world = fleetOf({ eu: { nodes: { a: { pool: 'x' }, b: { pool: 'x' } } } });
  world.host('eu/a').workloads.add('db', { protectedBy: 'budget db' });
  world.apply(atOnce(1, { nodes: where({ pool: 'x' }) }));
  await world.run('1m');
  world.host('eu/a').label(key, value);
  await world.settle();
  expect(world.hosts(rebooted)).toEqual(['eu/b']);
  expect(world.hosts(cordoned)).toEqual([]);
  expect(world.status(KERNEL).phase).toBe('Complete');
});
