import { expect, jest, test } from '@jest/globals';
import { MemoryClusterClient } from '../world/cluster-client.js';
import { cordoned, fleetOf, manifest, phaseOf, rebooted } from './stage.js';

const KERNEL = 'Reboot/kernel';

function oneNode(spec = {}) {
  const world = fleetOf({ eu: { nodes: 1 } });
  world.apply(manifest(KERNEL, spec));
  const host = world.host('eu/n1');
  return {
    world,
    host,
    standing: () => world.standing('eu/n1', KERNEL),
    reach: (phase: string) => world.runUntil(() => phaseOf(host) === phase),
  };
}

test('a node that never returns is degraded at its deadline, with no event and across a restart', async () => {
  const { world, host, standing, reach } = oneNode();
  host.fault = 'never-returns';
  await reach('Rebooting');
  await world.run('5m');
  world.drover.start();
  await world.run('299s');
  expect(standing()?.phase).toBe('Rebooting');
  await world.run('2s');
  expect(world.status(KERNEL)).toMatchObject({
    phase: 'Halted',
    problems: [{ cluster: 'eu', node: 'n1', reason: 'RebootTimeout' }],
  });
  expect(cordoned(host)).toBe(true);
});

test.each(['halted', 'aborted'])(
  'one that comes back late is Done and released, while its rollout is %s',
  async (state) => {
    const { world, host, standing } = oneNode();
    host.bootTime = 3_600_000;
    await world.run('30m');
    if (state === 'aborted') world.steer('abort', KERNEL);
    await world.settle();
    expect(standing()?.phase).toBe('Done');
    expect([host.reboots, cordoned(host)]).toEqual([1, false]);
    expect(world.status(KERNEL).phase.toLowerCase()).toBe(state);
  },
);

test('fresh evidence of success beats a deadline that passed while Drover was away', async () => {
  const { world, host } = oneNode();
  await world.runUntil(() => host.reboots);
  world.drover.stop();
  await world.run('2h');
  world.drover.start();
  await world.settle();
  expect(world.transcript().join()).not.toContain('Degraded');
  expect(world.status(KERNEL).phase).toBe('Complete');
});

test('no node is blamed from a stale view', async () => {
  const { world, host } = oneNode();
  await world.run('10s');
  world.network.lag = () => 3_600_000;
  await world.run('15m');
  expect([host.reboots, cordoned(host)]).toEqual([1, false]);
  expect(world.status(KERNEL).phase).toBe('Complete');
});

// A patch cannot test a pod, so here only the fresh read stands between a late watch and the blame.
test('a task that ended behind a lagging watch has not timed out', async () => {
  const { world, reach } = oneNode({ onlyIfExists: '/absent' });
  await reach('Working');
  world.network.lag = () => 2 * 3_600_000;
  await world.settle();
  expect(world.transcript().join()).not.toContain('Degraded');
  expect(world.status(KERNEL).phase).toBe('Complete');
});

test('a reboot whose pod disappears succeeds, with no second reboot', async () => {
  const { world, host } = oneNode();
  await world.run('10s');
  for (const pod of world.api('eu').pods.keys()) world.api('eu').deletePod(pod);
  world.drover.start();
  await world.settle();
  expect([host.reboots, world.status(KERNEL).phase]).toEqual([1, 'Complete']);
});

test('exit code 0 with the same boot ID is not success', async () => {
  const { world, host, standing } = oneNode();
  host.fault = 'ignores-reboot';
  await world.settle();
  expect(standing()).toMatchObject({
    reason: 'RebootTimeout',
    message: expect.stringContaining('boot ID is unchanged'),
  });
});

test.each([
  ['image-missing', {}, 'ImagePullFailed', false],
  ['probe-fails', {}, 'HostUnsupported', false],
  ['task-fails', {}, 'TaskFailed', true],
  ['task-hangs', { onlyIfExists: '/x' }, 'TaskTimeout', false],
] as const)('a host with the fault %s %j is degraded with %s', async (fault, spec, reason, touched) => {
  const { world, host } = oneNode(spec);
  host.fault = fault;
  await world.settle();
  expect(world.status(KERNEL)).toMatchObject({ phase: 'Halted', problems: [{ reason }] });
  expect(cordoned(host)).toBe(touched);
  expect(world.api('eu').pods.size).toBe(0);
});

test('a task pod that the API server refuses after all degrades the node with the cause', async () => {
  const { world, standing, reach } = oneNode();
  await reach('Rebooting');
  world.api('eu').refusesPods = 'violates PodSecurity';
  await world.settle();
  expect(standing()).toMatchObject({
    phase: 'Degraded',
    message: expect.stringContaining('violates PodSecurity'),
  });
});

test('a node that stops being Ready while it settles is degraded', async () => {
  const { world, host, standing, reach } = oneNode();
  await reach('Verifying');
  await world.run('30s');
  host.goDown();
  await world.settle();
  expect(standing()?.reason).toBe('NotReadyAfterChange');
});

test('a reboot waits until evicted pods are gone, and leaves DaemonSet and mirror pods', async () => {
  const { world, host } = oneNode();
  host.workloads.add('web', { grace: 60_000 });
  host.workloads.add('agent', { controller: { kind: 'DaemonSet', uid: 'agent' } });
  host.workloads.add('etcd', { mirror: true });
  await world.run('59s');
  expect(world.explain('eu/n1')).toContain('default/web (shutting down)');
  await world.settle();
  expect([host.reboots, ...host.workloads.list().map(({ name }) => name)]).toEqual([1, 'agent', 'etcd']);
});

test('a drain that times out names the pod, reboots nothing and lifts the cordon', async () => {
  const { world, host, standing } = oneNode({ rollout: { timeouts: { drain: '2m' } } });
  host.workloads.add('db', { protectedBy: 'budget db' });
  await world.settle();
  expect(standing()).toMatchObject({
    reason: 'DrainTimeout',
    message: expect.stringContaining('default/db (budget db)'),
  });
  expect([host.reboots, cordoned(host)]).toEqual([0, false]);
});

test('onlyIfExists reboots the hosts that have the path, once, and cordons no other', async () => {
  const world = fleetOf({ eu: { nodes: 2 } });
  world.host('eu/n2').files.set('/reboot-required', '');
  world.apply(manifest(KERNEL, { onlyIfExists: '/reboot-required' }));
  await world.settle();
  expect(world.transcript('eu/n1')).toEqual(['0s eu/n1 #1 Pending > Working', '3s eu/n1 #1 Working > Done']);
  expect([world.host('eu/n2').reboots, world.status(KERNEL).phase]).toEqual([1, 'Complete']);
});

test('a node created after the commit needs no reboot', async () => {
  const { world } = oneNode();
  await world.run('10s');
  world.join('eu/young');
  await world.settle();
  expect(world.hosts(rebooted)).toEqual(['eu/n1']);
  expect(world.status(KERNEL).nodes.done).toBe(2);
});

test('a node deleted while it drains is excused, and frees its place', async () => {
  const world = fleetOf({ eu: { nodes: 2 } });
  world.host('eu/n1').workloads.add('db', { protectedBy: 'budget db' });
  world.apply(manifest(KERNEL));
  await world.run('1m');
  world.host('eu/n1').delete();
  await world.settle();
  expect(world.status(KERNEL)).toMatchObject({
    phase: 'Partial',
    nodes: { done: 1 },
    problems: [{ node: 'n1', reason: 'NodeDeleted' }],
  });
});

test('a node that is found to be gone is not asked for again while the nodes are being listed', async () => {
  const { world, host, standing } = oneNode({ onlyIfExists: '/absent' });
  world.network.latency = () => 100;
  await world.runUntil(() => standing()?.phase === 'Done');
  // The next owner finds an ended pod, and reads its node before it deletes it.
  world.drover.stop();
  expect(world.api('eu').pods.size).toBe(1);
  const reads = jest.spyOn(MemoryClusterClient.prototype, 'node');
  world.drover.start();
  await world.runUntil(() => reads.mock.calls.length > 0);
  world.network.lag = () => 60_000;
  host.delete();
  // The answer to that read is on time, and the list that follows it is slow.
  const latencies = [100, 30_000];
  world.network.latency = () => latencies.shift() ?? 100;

  await world.run('29s');
  expect([standing()?.phase, reads.mock.calls.length]).toEqual(['Done', 1]);
  await world.settle();
  expect(standing()).toBeUndefined();
  reads.mockRestore();
});

test.each([true, false])(
  'a node replaced after its reboot was issued is lost and halts (Drover running: %s)',
  async (running) => {
    const { world } = oneNode();
    await world.run('10s');
    if (!running) world.drover.stop();
    world.join('eu/n1');
    if (!running) world.drover.start();
    await world.settle();
    expect(world.status(KERNEL)).toMatchObject({
      phase: 'Halted',
      problems: [{ node: 'n1', reason: 'NodeLost' }],
    });
    expect(world.transcript()).toContain('10s eu/n1 #1 Rebooting > Degraded NodeLost');
    world.steer('resume', KERNEL);
    await world.settle();
    expect(world.status(KERNEL)).toMatchObject({ phase: 'Complete', nodes: { total: 1, done: 1 } });
  },
);

test('Drover may die at any step, and the node is still rebooted once and released', async () => {
  for (let [steps, finished] = [0, false]; !finished; steps++) {
    const { world, host } = oneNode();
    host.workloads.add('web');
    let left = steps;
    await world.runUntil(() => left-- === 0 || world.clock.idle);
    finished = world.clock.idle;
    world.drover.stop();
    await world.run('15s');
    world.drover.start();
    await world.settle();
    expect([
      steps,
      host.reboots,
      cordoned(host),
      world.status(KERNEL).phase,
      world.api('eu').pods.size,
    ]).toEqual([steps, 1, false, 'Complete', 0]);
    expect(world.transcript('eu/n1')).toHaveLength(6);
  }
});
