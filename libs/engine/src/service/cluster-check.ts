import type { ClusterApi, Permission } from '#kube';
import { type Cluster, type ClusterCheck, messageOf, TASK_NAMESPACE } from '#model';
import { requireIdentity } from '../connector.js';
import { EVENT_NAMESPACE } from '../observer/node-events.js';

const each = (verbs: string[], target: Omit<Permission, 'verb'>): Permission[] =>
  verbs.map((verb) => ({ verb, ...target }));

/** All that Drover asks of a cluster. */
export const PERMISSIONS: Permission[] = [
  ...each(['get'], { resource: 'namespaces', name: 'kube-system' }),
  ...each(['get', 'list', 'watch', 'patch'], { resource: 'nodes' }),
  ...each(['list'], { resource: 'pods' }),
  ...each(['create'], { resource: 'pods', subresource: 'eviction' }),
  ...each(['list'], { group: 'policy', resource: 'poddisruptionbudgets' }),
  ...each(['get', 'watch', 'create', 'delete'], { resource: 'pods', namespace: TASK_NAMESPACE }),
  ...each(['get'], { resource: 'pods', subresource: 'log', namespace: TASK_NAMESPACE }),
  ...each(['get', 'create'], { resource: 'configmaps', namespace: TASK_NAMESPACE }),
  ...each(['create'], { resource: 'events', namespace: EVENT_NAMESPACE }),
];

const describe = ({ verb, resource, subresource, namespace, name }: Permission) =>
  [verb, subresource ? `${resource}/${subresource}` : resource, name, namespace && `in ${namespace}`]
    .filter(Boolean)
    .join(' ');

export async function missingPermissions(api: ClusterApi): Promise<string[]> {
  const allowed = await Promise.all(PERMISSIONS.map((permission) => api.may(permission)));
  return PERMISSIONS.filter((_permission, index) => !allowed[index]).map(describe);
}

export async function checkCluster(api: ClusterApi, cluster: Cluster): Promise<ClusterCheck> {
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
  }
  return { ok: checks.every(({ ok }) => ok), checks };
}
