import type { Fleet } from '#core';
import { type ClusterApi, list, type Permission, PERMISSIONS, readClaim } from '#kube';
import { type Cluster, type ClusterCheck, messageOf, TASK_NAMESPACE } from '#model';
import { requireIdentity } from '../connector.js';
import { dispossessed } from '../installation.js';

/** The images of the operators whose jobs Drover does. Beside Drover they would cordon and taint by their own rules. */
const OPERATORS = /(^|\/)((skyhook|nodewright)[/-]operator|node-readiness-controller|bootc-operator)([:@]|$)/;

interface Deployment {
  metadata: { namespace: string; name: string };
  spec: { replicas?: number; template: { spec: { containers: { image?: string }[] } } };
}

async function runningOperators({ connection }: ClusterApi): Promise<string[]> {
  const trim = ({ metadata, spec }: Deployment) =>
    spec.replicas && spec.template.spec.containers.some(({ image = '' }) => OPERATORS.test(image))
      ? [`${metadata.namespace}/${metadata.name}`]
      : [];
  return (await list(connection, { path: '/apis/apps/v1/deployments', trim })).items.flat();
}

const describe = ({ verb, resource, subresource, namespace, name }: Permission) =>
  [verb, subresource ? `${resource}/${subresource}` : resource, name, namespace && `in ${namespace}`]
    .filter(Boolean)
    .join(' ');

export async function missingPermissions(api: ClusterApi): Promise<string[]> {
  const allowed = await Promise.all(PERMISSIONS.map((permission) => api.may(permission)));
  return PERMISSIONS.filter((_permission, index) => !allowed[index]).map(describe);
}

export async function checkCluster(api: ClusterApi, fleet: Fleet, cluster: Cluster): Promise<ClusterCheck> {
  const checks: ClusterCheck['checks'] = [];
  const check = async (name: string, run: () => Promise<string>) => {
    const outcome = await run().then(
      (message) => ({ ok: true, message }),
      (error: unknown) => ({ ok: false, message: messageOf(error) }),
    );
    checks.push({ name, ...outcome });
    return outcome.ok;
  };
  const reached = await check('identity', async () => {
    await requireIdentity(api, cluster);
    return `${cluster.server} is the cluster that was registered`;
  });
  if (reached) {
    await check('permissions', async () => {
      const missing = await missingPermissions(api);
      if (missing.length > 0) throw new Error(`missing: ${missing.join('; ')}`);
      return 'the credential has all that Drover needs';
    });
    await check('namespace', async () => {
      await api.connection.send({ path: `/api/v1/namespaces/${TASK_NAMESPACE}` });
      return `${TASK_NAMESPACE} exists`;
    });
    await check('installation', async () => {
      const problem = dispossessed(await readClaim(api.connection), fleet, cluster.name);
      if (problem) throw new Error(problem);
      return 'no other installation of Drover has claimed it';
    });
    await check('operators', async () => {
      const running = await runningOperators(api);
      if (running.length > 0) throw new Error(`still running, and to be scaled to 0: ${running.join(', ')}`);
      return 'none of the operators that Drover replaces is running';
    });
  }
  return { ok: checks.every(({ ok }) => ok), checks };
}
