import { type Grant, type Slot, resolveCount, WORK_POOL } from '#model';
import { paceOf, type Policy } from '../fleet/policy.js';
import { plural } from '../words.js';
import { type ClusterRollout, rolloutsOf, type DesiredState } from './desired-state.js';
import { batchRoom } from './ramp.js';
import { isForHostWork, poolTag, type Queue, type NodeIndex } from './node-index.js';

/** One limit on admission: the nodes that use it, and how many may. */
export interface Budget {
  id: string;
  users: ReadonlySet<string>;
  size: number;
  full(users: string): string;
}

/** The selected nodes that are in service. New and deleted nodes are outside the budgets, so they must not enlarge them. */
const selectedCount = (nodeIndex: NodeIndex, commit: number): number =>
  [...nodeIndex.group(`${commit}:group`).values()].reduce((sum, nodes) => sum + nodes.size, 0);

export const maxUnavailable = ({ cluster }: DesiredState, nodeIndex: NodeIndex): number =>
  resolveCount(cluster.maxUnavailable, nodeIndex.nodes('node', 'inService').size);

/** How many of the selected nodes in service are in a group. With no group, how many are in none. */
export const groupSize = (nodeIndex: NodeIndex, commit: number, group = ''): number =>
  nodeIndex.nodes(`${commit}:group`, group).size;

export const maxNodes = (policy: Policy, nodeIndex: NodeIndex, commit: number, group?: string): number =>
  resolveCount(paceOf(policy, group).maxNodes, groupSize(nodeIndex, commit, group));

/** How many degraded nodes halt the cluster. */
export const degradedPerCluster = ({ halt }: Policy, nodeIndex: NodeIndex, commit: number): number =>
  resolveCount(halt.degradedPerCluster, selectedCount(nodeIndex, commit));

export const usedByOthers = ({ users }: Budget, node: string): number => users.size - Number(users.has(node));

export function rolloutFor(desired: DesiredState, { key, commit }: Slot): ClusterRollout | undefined {
  const resource = desired.resources.get(key);
  return resource && rolloutsOf(resource).find(({ revision }) => revision.commit === commit);
}

/** The size of the queue's pool, and the words for its being full. */
function poolLimit(
  queue: Queue,
  { policy }: ClusterRollout,
  nodeIndex: NodeIndex,
): Pick<Budget, 'size' | 'full'> {
  const { lane, commit, limit = 1, group } = queue;
  if (lane !== WORK_POOL) {
    const size = resolveCount(limit, selectedCount(nodeIndex, commit));
    const capped = (users: string) =>
      `The cap of ${plural(size, 'tainted node')} is reached, by ${users}; other failing nodes are left untainted.`;
    return {
      size,
      full: queue.gate ? capped : (users) => `The limit on ${lane} is ${size}, taken by ${users}.`,
    };
  }
  const { ramp } = paceOf(policy, group);
  const most = maxNodes(policy, nodeIndex, commit, group);
  const where = group === undefined ? '' : ` of group ${group}`;
  if (!ramp) return { size: most, full: (users) => `maxNodes${where} is ${most}, taken by ${users}.` };
  const size = batchRoom(ramp, most, nodeIndex.nodes(`${commit}:proved`, group ?? '').size);
  return { size, full: (users) => `The ramp${where} waits for its batch to finish: ${users}.` };
}

const controlPlaneAtWork = (nodeIndex: NodeIndex): Budget => ({
  id: 'controlPlaneAtWork',
  users: nodeIndex.nodes('node', 'controlPlaneAtWork'),
  size: 1,
  full: (users) => `A control-plane node waits while another has host work: ${users}.`,
});

/** Every budget that a node of this queue counts against. */
export function budgetsFor(
  queue: Queue,
  rollout: ClusterRollout,
  desired: DesiredState,
  nodeIndex: NodeIndex,
): Budget[] {
  // Even work that cordons nothing may restart the API server or etcd, and a new member counts toward their quorum.
  const oneAtWork = queue.controlPlane && isForHostWork(queue) ? [controlPlaneAtWork(nodeIndex)] : [];
  if (queue.isNew) return oneAtWork;
  const lane = poolTag(queue);
  const budgets: Budget[] = [
    {
      id: `${queue.key}:${lane}`,
      users: nodeIndex.nodes(`${queue.key}:lane`, lane),
      ...poolLimit(queue, rollout, nodeIndex),
    },
  ];
  if (queue.needsRoom) {
    const room = maxUnavailable(desired, nodeIndex);
    const full = (users: string) => `There is no room under maxUnavailable (${room}), used by ${users}.`;
    budgets.push({ id: 'unavailable', users: nodeIndex.nodes('node', 'unavailable'), size: room, full });
  }
  if (queue.cordon && queue.controlPlane) {
    const full = (users: string) => `A control-plane node waits while another is unavailable: ${users}.`;
    budgets.push({ id: 'controlPlane', users: nodeIndex.nodes('node', 'controlPlaneDown'), size: 1, full });
  }
  return [...budgets, ...oneAtWork];
}

/**
 * A node's grant, as its job is to take it. A grant can wait out a queue, an outage or a restart, and other nodes can
 * go down meanwhile, so one that would take a node out of service is checked against the budgets again.
 */
export function grantFor(desired: DesiredState, nodeIndex: NodeIndex, node: string): Grant | undefined {
  const [grant, report] = [nodeIndex.grants.get(node), nodeIndex.reports.get(node)];
  const rollout = grant?.cordon ? rolloutFor(desired, grant) : undefined;
  if (!grant || !report || !rollout) return grant;
  const { controlPlane, isNew } = report;
  const budgets = budgetsFor({ ...grant, controlPlane, isNew }, rollout, desired, nodeIndex);
  return budgets.some((budget) => usedByOthers(budget, node) >= budget.size)
    ? { ...grant, withdrawn: true }
    : grant;
}
