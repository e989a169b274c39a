import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { promisify } from 'node:util';
import { expect, test } from '@jest/globals';
import { findProgram, type Program } from '#sandbox';
import { Environment } from '../../apps/server/src/settings.js';
import { testEnv, useStack } from '../support/index.js';

const stack = useStack({ clusters: ['home'], wipe: false });
const CHART = 'deploy/helm/drover';

async function run(program: Program, command: string): Promise<string> {
  const env = testEnv({ KUBECONFIG: stack.clusters.home.sandbox.kubeconfigFile, HOME: await stack.folder() });
  return (await promisify(execFile)(await findProgram(program), command.split(' '), { env })).stdout;
}

const unknownSettings = (names: string[]) =>
  names.filter((name) => name.startsWith('DROVER_') && !(name in Environment.shape));

interface Service {
  environment?: Record<string, string>;
  ports?: { host_ip?: string }[];
  volumes?: { type: string; source: string }[];
}

test('the compose file is valid, mounts files that exist, and publishes only on loopback', async () => {
  const config = await run('docker-compose', 'config --format json');
  const services = Object.values((JSON.parse(config) as { services: Record<string, Service> }).services);
  const mounts = services.flatMap(({ volumes = [] }) => volumes).filter(({ type }) => type === 'bind');
  expect(mounts.filter(({ source }) => !existsSync(source))).toEqual([]);
  expect(new Set(services.flatMap(({ ports = [] }) => ports.map((port) => port.host_ip)))).toEqual(
    new Set(['127.0.0.1']),
  );
  expect(unknownSettings(services.flatMap(({ environment = {} }) => Object.keys(environment)))).toEqual([]);
});

test('the chart installs with all of its parts, and its pod meets the restricted security standard', async () => {
  const { admin } = stack.clusters.home;
  const create = (path: string, body: object) => admin.send({ method: 'POST', path, body });
  const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
  await create('/api/v1/namespaces', { metadata: { name: 'fleet', labels } });
  await create('/api/v1/namespaces/fleet/serviceaccounts', { metadata: { name: 'default' } });
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  await create('/apis/apiextensions.k8s.io/v1/customresourcedefinitions', {
    metadata: { name: 'servicemonitors.monitoring.coreos.com' },
    spec: {
      group: 'monitoring.coreos.com',
      scope: 'Namespaced',
      names: { kind: 'ServiceMonitor', plural: 'servicemonitors' },
      versions: [{ name: 'v1', served: true, storage: true, schema }],
    },
  });

  await run('helm', `lint --strict ${CHART}`);
  await run('helm', `install drover ${CHART} -n fleet`);
  const options = 'serviceMonitor.enabled=true,serviceMonitor.labels.release=main,tlsSecret=tls';
  await run('helm', `upgrade drover ${CHART} -n fleet --set ${options}`);

  const get = <Answer>(group: string, plural: string) =>
    admin.send<Answer>({ path: `/apis/${group}/v1/namespaces/fleet/${plural}/drover` });
  expect(await get('policy', 'poddisruptionbudgets')).toMatchObject({ spec: { maxUnavailable: 1 } });
  expect(await get('networking.k8s.io', 'networkpolicies')).toMatchObject({
    spec: { ingress: [{ from: [{ podSelector: {} }] }] },
  });
  expect(await get('monitoring.coreos.com', 'servicemonitors')).toMatchObject({
    metadata: { labels: { release: 'main' } },
    spec: { endpoints: [{ port: 'api', scheme: 'https' }] },
  });
  interface Pod {
    containers: { env: { name: string }[] }[];
  }
  const { spec } = (await get<{ spec: { template: { spec: Pod } } }>('apps', 'deployments')).spec.template;
  expect(unknownSettings(spec.containers.flatMap(({ env }) => env.map(({ name }) => name)))).toEqual([]);
  await create('/api/v1/namespaces/fleet/pods', { metadata: { name: 'drover' }, spec });
});
