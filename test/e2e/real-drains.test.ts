import { expect, test } from '@jest/globals';
import type { Plan } from '#model';
import { eventually, reboot, useStack } from '../support/index.js';

const stack = useStack({ clusters: ['eu'], controllers: true, reuseServer: true });

const KERNEL = 'Reboot/kernel';

const create = (group: string, plural: string, body: object) =>
  stack.clusters.eu.admin.send({
    method: 'POST',
    path: `/apis/${group}/v1/namespaces/default/${plural}`,
    body,
  });

const budget = (name: string, app: string, minAvailable: number) =>
  create('policy', 'poddisruptionbudgets', {
    metadata: { name },
    spec: { minAvailable, selector: { matchLabels: { app } } },
  });

async function runningOn(app: string): Promise<string[]> {
  const pods = await stack.clusters.eu.pods();
  return pods.flatMap(({ metadata, spec, status }) =>
    metadata?.labels?.app === app && status?.phase === 'Running' && !metadata.deletionTimestamp
      ? [spec?.nodeName ?? '']
      : [],
  );
}

/** A Deployment that the real controller manager keeps up and the real scheduler places. */
async function deploy(app: string, replicas: number, podSpec: object = {}): Promise<void> {
  const template = {
    metadata: { labels: { app } },
    spec: { containers: [{ name: 'app', image: 'app' }], ...podSpec },
  };
  await create('apps', 'deployments', {
    metadata: { name: app },
    spec: { replicas, selector: { matchLabels: { app } }, template },
  });
  await eventually(async () => (await runningOn(app)).length === replicas);
}

async function fleet(nodes: number) {
  const { eu } = stack.clusters;
  for (let number = 1; number <= nodes; number++)
    await eu.nodes.add(`n${number}`, { labels: { slot: `n${number}` } });
  const drover = await stack.serve();
  await drover.addCluster(eu, { maxUnavailable: 1 });
  return { eu, drover };
}

const onFirst = { nodeSelector: { slot: 'n1' } };

test('pods move to other nodes within their disruption budget as every node reboots', async () => {
  const { eu, drover } = await fleet(3);
  await deploy('web', 3);
  await budget('web', 'web', 2);
  await drover.apply(reboot('kernel'));
  await drover.until(KERNEL, 'Complete');
  expect(eu.reboots).toEqual([1, 1, 1]);
  await eventually(async () => (await runningOn('web')).length === 3);
});

test('a budget that allows no eviction is named by the plan and by the drain, nothing reboots, and the cordon is lifted', async () => {
  const { eu, drover } = await fleet(1);
  await deploy('db', 1);
  await budget('quorum', 'db', 1);
  const manifest = reboot('kernel', { rollout: { timeouts: { drain: '3s' } } });
  expect((await drover.cli('plan -f -', { input: manifest })).stdout).toMatch(
    /default\/db-\S+ would hold up n1: the disruption budget quorum allows no eviction/,
  );
  await drover.apply(manifest);
  const { problems } = await drover.until(KERNEL, 'Halted');
  expect(problems).toMatchObject([
    {
      reason: 'DrainTimeout',
      message: expect.stringMatching(/default\/db-\S+ \(The disruption budget quorum/),
    },
  ]);
  expect([eu.reboots, await eu.cordoned(), await runningOn('db')]).toEqual([[0], [], ['n1']]);

  await drover.apply(
    reboot('kernel', { rollout: { timeouts: { drain: '3s' }, drain: { onTimeout: 'force' } } }),
  );
  await drover.verb(KERNEL, 'retry');
  await drover.verb(KERNEL, 'resume');
  await drover.until(KERNEL, 'Complete');
  expect(eu.reboots).toEqual([1]);
});

test('a pod under two budgets is never deleted, both are named, and the other nodes go on', async () => {
  const { eu, drover } = await fleet(2);
  await deploy('db', 1, onFirst);
  await Promise.all([budget('first', 'db', 0), budget('second', 'db', 0)]);
  const [pod] = await eu.pods();
  const { results } = await drover.call<Plan>('POST', '/v1/plans', reboot('kernel'));
  expect(results[0]?.plan?.waves[0]?.clusters[0]?.blockers).toMatchObject([
    { node: 'n1', why: expect.stringContaining('(first, second)') },
  ]);
  await drover.apply(reboot('kernel'));
  const { problems } = await drover.until(KERNEL, 'Partial');
  expect(problems).toMatchObject([
    { node: 'n1', reason: 'PodUnevictable', message: expect.stringContaining('(first, second)') },
  ]);
  expect([eu.reboots, await eu.cordoned()]).toEqual([[0, 1], []]);
  expect((await eu.pods()).map(({ metadata }) => metadata?.uid)).toContain(pod?.metadata?.uid);
});

test('a pod that tolerates the cordon and keeps coming back is reported, and then left alone', async () => {
  const { eu, drover } = await fleet(1);
  await deploy('sticky', 1, { tolerations: [{ operator: 'Exists' }] });
  // The old pod must outlast the scheduling of the new one, or the node is empty for a moment and the drain is over.
  eu.nodes.host('n1').behave({ podShutdown: 4000 });
  await drover.apply(reboot('kernel'));
  await eventually(async () =>
    (await drover.explain('eu', 'n1')).summary.includes('its controller keeps putting it back'),
  );
  expect(eu.reboots).toEqual([0]);
});

test('a node with a protected pod waits uncordoned while another goes, and follows when the pod ends', async () => {
  const { eu, drover } = await fleet(2);
  await deploy('training', 1, onFirst);
  await drover.apply(
    reboot('kernel', {
      rollout: { drain: { waitForPods: { selector: { matchLabels: { app: 'training' } } } } },
    }),
  );
  const { reason } = await drover.until(
    KERNEL,
    ({ phase, nodes }) => phase === 'Waiting' && nodes.done === 1,
  );
  expect(reason).toContain('default/training-');
  expect([eu.reboots, await eu.cordoned()]).toEqual([[0, 1], []]);
  await eu.admin.send({ method: 'DELETE', path: '/apis/apps/v1/namespaces/default/deployments/training' });
  await drover.until(KERNEL, 'Complete');
  expect(eu.reboots).toEqual([1, 1]);
});
