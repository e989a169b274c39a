import { expect, test } from '@jest/globals';
import { IGNORE_LABEL } from '#model';
import {
  consistently,
  eventually,
  expectJournalled,
  expectSafeHistory,
  reboot,
  useStack,
} from '../support/index.js';

const stack = useStack({ clusters: ['eu'], reuseServer: true });
const KEY = 'Reboot/kernel';

test('ten nodes that become eligible together take two places, under a lagging watch and across a kill -9', async () => {
  const { eu } = stack.clusters;
  await eu.nodes.addMany(10);
  const proxy = await eu.proxy();
  const drover = await stack.serve();
  await drover.addCluster(proxy, { maxUnavailable: 10 });
  proxy.lagWatches(400);
  await drover.apply(reboot('kernel', { rollout: { maxNodes: 2 } }));
  await eventually(() => eu.reboots.filter(Boolean).length >= 3);
  await drover.restart();

  await drover.until(KEY, 'Complete');
  expect(await eu.history.mostAtOnce(({ state }) => state?.active)).toBe(2);
  expect(await eu.history.mostAtOnce(({ node }) => node.unschedulable)).toBe(2);
  expect(eu.reboots).toEqual(Array(10).fill(1));
  await expectSafeHistory(eu);
  await expectJournalled(drover, eu);
});

test('a node that someone else has cordoned uses up the budget, and keeps that cordon', async () => {
  const { eu } = stack.clusters;
  await eu.nodes.add('healthy');
  await eu.nodes.add('in-repair', { unschedulable: true });
  const drover = await stack.serve();
  await drover.addCluster(eu, { maxUnavailable: 1 });
  await drover.apply(reboot('kernel'));

  // It is unavailable already, so it needs no new room.
  const { reason } = await drover.until(KEY, ({ phase, nodes }) => phase === 'Waiting' && nodes.done === 1);
  expect(reason).toMatch(/maxUnavailable.*in-repair/);
  await consistently(() => expect(eu.reboots).toEqual([0, 1]), 1000);
  expect(await eu.cordoned()).toEqual(['in-repair']);

  await eu.patchNode('in-repair', { spec: { unschedulable: false } });
  await drover.until(KEY, 'Complete');
  expect(eu.reboots).toEqual([1, 1]);
  await expectSafeHistory(eu);
});

test('a node that is ignored or deleted before its host is touched gives its place to another', async () => {
  const { eu } = stack.clusters;
  const hosts = await eu.nodes.addMany(3, { behaviour: { podShutdown: Infinity } });
  for (const { name } of hosts) await eu.addWorkload(`on-${name}`, name);
  const drover = await stack.serve();
  await drover.addCluster(eu, { maxUnavailable: 1 });
  await drover.apply(reboot('kernel'));
  const nextDraining = (...earlier: string[]) =>
    eventually(async () => {
      const [name = ''] = (await eu.cordoned()).filter((each) => !earlier.includes(each));
      return eu.nodes.host(name);
    });

  const ignored = await nextDraining();
  await eu.patchNode(ignored.name, { metadata: { labels: { [IGNORE_LABEL]: 'true' } } });
  const deleted = await nextDraining(ignored.name);
  await eu.nodes.remove(deleted.name);
  const last = (await nextDraining(ignored.name, deleted.name)).behave({ podShutdown: 0 });

  const { nodes } = await drover.until(KEY, ({ endedAt }) => endedAt !== undefined);
  expect(nodes).toMatchObject({ done: 1, excused: 2, degraded: 0 });
  expect([ignored, deleted, last].map(({ reboots }) => reboots)).toEqual([0, 0, 1]);
  expect(await eu.cordoned()).toEqual([]);
  expect(await drover.journal()).toContainEqual(
    expect.objectContaining({ node: deleted.name, to: 'Excused' }),
  );
});

test('a node that is replaced under its name after its reboot was issued is lost, and halts the rollout', async () => {
  const { eu } = stack.clusters;
  await eu.nodes.addMany(3, { behaviour: { reboot: 'never-returns' } });
  const drover = await stack.serve();
  await drover.addCluster(eu, { maxUnavailable: 1 });
  await drover.apply(reboot('kernel'));
  const { name } = await eventually(() => eu.nodes.host(eu.nodes.hosts.find(({ up }) => !up)?.name ?? ''));
  // Creation times are in whole seconds, and a node from the commit's own second counts as older than it.
  const { startedAt } = await drover.rollout(KEY);
  await eventually(() => Date.now() > startedAt + 1000);
  await eu.nodes.remove(name);
  await eu.nodes.add(name);

  const { problems } = await drover.until(KEY, 'Halted');
  expect(problems).toMatchObject([{ node: name, reason: 'NodeLost' }]);
  expect(await drover.journal()).toContainEqual(expect.objectContaining({ node: name, reason: 'NodeLost' }));
  await consistently(() => expect(eu.reboots).toEqual([0, 0, 0]), 1000);

  for (const host of eu.nodes.hosts) host.behave({ reboot: undefined });
  await drover.verb(KEY, 'resume');
  await drover.until(KEY, ({ endedAt }) => endedAt !== undefined);
  expect(eu.reboots).toEqual([1, 1, 0]);
});

test('a node that never returns is degraded at its deadline, with no event and across a restart', async () => {
  const { eu } = stack.clusters;
  const hosts = await eu.nodes.addMany(3, { behaviour: { reboot: 'never-returns', staysReady: true } });
  const drover = await stack.serve();
  await drover.addCluster(eu, { maxUnavailable: 3 });
  await drover.apply(reboot('kernel', { rollout: { timeouts: { reboot: '8s' } } }));
  const dead = await eventually(() => eu.nodes.host(hosts.find(({ up }) => !up)?.name ?? ''));
  const deadline = (await eu.state(dead.name))?.active?.deadline;
  await drover.restart();

  const { problems } = await drover.until(KEY, 'Halted');
  expect(problems).toMatchObject([{ cluster: 'eu', node: dead.name, reason: 'RebootTimeout' }]);
  expect((await eu.state(dead.name))?.records[KEY]?.failure?.at).toBeGreaterThanOrEqual(deadline ?? Infinity);
  expect((await drover.explain('eu', dead.name)).summary).toContain('RebootTimeout');
  expect(await eu.cordoned()).toEqual([dead.name]);

  // Coming back late makes the node Done, but only a person lifts the halt.
  for (const host of hosts) host.behave({ reboot: undefined });
  await dead.powerOn();
  await drover.until(KEY, ({ phase, nodes }) => phase === 'Halted' && nodes.done === 1);
  await consistently(() => expect(eu.reboots.filter(Boolean)).toHaveLength(1), 1000);
  await drover.verb(KEY, 'resume');
  await drover.until(KEY, 'Complete');
  expect(eu.reboots).toEqual([1, 1, 1]);
  await expectJournalled(drover, eu);
});

test('a failure late in a rollout halts it too, and a corrected commit goes to the failed node first', async () => {
  const { eu } = stack.clusters;
  await eu.nodes.addMany(10);
  const started: string[] = [];
  const real = eu.nodes.actions.get('reboot');
  if (!real) throw new Error('The sandbox has no reboot action.');
  eu.nodes.actions.set('reboot', (request, host, pod) =>
    started.push(host.name) === 9
      ? { verdict: { ok: false, message: 'disk full' } }
      : real(request, host, pod),
  );
  const drover = await stack.serve();
  await drover.addCluster(eu, { maxUnavailable: 2 });
  await drover.apply(reboot('kernel', { reason: 'first' }));

  const { nodes } = await drover.until(KEY, 'Halted');
  expect(nodes).toMatchObject({ done: 8, degraded: 1, pending: 1 });
  await consistently(() => expect(started).toHaveLength(9), 1000);
  await drover.apply(reboot('kernel', { reason: 'corrected' }));
  await eventually(() => started.length > 9);
  expect(started[9]).toBe(started[8]);
  eu.nodes.actions.set('reboot', real);
});
