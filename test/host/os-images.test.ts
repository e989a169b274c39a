import { expect, test } from '@jest/globals';
import { PAUSE_IMAGE } from '#sandbox';
import { BOOTC_CALLS, BOOTC_STATE, type BootcDouble, bootcFiles } from '../doubles/bootc.js';
import { change, eventually } from '../support/index.js';
import { createPullSecret, grantPullSecret, PULL_SECRET as pullSecretRef } from '../support/pull-secret.js';
import { useHost } from './support/use-host.js';

const POOL = 'ImagePool/os';
const digestOf = (digit: string) => `sha256:${digit.repeat(64)}`;
const refOf = (digit: string) => `registry.invalid/os@${digestOf(digit)}`;
const login = btoa('robot:hunter22');

/** Ends the task pod first, so that the check which follows starts before the image has changed. */
const SOFT_REBOOTER = `#!/bin/sh
until [ -e /run/soft-reboot ]; do sleep 0.1; done
rm /run/soft-reboot
kill $(ps -o pid,args | awk '$2 == "node" && $3 == "/drover/runner.mjs" { print $1 }')
until [ -e /run/soft-reboot.go ]; do sleep 0.1; done
bootc-finalize
`;

const lab = useHost({
  files: {
    ...bootcFiles({
      minor: 16,
      booted: { image: refOf('1'), digest: digestOf('1') },
      // The second is an index, whose digest is not the one that the host reports.
      registry: { [refOf('2')]: digestOf('a'), [refOf('3')]: digestOf('3'), [refOf('4')]: digestOf('4') },
      login,
      softRebootCapable: true,
    }),
    '/etc/boot.d/bootc': '#!/bin/sh\nexec bootc-finalize\n',
    '/usr/sbin/soft-reboot': '#!/bin/sh\ntouch /run/soft-reboot\n',
    '/etc/units/soft-reboot': SOFT_REBOOTER,
  },
});

const pool = (digit: string, spec: object = {}) =>
  change('ImagePool', 'os', { image: { ref: refOf(digit) }, pullSecretRef, ...spec });
const deployments = async () => JSON.parse((await lab.host.read(BOOTC_STATE)) ?? '') as BootcDouble;

async function takeCalls(): Promise<string[]> {
  const calls = (await lab.host.read(BOOTC_CALLS)) ?? '';
  await lab.host.write({ [BOOTC_CALLS]: '' });
  return calls.split('\n').filter(Boolean);
}

// Each test starts from the host as the one before left it.

test('a private image is staged, locked and booted', async () => {
  const { cluster, drover, host } = lab;
  await grantPullSecret(cluster);
  await createPullSecret(cluster, JSON.stringify({ auths: { 'registry.invalid': { auth: login } } }));
  await drover.apply(pool('2'));

  const { counts } = await drover.until(POOL, 'Complete');
  expect(counts).toEqual({
    [`booted ${digestOf('2')}`]: 1,
    [`rollback ${digestOf('1')}`]: 1,
    'up to date': 1,
  });
  expect(await takeCalls()).toEqual([
    `bootc switch --quiet ${refOf('2')}`,
    'bootc upgrade --quiet --download-only',
    'bootc upgrade --from-downloaded --apply',
  ]);
  expect(await host.boots()).toHaveLength(2);
  expect(await cluster.cordoned()).toEqual([]);
});

test('a soft reboot is proved by the digest, even if the check starts before it', async () => {
  const { drover, host } = lab;
  await drover.apply(pool('3', { rebootPolicy: 'AllowSoftReboot' }));
  await eventually(async () =>
    (await host.run('cat /var/log/pods/*probe*/*/* || true')).includes('has not happened yet'),
  );
  await host.run('touch /run/soft-reboot.go');

  await drover.until(POOL, 'Complete');
  expect((await deployments()).booted.digest).toBe(digestOf('3'));
  expect((await takeCalls()).at(-1)).toBe('bootc upgrade --from-downloaded --apply --soft-reboot=auto');
  expect(await host.boots()).toHaveLength(2);
  expect(await host.run('ls -A /run/ostree')).toBe('');
});

test('a rollback boots the rollback entry', async () => {
  await lab.drover.verb(POOL, 'rollback');
  await lab.drover.until(POOL, 'Complete');
  expect(await takeCalls()).toEqual(['bootc rollback --apply']);
  expect((await deployments()).booted.image).toBe(refOf('2'));
  expect(await lab.host.boots()).toHaveLength(3);
});

test('an abort discards what was staged', async () => {
  const { cluster, drover, host } = lab;
  // A disruption budget holds the node between staging and its reboot.
  const metadata = { name: 'stuck', labels: { app: 'stuck' } };
  const spec = {
    nodeName: host.name,
    hostNetwork: true,
    automountServiceAccountToken: false,
    containers: [{ name: 'app', image: PAUSE_IMAGE }],
  };
  await cluster.admin.send({
    method: 'POST',
    path: '/api/v1/namespaces/default/pods',
    body: { metadata, spec },
  });
  const budget = {
    metadata: { name: 'stuck' },
    spec: { minAvailable: 1, selector: { matchLabels: { app: 'stuck' } } },
  };
  await cluster.admin.send({
    method: 'POST',
    path: '/apis/policy/v1/namespaces/default/poddisruptionbudgets',
    body: budget,
  });
  await eventually(async () =>
    (await cluster.pods()).some((pod) => pod.metadata?.name === 'stuck' && pod.status?.phase === 'Running'),
  );

  await drover.apply(pool('4'));
  await eventually(async () => (await cluster.cordoned()).length > 0);
  expect((await deployments()).staged).toMatchObject({ image: refOf('4'), locked: true });
  await drover.verb(POOL, 'abort');
  await eventually(async () => (await deployments()).staged === undefined);
  expect(await cluster.cordoned()).toEqual([]);
  expect(await host.boots()).toHaveLength(3);
});
