import { TASK_NAMESPACE } from '#model';
import type { Permission } from './cluster-api.js';
import { CLAIM_NAME } from './claim.js';

const each = (verbs: string[], target: Omit<Permission, 'verb'>): Permission[] =>
  verbs.map((verb) => ({ verb, ...target }));

/** All that Drover asks of a cluster. `cluster check` tests for these, and `cluster rbac` grants them. */
export const PERMISSIONS: Permission[] = [
  ...each(['get'], { resource: 'namespaces', name: 'kube-system' }),
  ...each(['get'], { resource: 'namespaces', name: TASK_NAMESPACE }),
  ...each(['list'], { group: 'apps', resource: 'deployments' }),
  ...each(['get', 'list', 'watch', 'patch'], { resource: 'nodes' }),
  // Deleting is for `drain.onTimeout: force`.
  ...each(['list', 'delete'], { resource: 'pods' }),
  ...each(['list'], { group: 'karpenter.sh', resource: 'nodepools' }),
  ...each(['create'], { resource: 'pods', subresource: 'eviction' }),
  ...each(['list'], { group: 'policy', resource: 'poddisruptionbudgets' }),
  // Events about nodes go where the kubelet puts its own.
  ...each(['create'], { resource: 'events', namespace: 'default' }),
  ...each(['get', 'watch', 'create', 'delete'], { resource: 'pods', namespace: TASK_NAMESPACE }),
  ...each(['get'], { resource: 'pods', subresource: 'log', namespace: TASK_NAMESPACE }),
  ...each(['get'], { resource: 'serviceaccounts', namespace: TASK_NAMESPACE, name: 'default' }),
  ...each(['get', 'create'], { resource: 'configmaps', namespace: TASK_NAMESPACE }),
  // For pull secrets. Whoever may create pods in a namespace can read its Secrets anyway.
  ...each(['get', 'create', 'patch'], { resource: 'secrets', namespace: TASK_NAMESPACE }),
  ...each(['list', 'watch', 'update'], {
    resource: 'configmaps',
    namespace: TASK_NAMESPACE,
    name: CLAIM_NAME,
  }),
];
