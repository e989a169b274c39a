import { expect, test } from '@jest/globals';
import { Autoscaler } from '../world/autoscaler.js';
import type { Host } from '../world/host.js';
import { PASS } from '../world/webhook-client.js';
import type { ClusterOptions, World } from '../world/world.js';
import { A, booted, pool, staged } from './image-stage.js';
import { closedWindow, cordoned, fleetOf, manifest, phaseOf, rebooted, where } from './stage.js';
import { ScopedView } from '../../../libs/core/src/index.js';

const KEY = 'Remediation/kernel';
const SCRIPT = { script: 'echo mend', timeout: '5m' };
const REBOOT = { reboot: true, timeout: '15m' };
const WEBHOOK = { webhook: { target: 'bmc' }, timeout: '20m' };
const DOWN = [{ type: 'Ready', status: 'Unknown', for: '5m' }];

const remediation = (spec = {}) =>
  manifest(KEY, {
    conditions: [{ type: 'KernelDeadlock', status: 'True', for: '5m' }],
    steps: [SCRIPT, REBOOT],
    ...spec,
  });

async function guarded(
  spec = {},
  clusters: Record<string, ClusterOptions> = { eu: { nodes: 10, maxUnavailable: 3 } },
) {
  const world = fleetOf(clusters);
  world.apply(remediation(spec));
  await world.settle();
  return world;
}

const sicken = (world: World, ...paths: string[]) =>
  paths.forEach((path) => world.host(path).report('KernelDeadlock', 'True'));
const cure = (host: Host) => host.report('KernelDeadlock', 'False');
const touched = (world: World) => world.hosts((host) => host.changes.length > 0 || cordoned(host));
const hasDisplaced = (world: World) => world.transcript().some((line) => line.endsWith('Displaced'));

async function cureAfter(world: World, host: Host, changes: number) {
  await world.runUntil(() => host.changes.length === changes);
  cure(host);
  await world.run('5m');
}

test('healthy nodes are not written to, and a condition that passes in time is not acted on', async () => {
  const world = await guarded();
  sicken(world, 'eu/n1');
  await world.run('4m');
  cure(world.host('eu/n1'));
  await world.settle();
  expect([world.status(KEY).phase, world.status(KEY).nodes.done, world.writes]).toEqual(['Complete', 10, 0]);
});

test('it stops at the first step that helps, outside windows but not in a freeze', async () => {
  const world = await guarded();
  const host = world.host('eu/n1');
  const [from, until] = [0, 3_600_000].map((offset) =>
    new Date(world.clock.now() + offset).toISOString().slice(0, 16),
  );
  world.setCluster('eu', {
    windows: [closedWindow(world)],
    freezes: [{ from: from ?? '', until: until ?? '' }],
  });
  sicken(world, 'eu/n1');
  await world.run('50m');
  expect(touched(world)).toEqual([]);
  await world.run('12m');
  expect([host.changes, cordoned(host)]).toEqual([['script-run'], true]);
  cure(host);
  await world.settle();
  expect([host.changes, cordoned(host), world.standing('eu/n1', KEY)?.phase]).toEqual([
    ['script-run'],
    false,
    'Done',
  ]);
});

test('a node that relapses is escalated and then left cordoned, and never rebooted in a loop', async () => {
  const world = await guarded();
  const host = world.host('eu/n1');
  for (const changes of [1, 2]) {
    sicken(world, 'eu/n1');
    await cureAfter(world, host, changes);
    expect(cordoned(host)).toBe(false);
  }
  sicken(world, 'eu/n1');
  await world.settle();
  expect([host.changes, cordoned(host)]).toEqual([['script-run', 'reboot'], true]);
  expect(world.standing('eu/n1', KEY)).toMatchObject({ phase: 'Degraded', reason: 'RemediationFailed' });
  expect(world.alerts()).toEqual(['NodeDegraded eu/n1']);

  // One node that cannot be mended stops the repair of no other.
  sicken(world, 'eu/n2');
  await cureAfter(world, world.host('eu/n2'), 1);
  cure(host);
  world.steer('retry', KEY);
  await world.settle();
  expect([host.changes.length, world.hosts(cordoned)]).toEqual([2, []]);
});

test('after the cooldown it begins again at the first step', async () => {
  const world = await guarded();
  const host = world.host('eu/n1');
  for (const changes of [1, 2]) {
    sicken(world, 'eu/n1');
    await cureAfter(world, host, changes);
    await world.run('1h');
  }
  expect(host.changes).toEqual(['script-run', 'script-run']);
});

test('a step that fails leads to the next, and the journal has each', async () => {
  const world = await guarded();
  const host = world.host('eu/n1');
  host.actions['script-run'] = () => ({ ok: false, message: 'No such unit.' });
  sicken(world, 'eu/n1');
  await cureAfter(world, host, 1);
  expect([host.changes, cordoned(host)]).toEqual([['reboot'], false]);
  expect(
    world
      .transcript('eu/n1')
      .join()
      .match(/Step\w+/g),
  ).toEqual(['StepStarted', 'StepFailed', 'StepStarted']);
});

test('a node with no kubelet gets only the steps that need none, and its stuck pods do not stop them', async () => {
  const world = await guarded({ conditions: DOWN, steps: [SCRIPT, REBOOT, WEBHOOK] });
  const host = world.host('eu/n1');
  host.workloads.add('app');
  world.drover.webhooks.act = () => (host.reboot(), PASS);
  host.goDown();
  await world.run('8m');
  expect([world.api('eu').launches, cordoned(host), world.standing('eu/n1', KEY)?.phase]).toEqual([
    [],
    false,
    'Done',
  ]);
});

test('a disruption budget stops a reboot', async () => {
  const world = await guarded({ steps: [REBOOT] });
  world.host('eu/n1').workloads.add('db', { protectedBy: 'its budget' });
  sicken(world, 'eu/n1');
  await world.settle();
  expect([world.hosts(rebooted), world.standing('eu/n1', KEY)?.reason]).toEqual([[], 'DrainTimeout']);
});

test('a webhook that is down is asked again under one id, across a crash, until its time is up', async () => {
  const world = await guarded({ steps: [WEBHOOK, SCRIPT] });
  const ids: string[] = [];
  world.drover.webhooks.act = ({ id }) => (ids.push(id), { verdict: 'unknown', message: 'bmc answered 503' });
  sicken(world, 'eu/n1');
  await world.runUntil(() => ids.length === 3);
  world.drover.start();
  await cureAfter(world, world.host('eu/n1'), 1);
  expect([new Set(ids).size, ids.length > 10, world.hosts(cordoned)]).toEqual([1, true, []]);
});

test('in a storm nothing starts, an alert says why, and a dip in the count does not end that', async () => {
  const world = await guarded();
  sicken(world, 'eu/n1', 'eu/n2', 'eu/n3');
  await world.run('1h');
  expect([touched(world), world.alerts()]).toEqual([[], ['TooManyUnhealthy eu']]);
  expect(world.explain('eu/n1')).toContain('3 of 10 nodes');

  cure(world.host('eu/n3'));
  await world.run('4m');
  sicken(world, 'eu/n3');
  await world.run('4m');
  cure(world.host('eu/n3'));
  world.drover.start();
  await world.run('4m');
  expect(touched(world)).toEqual([]);
  await world.run('2m');
  expect(touched(world)).toEqual(['eu/n1']);
  expect(world.alerts()).not.toContain('TooManyUnhealthy eu');
});

test('a storm stops a repair between two steps', async () => {
  const world = await guarded();
  sicken(world, 'eu/n1');
  await world.runUntil(() => world.host('eu/n1').changes.length === 1);
  sicken(world, 'eu/n2', 'eu/n3');
  await world.settle();
  expect([world.hosts(rebooted), touched(world)]).toEqual([[], ['eu/n1']]);
});

test('a storm that is spread over the fleet stops every cluster', async () => {
  const world = await guarded(
    { maxUnhealthyInFleet: 2 },
    { a: { nodes: 10 }, b: { nodes: 10 }, c: { nodes: 10 } },
  );
  sicken(world, 'a/n1', 'b/n1', 'c/n1');
  await world.settle();
  expect([touched(world), world.alerts()]).toEqual([
    [],
    ['TooManyUnhealthy a', 'TooManyUnhealthy b', 'TooManyUnhealthy c'],
  ]);
});

test('a condition that a stale watch still shows is not acted on', async () => {
  const world = await guarded();
  sicken(world, 'eu/n1');
  await world.run('299s');
  world.network.lag = () => 30_000;
  cure(world.host('eu/n1'));
  await world.settle();
  expect(touched(world)).toEqual([]);
});

test.each([
  ['while it settles', {}, 1],
  ['during the soak', { settle: '0s', waves: [{ name: 'first', clusters: 'all', soak: '1h' }] }, 10],
])(
  'a rollout that makes a node unhealthy %s halts, and the node is not repaired',
  async (_when, rollout, done) => {
    const world = await guarded();
    world.apply(manifest('NodeTask/bad', { script: 'echo bad', rollout }));
    await world.runUntil(() => world.hosts(({ changes }) => changes.length > 0).length === done);
    await world.run('10s');
    sicken(world, 'eu/n1');
    await world.settle();
    expect(world.status('NodeTask/bad')).toMatchObject({
      phase: 'Halted',
      reason: expect.stringContaining('UnhealthyAfterChange'),
    });
    expect([world.host('eu/n1').changes.length, touched(world).length]).toEqual([1, done]);
    expect(world.standing('eu/n1', KEY)).toMatchObject({ phase: 'Excused', reason: 'BehindDegraded' });
  },
);

test('a symptom that passes after a change only delays it', async () => {
  const world = await guarded({
    conditions: DOWN.concat({ type: 'KernelDeadlock', status: 'True', for: '5m' }),
  });
  const host = world.host('eu/n1');
  world.apply(manifest('Reboot/all', { rollout: { maxNodes: 3 } }));
  await world.runUntil(() => phaseOf(host) === 'Verifying');
  sicken(world, 'eu/n1');
  await world.run('3m');
  expect(cordoned(host)).toBe(true);
  cure(host);
  await world.settle();
  expect([
    world.status('Reboot/all').phase,
    host.changes,
    world.transcript().join().includes('TooMany'),
  ]).toEqual(['Complete', ['reboot'], false]);
});

test('it leaves alone a node that is in maintenance, joining, or on its way out', async () => {
  const world = await guarded({ maxUnhealthy: 1 });
  world.drain('eu/n1');
  world.join('eu/late', { ready: false });
  world.host('eu/n2').taint({ key: 'karpenter.sh/disrupted', effect: 'NoSchedule' });
  await world.run('1s');
  sicken(world, 'eu/n1', 'eu/n2', 'eu/late');
  await world.run('10m');
  expect(['eu/n1', 'eu/n2', 'eu/late'].map((path) => world.standing(path, KEY)?.reason)).toEqual([
    'InMaintenance',
    'BeingRemoved',
    'NodeJoining',
  ]);
  expect([world.api('eu').launches, world.alerts()]).toEqual([[], ['LongMaintenance eu/n1']]);
});

test('it does not displace a change that it would then have to wait for, because that is half done', async () => {
  const world = await guarded({ maxUnhealthy: 1 }, { eu: { nodes: { n1: { os: 'a' }, other: {} } } });
  const host = world.host('eu/n1');
  // With no room under maxUnavailable, the image is staged but not booted.
  world.host('eu/other').cordon();
  world.apply(pool(A, { nodes: where({ os: 'a' }) }));
  await world.run('1h');
  sicken(world, 'eu/n1');
  await world.run('1h');
  expect([staged(host), world.standing('eu/n1', KEY)?.reason]).toEqual([A, 'BehindExcused']);

  world.host('eu/other').uncordon();
  await world.runUntil(() => booted(host) === A || hasDisplaced(world));
  expect(hasDisplaced(world)).toBe(false);
});

test('nor one that corrects a commit which has degraded the node', async () => {
  const world = await guarded({ maxUnhealthy: 1 }, { eu: { nodes: 1 } });
  const host = world.host('eu/n1');
  world.apply(manifest('NodeTask/tune', { script: 'false' }));
  await world.settle();
  sicken(world, 'eu/n1');
  await world.settle();
  expect(world.standing('eu/n1', KEY)?.reason).toBe('BehindDegraded');

  world.apply(manifest('NodeTask/tune', { script: 'touch /etc/tuned', disruption: 'drain' }));
  await world.runUntil(() => host.files.has('/etc/tuned') || hasDisplaced(world));
  expect(hasDisplaced(world)).toBe(false);
});

test('maintenance takes a node from a repair between two steps', async () => {
  const world = await guarded();
  sicken(world, 'eu/n1');
  await world.runUntil(() => phaseOf(world.host('eu/n1')) === 'Verifying');
  world.drain('eu/n1');
  await world.settle();
  expect([world.hosts(rebooted), world.standing('eu/n1', KEY)?.reason]).toEqual([[], 'InMaintenance']);
});

test('two of them take one node in turn, and the second leaves what the first has given up on', async () => {
  const world = await guarded();
  world.apply(
    manifest('Remediation/other', {
      conditions: [{ type: 'KernelDeadlock', status: 'True', for: '6m' }],
      steps: [REBOOT],
    }),
  );
  sicken(world, 'eu/n1');
  await world.settle();
  expect(world.host('eu/n1').changes).toEqual(['script-run', 'reboot']);
});

test('it shares maxUnavailable with planned work, and goes first', async () => {
  const world = await guarded({}, { eu: { nodes: 10, maxUnavailable: 1 } });
  sicken(world, 'eu/n9');
  await world.run('2s');
  world.apply(manifest('Reboot/all', { rollout: { maxNodes: 5 } }));
  await world.runUntil(() => world.host('eu/n9').changes.length > 0);
  expect([world.host('eu/n9').changes, world.hosts(cordoned)]).toEqual([['script-run'], ['eu/n9']]);
  expect(world.hosts(rebooted).length).toBeLessThan(9);
});

test('its last step replaces the node', async () => {
  const world = await guarded({ conditions: DOWN, steps: [REBOOT, { replace: { via: 'deleteNode' } }] });
  const autoscaler = new Autoscaler(world);
  world.host('eu/n1').goDown();
  await world.settle();
  expect([autoscaler.asked, world.hosts().length, world.drover.reports.get('eu')?.unavailable]).toEqual([
    ['n1'],
    10,
    0,
  ]);
  expect(world.report(KEY)['eu/n1']).toMatchObject({ outcome: 'Changed' });
});

test('a dry run only reports, and a pause stops repairs under every commit', async () => {
  const world = await guarded({ dryRun: true });
  sicken(world, 'eu/n1');
  await world.settle();
  expect([world.writes, world.status(KEY).counts]).toEqual([0, { healthy: 9, unhealthy: 1 }]);
  cure(world.host('eu/n1'));

  world.apply(remediation());
  await world.settle();
  world.apply(
    remediation({ cooldown: '2h', rollout: { waves: [{ name: 'first', clusters: 'all', approval: true }] } }),
  );
  world.steer('pause', KEY);
  sicken(world, 'eu/n1');
  await world.settle();
  expect(touched(world)).toEqual([]);
  world.steer('resume', KEY);
  await world.run('1m');
  expect(touched(world)).toEqual(['eu/n1']);
});

test('a node that is given back before it has booted is not taken for a sick one', async () => {
  const conditions = [...DOWN, { type: 'KernelDeadlock', status: 'True', for: '5m' }];
  const world = await guarded({ conditions, steps: [SCRIPT, { replace: { via: 'deleteNode' } }] });
  const [autoscaler, host] = [new Autoscaler(world), world.host('eu/n1')];
  sicken(world, 'eu/n1');
  await world.runUntil(() => phaseOf(host) === 'Verifying');
  world.drain('eu/n1');
  await world.run('1m');
  host.goDown();
  await world.run('10h');
  world.undrain('eu/n1');
  await world.run('1h');
  host.comeUp();
  await world.run('1m');
  cure(host);
  await world.settle();
  expect([autoscaler.asked, host.changes, cordoned(host)]).toEqual([[], ['script-run'], false]);
});

test('a node whose replacement may have been ordered is not uncordoned', async () => {
  const world = await guarded({ steps: [{ replace: { via: { webhook: { target: 'cloud' } } } }] });
  const host = world.host('eu/n1');
  world.drover.webhooks.act = () => ({ verdict: 'unknown', message: 'no answer' });
  sicken(world, 'eu/n1');
  await world.run('7m');
  cure(host);
  await world.settle();
  expect(cordoned(host)).toBe(true);
  host.delete();
  await world.settle();
  expect(world.drover.reports.get('eu')?.unavailable).toBe(1);
});

test('a replacement that falls sick too is not replaced in its turn', async () => {
  const world = await guarded({ steps: [{ replace: { via: 'deleteNode' } }] });
  const autoscaler = new Autoscaler(world);
  sicken(world, 'eu/n1');
  await world.run('30m');
  sicken(world, 'eu/new1');
  await world.settle();
  expect([autoscaler.asked, world.standing('eu/new1', KEY)?.reason]).toEqual([['n1'], 'RemediationFailed']);
});

test('an edit repeats no step on a node that was given up on, and retry does', async () => {
  const world = await guarded({ steps: [REBOOT] });
  sicken(world, 'eu/n1');
  await world.settle();
  world.apply(remediation({ steps: [REBOOT], maxUnhealthy: 3 }));
  await world.settle();
  expect([world.host('eu/n1').reboots, world.standing('eu/n1', KEY)?.reason]).toEqual([
    1,
    'RemediationFailed',
  ]);
  world.steer('retry', KEY);
  await world.settle();
  expect(world.host('eu/n1').reboots).toBe(2);
});

test('an edit does not end a storm, even if a cluster cannot be counted again', async () => {
  const world = await guarded({ maxUnhealthyInFleet: 2 }, { a: { nodes: 10 }, b: { nodes: 10 } });
  sicken(world, 'a/n1', 'b/n1', 'b/n2');
  await world.run('10m');
  world.setReachable('b', false);
  world.drover.start();
  world.apply(remediation({ maxUnhealthyInFleet: 2, cooldown: '2h' }));
  await world.run('1h');
  expect(touched(world)).toEqual([]);

  const { fleet } = new ScopedView(world.drover.fleet, [
    { role: 'viewer', clusters: { matchLabels: { 'drover.dev/name': 'a' } } },
  ]);
  expect(fleet.current(KEY).tooManyUnhealthy?.reason).not.toMatch(/\d/);
});

test('a rollout is not blamed for a symptom that a node had before its turn', async () => {
  const world = await guarded();
  world.apply(manifest('NodeTask/good', { script: 'true' }));
  await world.run('10s');
  sicken(world, 'eu/n2');
  await world.run('4h');
  expect([world.status('NodeTask/good').phase, world.host('eu/n2').reboots]).toEqual(['Complete', 1]);
});
