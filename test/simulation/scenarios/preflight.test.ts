import { describe, expect, test } from '@jest/globals';
import { kinds } from '#kinds';
import type { Node } from '#model';
import { PASS } from '../world/webhook-client.js';
import { World } from '../world/world.js';
import { KEY as BASE, packageSet, REBOOT, tasks } from './package-stage.js';
import { cordoned, fleetOf, manifest, phaseOf, rebooted } from './stage.js';

const KERNEL = 'Reboot/kernel';
const REPAIR = 'Remediation/kernel';

function twoNodes() {
  const world = fleetOf({ eu: { nodes: 2, maxUnavailable: 1 } });
  const host = world.host('eu/n1');
  const pods = [host, world.host('eu/n2')].map(({ workloads }) => workloads.add('web'));
  const everCordoned = () =>
    world
      .api('eu')
      .history.some((event) => event.type === 'node' && event.node.name === 'n1' && event.node.unschedulable);
  return { world, host, pods, everCordoned };
}

describe('a Node that shows it cannot take the work', () => {
  test.each<[string, Partial<Node>, string]>([
    ['runs Windows', { info: { operatingSystem: 'windows' } }, 'does not run Linux'],
    ['is labelled as Windows', { labels: { 'kubernetes.io/os': 'windows' } }, 'does not run Linux'],
    ['is on Fargate', { labels: { 'eks.amazonaws.com/compute-type': 'fargate' } }, 'virtual node'],
    ['is a virtual kubelet', { labels: { type: 'virtual-kubelet' } }, 'virtual node'],
    ['reports no boot ID', { bootId: '' }, 'no boot ID'],
  ])('because it %s is excused on purpose, undisturbed', async (_what, fields, words) => {
    const { world, host, pods, everCordoned } = twoNodes();
    host.edit(() => fields);
    world.apply(manifest(KERNEL) + packageSet({ driver: REBOOT }));
    await world.settle();
    for (const key of [KERNEL, BASE]) {
      expect(world.status(key)).toMatchObject({
        phase: 'Complete',
        problems: [
          {
            node: 'n1',
            phase: 'Excused',
            reason: 'NodeUnsupported',
            message: expect.stringContaining(words),
          },
        ],
      });
    }
    expect([everCordoned(), pods[0]?.deleting, world.hosts(rebooted)]).toEqual([false, false, ['eu/n2']]);
  });

  test('because it is smaller than a later package asks is excused too', async () => {
    const { world, host, everCordoned } = twoNodes();
    host.edit(() => ({ allocatable: { cpu: '1930m', memory: '8Gi' } }));
    const resources = { cpuRequest: 2, cpuLimit: 2, memoryRequest: '1Gi', memoryLimit: '1Gi' };
    world.apply(packageSet({ driver: REBOOT, tools: { resources, dependsOn: { driver: '1.0.0' } } }));
    await world.settle();
    expect(world.standing('eu/n1', BASE)?.message).toBe(
      'The task requests 2 of cpu, and the whole node has 1930m.',
    );
    expect(everCordoned()).toBe(false);
  });

  test('still gets labels, but no taint that only the work could lift', async () => {
    const { world } = twoNodes();
    const gating = { runtimeRequired: true, autoTaintNewNodes: true };
    world.apply(
      packageSet({ driver: {} }, gating) + manifest('NodePatch/tier', { labels: { tier: 'gold' } }),
    );
    await world.settle();
    const joined = world.join('eu/windows', { labels: { 'kubernetes.io/os': 'windows' } });
    await world.settle();
    expect([joined.node.taints, joined.node.labels.tier]).toEqual([[], 'gold']);
  });
});

describe('an API server that refuses task pods', () => {
  test('makes the cluster wait with that reason, blames no node, and holds up no label', async () => {
    const { world, pods } = twoNodes();
    world.api('eu').refusesPods = 'violates PodSecurity';
    world.apply(manifest('NodePatch/tier', { labels: { tier: 'gold' } }) + manifest(KERNEL));
    await world.run('1h');
    expect(world.status(KERNEL)).toMatchObject({
      phase: 'Waiting',
      reason: expect.stringMatching(/^Cluster eu: Task pods cannot be created: violates PodSecurity\./),
      problems: [],
    });
    expect([
      world.status('NodePatch/tier').phase,
      tasks(world),
      pods.map(({ deleting }) => deleting),
    ]).toEqual(['Complete', [], [false, false]]);
    delete world.api('eu').refusesPods;
    await world.settle();
    expect(world.status(KERNEL).phase).toBe('Complete');
  });

  test.each([
    ['by itself', {}],
    ['with a hook that has yet to answer', { hooks: { beforeDrain: { target: 'ci' } } }],
  ])('holds back a repair that begins with a cordon, %s', async (_how, rollout) => {
    const { world, host, everCordoned } = twoNodes();
    const conditions = [{ type: 'KernelDeadlock', status: 'True', for: '5m' }];
    world.network.latency = () => 100;
    world.drover.webhooks.hook = () => ({ verdict: 'unknown', message: 'not yet' });
    world.apply(manifest(REPAIR, { conditions, maxUnhealthy: 1, steps: [{ reboot: true }], rollout }));
    await world.settle();
    world.api('eu').refusesPods = 'violates PodSecurity';
    host.report('KernelDeadlock', 'True');
    await world.run('6m');
    expect([everCordoned(), world.writes]).toEqual([false, 0]);
    expect(world.explain('eu/n1')).toContain('violates PodSecurity');

    delete world.api('eu').refusesPods;
    world.drover.webhooks.hook = () => PASS;
    await world.run('1m');
    expect(host.reboots).toBe(1);
  });

  test('from the middle of a drain has the node released', async () => {
    const { world, host } = twoNodes();
    host.workloads.add('db', { protectedBy: 'a budget' });
    world.apply(manifest(KERNEL));
    await world.run('5m');
    expect(phaseOf(host)).toBe('Draining');
    world.api('eu').refusesPods = 'violates PodSecurity';
    await world.run('1m');
    expect([world.status(KERNEL).phase, world.hosts(cordoned), world.hosts(rebooted)]).toEqual([
      'Waiting',
      [],
      [],
    ]);
  });
});

describe('an API server that refuses the pods that only some nodes need', () => {
  /** Every node but `name` has the driver already, so only that one needs its image. */
  async function withLateNode(name: string) {
    const world = fleetOf({ eu: { nodes: 3, maxUnavailable: 4 } });
    const only = { nodes: { matchLabels: { late: 'no' } } };
    const all = ['n1', 'n2', 'n3'];
    for (const each of all.filter((node) => node !== name))
      world.host(`eu/${each}`).edit(({ labels }) => ({ labels: { ...labels, late: 'no' } }));
    world.apply(packageSet({ driver: {} }, only));
    await world.settle();
    const api = world.api('eu');
    api.refusesOnly = ({ extras }) => JSON.stringify(extras ?? {}).includes('registry.test/driver');
    const rollOut = () =>
      world.apply(packageSet({ driver: {}, tools: REBOOT }, { rollout: { maxNodes: 3 } }));
    return { world, api, rollOut, others: all.filter((node) => node !== name).map((node) => `eu/${node}`) };
  }

  test.each(['n1', 'n3'])('holds %s, which needs them, and no other node', async (name) => {
    const { world, api, rollOut, others } = await withLateNode(name);
    api.refusesPods = 'the image is not allowed';
    rollOut();
    await world.run('1h');
    expect([world.status(BASE), world.hosts(rebooted), world.hosts(cordoned)]).toMatchObject([
      {
        phase: 'Waiting',
        reason: expect.stringMatching(/^Cluster eu: .*the image is not allowed/),
        problems: [],
      },
      others,
      [],
    ]);
    delete api.refusesPods;
    await world.settle();
    expect(world.status(BASE).phase).toBe('Complete');
  });

  test.each(['n1', 'n3'])('from the middle of the drains releases %s, and no other node', async (name) => {
    const { world, api, rollOut, others } = await withLateNode(name);
    for (const node of ['n1', 'n2', 'n3'])
      world.host(`eu/${node}`).workloads.add('db', { protectedBy: 'a budget' });
    rollOut();
    await world.run('5m');
    expect(world.hosts(cordoned)).toHaveLength(3);
    const before = api.dryRuns;
    await world.run('1m');
    // Two sets of pods, each every 30 seconds.
    expect(api.dryRuns - before).toBeLessThanOrEqual(4);
    api.refusesPods = 'the image is not allowed';
    await world.run('1m');
    expect(world.hosts(cordoned)).toEqual(others);
  });
});

test('a dry run that gets no answer admits no more nodes, and calls off no drain', async () => {
  const { world, host } = twoNodes();
  const pod = host.workloads.add('db', { protectedBy: 'a budget' });
  world.apply(manifest(KERNEL));
  await world.run('5m');
  world.api('eu').failsDryRuns = 'the webhook timed out';
  await world.run('5m');
  expect(phaseOf(host)).toBe('Draining');
  delete pod.protectedBy;
  await world.run('10m');
  expect([world.status(KERNEL).reason, world.hosts(rebooted)]).toEqual([
    'Cluster eu: It is not known whether the API server admits task pods: the webhook timed out.',
    ['eu/n1'],
  ]);
});

test('a node whose pods cannot be worked out stops no other while a dry run fails', async () => {
  const reboot = kinds.get('Reboot');
  const work = reboot?.work;
  if (!work) throw new Error('There is no Reboot.');
  const nextStep: typeof work.nextStep = (context) => {
    if (context.node.labels.odd) throw new RangeError('Invalid time value');
    return work.nextStep(context);
  };
  const faulty = new Map([...kinds, ['Reboot', { ...reboot, work: { ...work, nextStep } }]]);
  const world = new World({ eu: { nodes: 2, maxUnavailable: 2 } }, faulty);
  const host = world.host('eu/n1');
  host.workloads.add('db', { protectedBy: 'a budget' });
  world.apply(manifest(KERNEL));
  await world.run('5m');
  world.api('eu').failsDryRuns = 'the webhook timed out';
  await world.run('1m');
  host.edit(({ labels }) => ({ labels: { ...labels, odd: 'yes' } }));
  world.apply(manifest('NodePatch/tier', { labels: { tier: 'gold' }, priority: 1 }));
  await world.run('5m');
  expect(world.standing('eu/n1', KERNEL)?.reason).toBe('DecisionFailed');
  expect(world.host('eu/n2').node.labels.tier).toBe('gold');
});

describe('the probe', () => {
  test.each(['probe-fails', 'image-missing'] as const)(
    'finds %s before any pod is evicted',
    async (fault) => {
      const { world, host, pods, everCordoned } = twoNodes();
      host.fault = fault;
      world.apply(manifest(KERNEL));
      await world.settle();
      expect([world.status(KERNEL).phase, everCordoned(), pods[0]?.deleting]).toEqual([
        'Halted',
        false,
        false,
      ]);
    },
  );

  test('does not let a node past maxUnavailable when another goes down meanwhile', async () => {
    const { world, host, everCordoned } = twoNodes();
    world.apply(manifest(KERNEL));
    await world.runUntil(() => phaseOf(host) === 'Working');
    world.host('eu/n2').goDown();
    await world.run('10m');
    expect([world.status(KERNEL).phase, everCordoned()]).toEqual(['Waiting', false]);
    world.host('eu/n2').comeUp();
    await world.settle();
    expect(tasks(world)).toEqual(['probe', 'reboot', 'probe', 'reboot']);
  });

  test('is repeated for a node that has waited hours since', async () => {
    const { world, host } = twoNodes();
    world.apply(manifest(KERNEL));
    await world.runUntil(() => phaseOf(host) === 'Working');
    world.host('eu/n2').goDown();
    await world.run('2h');
    world.host('eu/n2').comeUp();
    await world.settle();
    expect(tasks(world)).toEqual(['probe', 'probe', 'reboot', 'probe', 'reboot']);
  });
});
