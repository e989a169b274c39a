import { expect, test } from '@jest/globals';
import { HANDOVER_ANNOTATION } from '#model';
import { PACKAGE_LOG } from '#sandbox';
import { change, eventually, expectSafeHistory, isNodeWrite, useStack } from '../support/index.js';

const stack = useStack({ clusters: ['eu'], reuseServer: true });
const taint = { key: 'readiness.k8s.io/cni', effect: 'NoSchedule' };
const rule = (enforcementMode: string) =>
  change('ReadinessRule', 'cni', {
    conditions: [{ type: 'CNI', requiredStatus: 'True', maxAge: '1h' }],
    taint,
    enforcementMode,
  });
const untilTaints = (count: number) =>
  eventually(async () => expect((await stack.clusters.eu.node('worker')).taints).toHaveLength(count));

async function behindProxy() {
  const proxy = await stack.clusters.eu.proxy();
  const drover = await stack.serve();
  await drover.addCluster(proxy);
  const stored = () => proxy.requests.filter((request) => isNodeWrite(request) && request.status === 200);
  return { proxy, drover, stored };
}

test('a change of condition costs one Node write, and a heartbeat none', async () => {
  const host = await stack.clusters.eu.nodes.add('worker');
  await host.setCondition('CNI', 'True');
  const { drover, stored } = await behindProxy();
  await drover.apply(rule('continuous'));
  await drover.until('ReadinessRule/cni', 'Complete');
  for (const status of ['True', 'False', 'False', 'True'] as const) {
    await host.setCondition('CNI', status);
    await untilTaints(status === 'True' ? 0 : 1);
  }
  await drover.until('ReadinessRule/cni', ({ counts }) => counts.satisfied === 1 && !counts.tainted);
  expect(stored()).toHaveLength(2);
});

test('a refused and then a lost write at the moment of completion leave the node complete for good', async () => {
  const { eu } = stack.clusters;
  const host = await eu.nodes.add('worker', { taints: [taint] });
  const { proxy, drover } = await behindProxy();
  await drover.apply(rule('bootstrap-only'));
  await drover.until('ReadinessRule/cni', 'Complete');

  const faults = [proxy.on(isNodeWrite, { status: 409 }, 1), proxy.on(isNodeWrite, 'lose-reply', 1)];
  await host.setCondition('CNI', 'True');
  await untilTaints(0);
  await host.setCondition('CNI', 'False');
  await drover.restart();
  await drover.until('ReadinessRule/cni', ({ counts }) => counts.bootstrapped === 1);

  // A second node shows that the new process has judged the cluster.
  await eu.nodes.add('witness');
  await eventually(async () => expect((await eu.node('witness')).taints).toHaveLength(1));
  expect(faults.map(({ hits }) => hits)).toEqual([1, 1]);
  expect([(await eu.node('worker')).taints, (await eu.state('worker'))?.seq]).toEqual([[], 2]);
  await expectSafeHistory(eu);
});

test('a gated node gets its packages and is handed over, and they are reapplied though the reset is refused', async () => {
  const { eu } = stack.clusters;
  const gate = { key: 'nodewright.nvidia.com', value: 'runtime-required', effect: 'NoSchedule' };
  const host = await eu.nodes.add('worker', { taints: [gate] });
  const { proxy, drover } = await behindProxy();
  const driver = {
    version: '1.0.0',
    image: 'registry.test/driver',
    interrupt: { type: 'reboot' },
    env: [{ name: 'TOKEN', valueFrom: { secretKeyRef: { name: 'driver', key: 'token' } } }],
    resources: { cpuRequest: '100m', cpuLimit: 1, memoryRequest: '32Mi', memoryLimit: '32Mi' },
  };
  const flags = { runtimeRequired: true, runtimeRequiredCordonAfter: true, reapplyOnReboot: true };
  const gpu = change('PackageSet', 'gpu', { packages: { driver }, ...flags });
  expect((await drover.cli(['plan', '-f', await stack.file('gpu.json', gpu)])).stdout).toContain(
    'rebooted: worker',
  );
  await drover.apply(gpu);
  await drover.until('PackageSet/gpu', 'Complete');
  const handedOver = { taints: [], unschedulable: true, annotations: { [HANDOVER_ANNOTATION]: 'true' } };
  expect(await eu.node('worker')).toMatchObject(handedOver);
  expect((await drover.cli('explain eu/worker')).stdout).toMatch(
    /driver:\s+version: 1.0.0\s+stage: complete/,
  );

  const refusal = proxy.on(isNodeWrite, { status: 409 }, 2);
  await host.reboot();
  const once = 'driver 1.0.0 apply\ndriver 1.0.0 config\ndriver 1.0.0 post-interrupt\n';
  await eventually(() => expect(host.files.get(PACKAGE_LOG)).toBe(once + once));
  await eventually(async () => expect((await eu.state('worker'))?.active).toBeUndefined());
  expect([refusal.hits, host.reboots]).toEqual([2, 2]);
  expect(await eu.node('worker')).toMatchObject(handedOver);
  await expectSafeHistory(eu);
});
