import { IGNORE_LABEL, type NodeState, type NodeWrite, requirements, STATE_ANNOTATION } from '#model';
import { same } from '../digest.js';
import type { Draft } from './draft.js';
import { encodeState } from './state.js';
import { stamp, type Subject } from './subject.js';

/** All that a state says of one resource. */
const shareOf = ({ records, active, claims, cordon }: NodeState, key: string) => [
  records[key],
  active?.key === key ? active : undefined,
  Object.keys(claims).filter((id) => claims[id]?.by.includes(key)),
  cordon?.by.includes(key),
];

/** Whether the draft changes anything of this resource's on the node. */
export function isChanged({ draft, key }: Subject): boolean {
  const { labels, annotations, taints } = draft.write;
  const marks = { label: labels, annotation: annotations, taint: taints };
  const repaired = Object.entries(marks).some(([type, changes]) =>
    Object.keys(changes).some((name) => draft.state.claims[`${type}:${name}`]?.by.includes(key)),
  );
  return (
    repaired ||
    draft.transitions.some((each) => each.key === key) ||
    !same(shareOf(draft.stored, key), shareOf(draft.state, key))
  );
}

/** A claim needs a record to date it, or a store that has lost its last writes could not tell that it is newer. */
function dateClaims(subject: Subject): void {
  const { draft, key, record, governing } = subject;
  if (subject.started || !governing || (record && !isChanged(subject))) return;
  const claims = Object.values(draft.state.claims).some(({ by }) => by.includes(key));
  // After an abort an older commit governs again, but a record never goes back.
  const newest = record && record.at > governing.at ? record : governing;
  if (claims || record?.facts !== undefined)
    draft.state.records[key] = { ...stamp(newest), phase: 'Pending', facts: record?.facts };
  else delete draft.state.records[key];
}

function readsOf(draft: Draft, changed: readonly Subject[]): NodeWrite['reads'] {
  const labels = new Set(changed.length > 0 ? [IGNORE_LABEL] : []);
  const conditions = new Set<string>();
  for (const { order, held, governing, kind, immediate } of changed) {
    for (const revision of [held, governing, order.current.revision]) {
      for (const { key } of revision ? requirements(revision.spec.nodes) : []) labels.add(key);
    }
    for (const type of governing ? (kind.conditions?.(governing.spec) ?? []) : []) conditions.add(type);
    for (const label of kind.ignoreLabels ?? []) labels.add(label);
    if (!immediate) conditions.add('Ready');
  }
  const host = changed.some(({ kind }) => kind.work);
  // Any write vouches for a claim on the cordon, which an outside uncordon has ended.
  const unschedulable =
    host || (draft.write.unschedulable ?? draft.stored.cordon ?? draft.state.cordon) !== undefined;
  return { labels: [...labels], conditions: [...conditions], bootId: host, unschedulable };
}

/** The one write that makes the draft true, or nothing if it already is. */
export function writeOf(draft: Draft, subjects: readonly Subject[]): NodeWrite | undefined {
  subjects.forEach(dateClaims);
  const { labels, annotations, taints } = draft.write;
  const unschedulable = draft.cordoned === draft.node.unschedulable ? undefined : draft.cordoned;
  const marked = [labels, annotations, taints].some((changes) => Object.keys(changes).length > 0);
  // A grant that goes unused is spent all the same, so that a write still on its way cannot use it after all.
  if (!marked && unschedulable === undefined && !draft.grant && same(draft.stored, draft.state))
    return undefined;
  const reads = readsOf(draft, subjects.filter(isChanged));
  const state = encodeState({ ...draft.state, seq: draft.stored.seq + 1, last: draft.transitions });
  return { labels, annotations: { ...annotations, [STATE_ANNOTATION]: state }, taints, unschedulable, reads };
}
