import {
  type Grant,
  isActivePhase,
  type NodeReport,
  type Slot,
  type SlotRequest,
  type ChangeStatus,
  WORK_POOL,
  isExcusedOnPurpose,
  TAINT_POOL,
} from '#model';
import { reportId } from '../node/report/deleted-nodes.js';
import { NodeRecords } from './node-records.js';

/** Nodes in one queue are alike in all that admission looks at, so it need only look at queues. */
export interface Queue extends SlotRequest {
  controlPlane: boolean;
  isNew: boolean;
}

export const queueOf = (request: SlotRequest, { controlPlane, isNew }: NodeReport): Queue => ({
  controlPlane,
  isNew,
  ...request,
});

type Tag = readonly [group: string, value: string];

const NONE: ReadonlySet<string> = new Set();
/** Each group of a rollout has a pool of its own for work. */
export const poolTag = ({ lane, group }: Slot): string =>
  lane === WORK_POOL && group !== undefined ? `${lane} ${group}` : lane;

/** A grant that the first release stored says only whether it cordons. */
export const isForHostWork = ({ hostWork, cordon }: Slot): boolean => hostWork ?? cordon;

function statusTags(
  status: ChangeStatus,
  { isNew, gone, holds, ready, awaitsReplacement }: NodeReport,
  granted: boolean,
): Tag[] {
  const {
    commit,
    phase,
    member,
    reason = '',
    behind,
    behindWave,
    counts = [],
    group = '',
    zone = '',
    touched,
  } = status;
  // A node that waits for its pods without a slot is still in service, and nothing is being done to it.
  const idle = phase === 'WaitingForPods' && !holds.some((slot) => slot.commit === commit);
  const pending = idle || (phase === 'Pending' && !granted);
  const active = !pending && (isActivePhase(phase) || phase === 'Pending');
  const tags: Tag[] = [
    [`${commit}:phase`, active ? 'active' : pending ? 'pending' : phase.toLowerCase()],
    ...counts.map((name): Tag => [`${commit}:count`, name]),
  ];
  if (phase === 'Degraded' || (member && phase === 'Excused' && !isExcusedOnPurpose(reason)))
    tags.push([`${commit}:set`, 'problem'], ['problem', status.key]);
  // A node that is still joining, or that was deleted untouched, holds up nothing that comes after this commit.
  const isSettled =
    phase === 'Done' || (phase === 'Excused' && (gone === true || isExcusedOnPurpose(reason)));
  if (!isSettled && (member || !isNew)) tags.push([`${commit}:set`, 'unfinished']);
  if (status.unselected) tags.push([`${commit}:set`, 'unselected']);
  if (status.unhealthy) tags.push([`${commit}:set`, 'unhealthy']);
  if (status.recovering) tags.push([`${commit}:set`, 'recovering']);
  if (!isNew && (!gone || awaitsReplacement)) tags.push([`${commit}:group`, group]);
  if (!isNew && phase === 'Done' && touched)
    tags.push([`${commit}:proved`, group], [`${commit}:begun`, zone]);
  if (phase === 'Excused' && status.failure) tags.push([`${commit}:set`, 'setAside']);
  if (active && isActivePhase(phase) && !touched) tags.push([`${commit}:set`, 'preparing']);
  if (active && touched && !ready && !isNew) tags.push([`${commit}:set`, 'down']);
  if (status.verification) tags.push([`${commit}:verification`, status.verification]);
  if (pending) tags.push([`${commit}:waiting`, reason]);
  if (behind !== undefined && behindWave && member) tags.push([`${commit}:behind`, String(behind)]);
  if (!member) return tags;
  if (phase === 'Done') tags.push([`${commit}:set`, 'done']);
  else if (active || pending) tags.push([`${commit}:set`, 'open']);
  else if (phase === 'Degraded' || !isExcusedOnPurpose(reason)) tags.push([`${commit}:set`, 'short']);
  return tags;
}

/** Whether a readiness taint keeps pods off the node. */
export const isGated = ({ claims, isNew, holds }: NodeReport): boolean =>
  claims.length > 0 && (isNew || holds.some(({ lane }) => lane === TAINT_POOL));

function slotTags(slots: readonly Slot[]): Tag[] {
  return slots.flatMap((slot): Tag[] => {
    const pool: Tag = [`${slot.key}:lane`, poolTag(slot)];
    return slot.lane === WORK_POOL && slot.zone !== undefined
      ? [pool, [`${slot.key}:zone`, slot.zone]]
      : [pool];
  });
}

const warningTags = (warnings: NodeReport['warnings']): Tag[] =>
  warnings.map(({ key = '', message }) => [`${key}:warning`, message]);

function tagsOf(report: NodeReport, grant: Grant | undefined): Tag[] {
  const { isNew, controlPlane, gone, standings, requests, warnings } = report;
  const tags = standings.flatMap((status) => statusTags(status, report, grant?.commit === status.commit));
  if (report.awaitsReplacement)
    return [
      ...tags,
      ['node', 'awaitsReplacement'],
      ['node', 'unavailable'],
      ...slotTags(report.holds),
      ...warningTags(warnings),
    ];
  if (gone) return [...tags, ['gone', report.name]];
  const holds = grant ? [...report.holds, grant] : report.holds;
  const unavailable = !report.ready || report.cordoned || holds.some(({ cordon }) => cordon);
  tags.push(['node', isNew ? 'new' : 'inService']);
  if (report.claims.length > 0) tags.push(['node', 'claimed']);
  if (report.maintenance) tags.push(['node', 'inMaintenance']);
  if (isGated(report)) tags.push(['node', 'gated']);
  if (standings.some(({ phase }) => isActivePhase(phase))) tags.push(['node', 'active']);
  if (controlPlane && holds.some(isForHostWork)) tags.push(['node', 'controlPlaneAtWork']);
  if (!isNew) {
    const isCounted =
      !report.maintenance?.uncounted && !(grant?.uncounted && report.ready && !report.cordoned);
    if (unavailable && isCounted) tags.push(['node', 'unavailable']);
    if (unavailable && controlPlane) tags.push(['node', 'controlPlaneDown']);
    tags.push(...slotTags(holds));
  }
  if (!grant) for (const request of requests) tags.push(['queue', JSON.stringify(queueOf(request, report))]);
  return [...tags, ...warningTags(warnings)];
}

const canUse = ({ uid, seq, unwritable }: NodeReport, grant: Grant): boolean =>
  grant.uid === uid && grant.seq === seq && (!unwritable || grant.gate === true);

/**
 * A cluster's nodes, indexed by everything that the cluster job counts. One node's change costs the same in any size
 * of cluster. A grant counts from the moment it is given, so no budget rests on the watch having caught up.
 */
export class NodeIndex {
  /** What the nodes' annotations record. The `DesiredStateTracker` keeps it current. */
  readonly records = new NodeRecords();
  private readonly byId = new Map<string, NodeReport>();
  private readonly granted = new Map<string, Grant>();
  private readonly index = new Map<string, Map<string, Set<string>>>();

  private readonly sorted = new WeakMap<ReadonlySet<string>, string[]>();

  get reports(): ReadonlyMap<string, NodeReport> {
    return this.byId;
  }

  get grants(): ReadonlyMap<string, Grant> {
    return this.granted;
  }

  /** The ids of the nodes with a tag. */
  nodes(group: string, value: string): ReadonlySet<string> {
    return this.index.get(group)?.get(value) ?? NONE;
  }

  group(group: string): ReadonlyMap<string, ReadonlySet<string>> {
    return this.index.get(group) ?? new Map();
  }

  /** Whether any node, deleted ones included, is degraded in this commit or excused other than on purpose. */
  hasProblems(commit: number): boolean {
    return this.nodes(`${commit}:set`, 'problem').size > 0;
  }

  /** The resources that have such a node in any commit. */
  resourcesWithProblems(): Iterable<string> {
    return this.group('problem').keys();
  }

  /** A queue's nodes by name. It is sorted again only when a node has joined it. */
  *queued(id: string): Generator<string> {
    const nodes = this.nodes('queue', id);
    const order = this.sorted.get(nodes) ?? [...nodes].sort().reverse();
    this.sorted.set(nodes, order);
    while (order.length > 0 && !nodes.has(order.at(-1) ?? '')) order.pop();
    for (let index = order.length - 1; index >= 0; index--) {
      const node = order[index] ?? '';
      if (nodes.has(node)) yield node;
    }
  }

  /** The reports of deleted nodes that had this name. */
  departed(name: string): NodeReport[] {
    return [...this.nodes('gone', name)].flatMap((id) => this.byId.get(id) ?? []);
  }

  status(id: string, commit: number): ChangeStatus | undefined {
    return this.byId.get(id)?.standings.find((status) => status.commit === commit);
  }

  /** Takes a node's new report. A grant that the node has since written past is dropped. */
  set(report: NodeReport): void {
    const id = reportId(report);
    this.retag(id, () => {
      this.byId.set(id, report);
      const grant = this.granted.get(id);
      if (grant && !canUse(report, grant)) this.granted.delete(id);
    });
  }

  delete(id: string): void {
    this.retag(id, () => {
      this.byId.delete(id);
      this.granted.delete(id);
    });
  }

  grant(grant: Grant): void {
    const report = this.byId.get(grant.node);
    if (report && canUse(report, grant)) this.retag(grant.node, () => this.granted.set(grant.node, grant));
  }

  private tags(id: string): Tag[] {
    const report = this.byId.get(id);
    return report ? tagsOf(report, this.granted.get(id)) : [];
  }

  /** Tags that a node keeps are left in place, so that summaries keep their order and queues stay sorted. */
  private retag(id: string, change: () => void): void {
    const before = this.tags(id);
    change();
    const after = this.tags(id);
    const kept = new Map<string, string[]>();
    for (const [group, value] of after) kept.set(group, [...(kept.get(group) ?? []), value]);
    for (const [group, value] of before) {
      if (kept.get(group)?.includes(value)) continue;
      const values = this.index.get(group);
      values?.get(value)?.delete(id);
      if (values?.get(value)?.size === 0) values.delete(value);
      if (values?.size === 0) this.index.delete(group);
    }
    for (const [group, value] of after) {
      const values = this.index.get(group) ?? new Map<string, Set<string>>();
      const nodes = values.get(value) ?? new Set<string>();
      if (!nodes.has(id)) this.sorted.delete(nodes);
      this.index.set(group, values.set(value, nodes.add(id)));
    }
  }
}
