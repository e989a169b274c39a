import { expect, test } from '@jest/globals';
import { TASK_NAMESPACE } from '#model';
import { withBootc } from '#sandbox';
import { Database, takeTurn } from '#store';
import { change, eventually, expectSafeHistory, useStack } from '../support/index.js';
import { createPullSecret, grantPullSecret, PULL_SECRET as pullSecretRef } from '../support/pull-secret.js';

const stack = useStack({ clusters: ['eu'] });

const digest = `sha256:${'a'.repeat(64)}`;
const CONFIG = JSON.stringify({ auths: { 'registry.invalid': { auth: btoa('robot:hunter22') } } });

interface Secret {
  metadata: { name: string; ownerReferences?: { uid: string }[] };
  data: Record<string, string>;
}

test('a BootcNodePool waits for its pull secret, and then rolls out with hard and soft reboots', async () => {
  const { eu } = stack.clusters;
  await eu.nodes.addMany(2);
  eu.nodes.hosts.forEach((host, index) =>
    withBootc(host, ({ traits }) => (traits.softRebootCapable = index === 0)),
  );
  const boots = eu.nodes.hosts.map(({ bootId }) => bootId);
  const drover = await stack.serve();
  await drover.addCluster(eu);
  const image = { ref: `registry.invalid/os@${digest}` };
  const input = {
    apiVersion: 'node.bootc.dev/v1alpha1',
    kind: 'BootcNodePool',
    metadata: { name: 'os' },
    spec: { nodeSelector: {}, image, pullSecretRef, disruption: { rebootPolicy: 'AllowSoftReboot' } },
  };
  expect(await drover.cli('apply -f - --clusters all', { input })).toMatchObject({ code: 0 });
  await drover.until('ImagePool/os', ({ nodes }) => nodes.active > 0);
  const said = async () => JSON.stringify(await drover.nodes());
  await eventually(async () => (await said()).includes('may not get the Secret default/pull'));
  await grantPullSecret(eu);
  await eventually(async () => (await said()).includes('the Secret default/pull does not exist'));

  // The same content at another pace, since a BootcNodePool cannot shorten the settling time.
  const { results } = await drover.apply(
    change('ImagePool', 'os', { image, pullSecretRef, rebootPolicy: 'AllowSoftReboot' }),
  );
  expect(results).toMatchObject([{ commit: 2, rollout: 1 }]);
  await createPullSecret(eu, CONFIG);

  const { counts } = await drover.until('ImagePool/os', 'Complete');
  expect(counts).toMatchObject({ [`booted ${digest}`]: 2, 'up to date': 2 });
  expect(eu.nodes.hosts.map(({ bootId, reboots }, index) => [bootId === boots[index], reboots])).toEqual([
    [true, 1],
    [false, 1],
  ]);
  await expectSafeHistory(eu);

  // This cluster has no garbage collector, so the copies that would have gone with their pods are still there.
  const pods = await eu.history.pods();
  const { items: copies } = await eu.admin.send<{ items: Secret[] }>({
    path: `/api/v1/namespaces/${TASK_NAMESPACE}/secrets`,
  });
  expect(copies).toHaveLength(4);
  for (const { metadata, data } of copies) {
    const pod = pods.find(({ name }) => name === metadata.name)?.object;
    expect(metadata.ownerReferences).toMatchObject([{ uid: pod?.metadata?.uid }]);
    expect(data).toEqual({ '.dockerconfigjson': btoa(CONFIG) });
  }
  expect(JSON.stringify(pods) + drover.logs + (await said())).not.toMatch(
    new RegExp(`${btoa('robot:hunter22')}|${btoa(CONFIG)}`),
  );
});

test('of the replicas that would look tags up, one a round gets the turn', async () => {
  const replicas = await Promise.all(
    [1, 2, 3].map(() => Database.open({ url: stack.redis.url }, () => undefined)),
  );
  try {
    const turns = await Promise.all(replicas.map((database) => takeTurn(database, 'tags', 600_000)));
    expect(turns.filter(Boolean)).toHaveLength(1);
  } finally {
    for (const database of replicas) database.close();
  }
});
