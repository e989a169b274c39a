import {
  type ChangeStatus,
  CHECK_POOL,
  isActivePhase,
  type NodeReport,
  own,
  type Slot,
  type SlotRequest,
  TAINT_POOL,
  WORK_POOL,
} from '#model';
import { topologyOf } from '../../fleet/policy.js';
import { isQueued } from '../../kind/kind.js';
import type { NodeQueue } from '../choose/queue.js';
import type { NextState } from '../next-state.js';
import { holdOn } from '../resource/hold.js';
import { whyLeftAlone } from '../resource/left-alone.js';
import { resourcesOf, type ResourceState } from '../resource/resource-state.js';
import { lastVerified, verifiedOf } from '../trust/verified.js';
import { statusOfEntry, statusOfUnqueued } from './change-status.js';
import { identityOf } from './identity.js';

/** What a report takes from the rest of the decision. */
export interface Findings {
  queue: NodeQueue;
  requests: SlotRequest[];
  warnings: NodeReport['warnings'];
  /** The keys of the resources that a write is about to change something for. */
  awaitingWrite?: ReadonlySet<string>;
}

/** While the node's job keeps failing, that is the reason why its changes are not moving. */
function withFault(status: ChangeStatus, fault: string | undefined): ChangeStatus {
  const shouldBeMoving = status.reason === 'Queued' || isActivePhase(status.phase);
  return fault && shouldBeMoving ? { ...status, reason: 'RequestFailing', message: fault } : status;
}

function slotOfActiveChange({ state: { active }, input, node }: NextState): Slot[] {
  if (!active || (!active.terms.slot && !active.progress.touched)) return [];
  const { key, commit, terms } = active;
  // A node that came back late was given no slot, but counts against `maxNodes` until it is verified.
  const { pool: lane, mayCordon: cordon } = terms.slot ?? { pool: WORK_POOL, mayCordon: false };
  const resource = input.desired.resources.get(key);
  // What a lost store began may be anything.
  const hostWork = !resource || resource.kind.work !== undefined || undefined;
  return [
    {
      key,
      commit,
      lane,
      cordon,
      hostWork,
      ...(resource && topologyOf(resource.current.policy, node.labels)),
    },
  ];
}

function slotOfVerification({ state: { verification }, input }: NextState): Slot[] {
  const revision = verification && input.desired.resources.get(verification.key)?.current.revision;
  return revision ? [{ key: revision.key, commit: revision.commit, lane: CHECK_POOL, cordon: false }] : [];
}

function slotsOfTaints({ state }: NextState, unqueued: readonly ResourceState[]): Slot[] {
  return unqueued
    .filter(({ key }) => Object.values(state.managed).some(({ owners }) => owners.includes(key)))
    .map(({ key, desired }) => ({
      key,
      commit: desired.current.revision.commit,
      lane: TAINT_POOL,
      cordon: false,
    }));
}

function leftAloneWarnings(
  { state, input }: NextState,
  resources: readonly ResourceState[],
): NodeReport['warnings'] {
  const recorded = new Set([...Object.keys(state.records), ...(state.active ? [state.active.key] : [])]);
  const { resources: known, retired } = input.desired;
  const unknown = [...recorded].filter((key) => !known.has(key) && !retired.has(key));
  return [
    ...unknown.map((key) => ({
      message: `It records ${key}, which the store does not know, and that is left alone.`,
    })),
    ...resources.flatMap((resource) => {
      const message = whyLeftAlone(resource);
      return message ? [{ key: resource.key, message }] : [];
    }),
  ];
}

/** By resource key: the commit that the node records, or else is at work on, where Drover can have started it. */
function believedCommits({ state, input, selections }: NextState): Record<string, number> {
  const verified = lastVerified(input);
  const isBelieved = (key: string, at: number) =>
    selections.get(key)?.canHaveStarted(at) ?? (!verified || own(verified.commits, key) === at);
  // A change has no record until it has something to note. Without it here, it would look forged once it is unselected.
  const started = { ...(state.active && { [state.active.key]: state.active }), ...state.records };
  const commits = Object.entries(started).map(([key, { at }]) => [key, at] as const);
  return Object.fromEntries(commits.filter(([key, at]) => isBelieved(key, at)));
}

/**
 * The node as it is stored, and never as it is only about to be, because budgets and halts are counted from reports.
 * So `stored` must hold no change that has yet to be written.
 */
export function reportOf(
  stored: NextState,
  { queue, requests, warnings, awaitingWrite }: Findings,
): NodeReport {
  const { node, state, input } = stored;
  const resources = resourcesOf(stored);
  const unqueued = resources.filter(({ kind }) => !isQueued(kind));
  const statuses = [
    ...queue.entries.map(statusOfEntry),
    ...unqueued.flatMap(
      (resource) => statusOfUnqueued(resource, awaitingWrite?.has(resource.key) ?? false) ?? [],
    ),
  ];
  const hold = holdOn(stored);
  const taints = Object.keys(state.managed).filter((id) => id.startsWith('taint:'));
  return {
    seq: state.seq,
    ...identityOf(node),
    maintenance: hold && { uncounted: hold.uncounted || undefined },
    isNew: stored.isNew,
    neverReady: stored.neverReady,
    claims: state.cordon?.placedByDrover ? ['cordon', ...taints] : taints,
    standings: statuses.map((status) => withFault(status, input.fault)),
    holds: [...slotOfActiveChange(stored), ...slotOfVerification(stored), ...slotsOfTaints(stored, unqueued)],
    requests,
    warnings: [...warnings, ...leftAloneWarnings(stored, resources)],
    verified: verifiedOf(input, state.managed, believedCommits(stored)),
  };
}

/** The commit that the node is about to start: the one that it asks a slot for, or whose first write is still ahead. */
export function nextCommitOf(report: NodeReport | undefined): number | undefined {
  const isNext = ({ phase, reason }: ChangeStatus) =>
    phase === 'Pending' && (reason === 'Queued' || reason === 'RequestFailing');
  return (report?.requests[0] ?? report?.standings.find(isNext))?.commit;
}
