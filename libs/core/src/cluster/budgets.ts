import { type Grant, type Place, resolveCount, WORK_LANE } from '#model';
import { paceOf } from '../fleet/policy.js';
import { plural } from '../words.js';
import { type Assignment, assignmentsOf, type ClusterOrders } from './orders.js';
import { batchRoom } from './ramp.js';
import { laneTag, type Queue, type Tally } from './tally.js';

/** One limit on admission: the nodes that use it, and how many may. */
export interface Budget {
  id: string;
  users: ReadonlySet<string>;
  size: number;
  full(users: string): string;
}

/** The selected nodes that are in service. New and deleted nodes are outside the budgets, so they must not enlarge them. */
export const selectedCount = (tally: Tally, commit: number): number =>
  [...tally.group(`${commit}:group`).values()].reduce((sum, nodes) => sum + nodes.size, 0);

export const maxUnavailable = ({ cluster }: ClusterOrders, tally: Tally): number =>
  resolveCount(cluster.maxUnavailable, tally.nodes('node', 'inService').size);

export const usedByOthers = ({ users }: Budget, node: string): number => users.size - Number(users.has(node));

export function assignmentFor(orders: ClusterOrders, { key, commit }: Place): Assignment | undefined {
  const order = orders.orders.get(key);
  return order && assignmentsOf(order).find(({ revision }) => revision.commit === commit);
}

/** The size of the queue's lane, and the words for its being full. */
function laneLimit(queue: Queue, { policy }: Assignment, tally: Tally): Pick<Budget, 'size' | 'full'> {
  const { lane, commit, limit = 1, group } = queue;
  if (lane !== WORK_LANE) {
    const size = resolveCount(limit, selectedCount(tally, commit));
    const capped = (users: string) =>
      `The cap of ${plural(size, 'tainted node')} is reached, by ${users}; other failing nodes are left untainted.`;
    return {
      size,
      full: queue.gate ? capped : (users) => `The limit on ${lane} is ${size}, taken by ${users}.`,
    };
  }
  const { maxNodes, ramp } = paceOf(policy, group);
  const most = resolveCount(maxNodes, tally.nodes(`${commit}:group`, group ?? '').size);
  const where = group === undefined ? '' : ` of group ${group}`;
  if (!ramp) return { size: most, full: (users) => `maxNodes${where} is ${most}, taken by ${users}.` };
  const size = batchRoom(ramp, most, tally.nodes(`${commit}:proved`, group ?? '').size);
  return { size, full: (users) => `The ramp${where} waits for its batch to finish: ${users}.` };
}

/** Every budget that a node of this queue needs room in. */
export function budgetsFor(
  queue: Queue,
  assignment: Assignment,
  orders: ClusterOrders,
  tally: Tally,
): Budget[] {
  if (queue.isNew) return [];
  const lane = laneTag(queue);
  const budgets: Budget[] = [
    {
      id: `${queue.key}:${lane}`,
      users: tally.nodes(`${queue.key}:lane`, lane),
      ...laneLimit(queue, assignment, tally),
    },
  ];
  if (queue.needsRoom) {
    const room = maxUnavailable(orders, tally);
    const full = (users: string) => `There is no room under maxUnavailable (${room}), used by ${users}.`;
    budgets.push({ id: 'unavailable', users: tally.nodes('node', 'unavailable'), size: room, full });
  }
  if (queue.cordon && queue.controlPlane) {
    const full = (users: string) => `A control-plane node waits while another is unavailable: ${users}.`;
    budgets.push({ id: 'controlPlane', users: tally.nodes('node', 'controlPlaneDown'), size: 1, full });
  }
  return budgets;
}

/**
 * A node's grant, as its job is to take it. A grant can wait out a queue, an outage or a restart, and other nodes can
 * go down meanwhile, so one that would take a node out of service is checked against the budgets again.
 */
export function grantFor(orders: ClusterOrders, tally: Tally, node: string): Grant | undefined {
  const [grant, report] = [tally.grants.get(node), tally.reports.get(node)];
  const assignment = grant?.cordon ? assignmentFor(orders, grant) : undefined;
  if (!grant || !report || !assignment) return grant;
  const { controlPlane, isNew } = report;
  const budgets = budgetsFor({ ...grant, controlPlane, isNew }, assignment, orders, tally);
  return budgets.some((budget) => usedByOthers(budget, node) >= budget.size)
    ? { ...grant, withdrawn: true }
    : grant;
}
