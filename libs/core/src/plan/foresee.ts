import { type Node, type Standing, taintId } from '#model';
import type { ClusterOrders, Order } from '../cluster/orders.js';
import { decideNode } from '../node/decide-node.js';
import { Draft } from '../node/draft.js';
import { foldMarks } from '../node/marks.js';
import { blankState, readState } from '../node/state.js';
import { type Subject, subjectsOf } from '../node/subject.js';
import { observe } from '../node/upkeep.js';

/** What one commit would do to one node. */
export interface Foresight {
  node: Node;
  standing: Standing;
  isNew: boolean;
  marks: boolean;
  tasks: number;
  touches: boolean;
  drains: boolean;
  reboots: number;
  /** What comes after those tasks depends on what the host says. */
  undecided: boolean;
  /** The gates that the commit keeps, by `key:effect`. */
  gates: string[];
}

/** More steps than any kind takes, so that a faulty one cannot hang a plan. */
const MOST_STEPS = 200;

/** The orders as they will be when the resource's current commit is released and nothing holds it. */
export function released({ cluster, orders }: ClusterOrders, key: string): ClusterOrders {
  const release = (order: Order): Order => ({
    ...order,
    current: { ...order.current, released: true, hold: undefined },
    inForce: order.current.revision,
  });
  return {
    cluster,
    orders: new Map([...orders].map(([each, order]) => [each, each === key ? release(order) : order])),
  };
}

/** Takes the kind through its steps as if each succeeded, until one needs an answer that only a host can give. */
function walk(subject: Subject): Pick<Foresight, 'tasks' | 'touches' | 'drains' | 'reboots' | 'undecided'> {
  const { revision } = subject.order.current;
  const { work } = subject.kind;
  const seen = { tasks: 0, touches: false, drains: false, reboots: 0, undecided: false };
  let context = subject.context(revision);
  for (
    let step = subject.step(revision);
    work && step && seen.tasks < MOST_STEPS;
    step = work.next(context)
  ) {
    if (step.reboots) context = { ...context, node: { ...context.node, bootId: `boot ${++seen.reboots}` } };
    else seen.tasks++;
    seen.touches ||= step.touches;
    seen.drains ||= step.drain === true;
    const { facts, failure } = work.absorb(
      { ...context, facts: step.begun ?? context.facts },
      step.memo,
      undefined,
    );
    if (failure) return { ...seen, undecided: !step.verifies };
    context = { ...context, facts };
  }
  return seen;
}

function marksChange(subject: Subject): boolean {
  const { draft, kind, key, order } = subject;
  const { revision } = order.current;
  if (kind.marks && subject.wantedBy(revision)) subject.setRecord(revision, { phase: 'Done' });
  else if (kind.marks) delete draft.state.records[key];
  if (!revision.orphan) foldMarks(draft, [subject], false);
  const { labels, annotations, taints } = draft.write;
  // A gate with a cap first asks for a place.
  return (
    draft.requests.length > 0 ||
    [labels, annotations, taints].some((changes) => Object.keys(changes).length > 0)
  );
}

/** Asks of a node the same questions that its job will, under `released` orders. Nothing, if the commit does not concern it. */
export function foresee(orders: ClusterOrders, key: string, node: Node, now: number): Foresight | undefined {
  const input = { node, orders, now, pods: [] };
  const draft = new Draft(input, readState(node) ?? blankState());
  const subject = subjectsOf(draft).find((each) => each.key === key);
  const { report } = decideNode(input);
  const revision = subject?.order.current.revision;
  const standing = report.standings.find(({ commit }) => commit === revision?.commit);
  if (!subject || !revision || !standing) return undefined;
  observe(subject);
  const gates = subject.wantedBy(revision)
    ? (subject.kind.gates?.(subject.context(revision), false) ?? [])
    : [];
  const work = walk(subject);
  return {
    node,
    standing,
    isNew: report.isNew,
    ...work,
    gates: gates.map(({ taint }) => taintId(taint)),
    marks: marksChange(subject),
  };
}
