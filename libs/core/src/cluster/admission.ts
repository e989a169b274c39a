import { type Grant, type Place, resolveCount, WORK_LANE } from '#model';
import { listed, plural } from '../words.js';
import { type Assignment, assignmentsOf, type ClusterOrders } from './orders.js';
import type { Queue, Tally } from './tally.js';

export interface Admission {
  grants: Grant[];
  /** By commit: why nodes that asked for a place were not given one. */
  refusals: Map<number, string>;
}

/** One limit on admission: the nodes that use it, and how many may. */
interface Budget {
  id: string;
  users: ReadonlySet<string>;
  size: number;
  full(users: string): string;
}

/** The selected nodes that are in service. New and deleted nodes are outside the budgets, so they must not enlarge them. */
export function selectedCount(tally: Tally, commit: number): number {
  const total = [...tally.group(`${commit}:phase`).values()].reduce((sum, nodes) => sum + nodes.size, 0);
  return total - tally.nodes(`${commit}:set`, 'outOfService').size;
}

export const maxUnavailable = ({ cluster }: ClusterOrders, tally: Tally): number =>
  resolveCount(cluster.maxUnavailable, tally.nodes('node', 'inService').size);

function budgetsFor(queue: Queue, assignment: Assignment, orders: ClusterOrders, tally: Tally): Budget[] {
  if (queue.isNew) return [];
  const { key, lane, commit, limit = assignment.policy.maxNodes } = queue;
  const size = resolveCount(limit, selectedCount(tally, commit));
  const budgets: Budget[] = [
    {
      id: `${key}:${lane}`,
      users: tally.nodes(`${key}:lane`, lane),
      size,
      full: (users) =>
        queue.gate
          ? `The cap of ${plural(size, 'tainted node')} is reached, by ${users}; other failing nodes are left untainted.`
          : `${lane === WORK_LANE ? 'maxNodes' : `The limit on ${lane}`} is ${size}, taken by ${users}.`,
    },
  ];
  if (queue.needsRoom) {
    const room = maxUnavailable(orders, tally);
    const full = (users: string) => `There is no room under maxUnavailable (${room}), used by ${users}.`;
    budgets.push({ id: 'unavailable', users: tally.nodes('node', 'unavailable'), size: room, full });
  }
  if (queue.cordon && queue.controlPlane) {
    const full = (users: string) => `A control-plane node waits while another is unavailable: ${users}.`;
    budgets.push({
      id: 'controlPlane',
      users: tally.nodes('node', 'controlPlaneDown'),
      size: 1,
      full,
    });
  }
  return budgets;
}

const usedByOthers = ({ users }: Budget, node: string) => users.size - Number(users.has(node));

function assignmentFor(orders: ClusterOrders, { key, commit }: Place): Assignment | undefined {
  const order = orders.orders.get(key);
  return order && assignmentsOf(order).find(({ revision }) => revision.commit === commit);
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

/** Gives out places, most urgent first, while every budget that a node needs has room. */
export function admit(orders: ClusterOrders, tally: Tally, halting: ReadonlySet<number>): Admission {
  const admission: Admission = { grants: [], refusals: new Map() };
  const taken = new Map<string, string[]>();
  const admitted = new Set<string>();
  const priority = ({ key }: Queue) => orders.orders.get(key)?.priority ?? 0;
  const queues = [...tally.group('queue')]
    .map(([json, nodes]) => ({ queue: JSON.parse(json) as Queue, nodes }))
    .sort(
      ({ queue: a }, { queue: b }) => priority(a) - priority(b) || a.commit - b.commit || a.rank - b.rank,
    );

  for (const { queue, nodes } of queues) {
    const assignment = assignmentFor(orders, queue);
    if (!assignment || (halting.has(queue.commit) && !queue.gate)) continue;
    const budgets = budgetsFor(queue, assignment, orders, tally);
    const takenFrom = ({ id }: Budget) => taken.get(id) ?? [];
    for (const node of nodes) {
      const report = tally.reports.get(node);
      if (!report || admitted.has(node)) continue;
      const full = budgets.find(
        (budget) => usedByOthers(budget, node) + takenFrom(budget).length >= budget.size,
      );
      if (full) {
        const users = listed(concat(full.users, takenFrom(full)), full.users.size + takenFrom(full).length);
        if (!admission.refusals.has(queue.commit)) admission.refusals.set(queue.commit, full.full(users));
        break;
      }
      for (const budget of budgets) {
        if (!taken.has(budget.id)) taken.set(budget.id, []);
        takenFrom(budget).push(node);
      }
      const { controlPlane, isNew, ...request } = queue;
      admission.grants.push({ ...request, node, uid: report.uid, seq: report.seq });
      admitted.add(node);
    }
  }
  return admission;
}

function* concat(...parts: Iterable<string>[]): Generator<string> {
  for (const part of parts) yield* part;
}
