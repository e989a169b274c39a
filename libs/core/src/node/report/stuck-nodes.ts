import {
  type ChangeStatus,
  isActivePhase,
  messageOf,
  type NodeReport,
  selectsNode,
  STATE_ANNOTATION,
  TAINT_POOL,
} from '#model';
import { rolloutsOf } from '../../cluster/desired-state.js';
import type { NodeInput, WriteRefusal } from '../input.js';
import { failureId } from '../state/change-record.js';
import { verifiedWithoutState } from '../trust/verified.js';
import { identityOf } from './identity.js';

/* The reports of nodes that Drover can do nothing about. */

/** It keeps what the last report knew, and has a `seq` that matches no grant. */
function excusedReport(
  input: NodeInput,
  commits: readonly Pick<ChangeStatus, 'key' | 'commit' | 'member'>[],
  reason: 'UnreadableState' | 'DecisionFailed',
  message: string,
): NodeReport {
  const { node, previous } = input;
  return {
    ...identityOf(node),
    seq: -1,
    isNew: false,
    neverReady: previous?.neverReady ?? false,
    claims: [],
    standings: commits.map(({ key, commit, member }) => ({
      key,
      commit,
      member,
      phase: 'Excused',
      reason,
      message,
    })),
    holds: [],
    requests: [],
    warnings: [{ message }],
    verified: node.malformed ? previous?.verified : verifiedWithoutState(input),
  };
}

/** `asBlank` is the report that the node would have with no state, which shows the rollouts that concern it. */
export function unreadableReport(input: NodeInput, asBlank: NodeReport): NodeReport {
  const { malformed } = input.node;
  const message = malformed
    ? `Its Node object cannot be read (${malformed}), and is left alone.`
    : `Its ${STATE_ANNOTATION} annotation cannot be read, and is left alone. Repair or remove the annotation.`;
  return { ...excusedReport(input, asBlank.standings, 'UnreadableState', message), isNew: asBlank.isNew };
}

/** Nothing that might throw again is asked, so the node is excused from every rollout whose `nodes` matches it. */
export function undecidableReport(input: NodeInput, error: unknown): NodeReport {
  const commits = [...input.desired.resources.values()].flatMap(({ key, reaching, current }) => {
    const { commit, action, spec } = current.revision;
    const applies =
      reaching.includes(commit) && action !== 'delete' && selectsNode(spec.nodes, input.node, input.now);
    return applies ? [{ key, commit, member: current.released }] : [];
  });
  const message = `Drover failed to work out its next step, and leaves it alone: ${messageOf(error).slice(0, 200)}`;
  // It may be in the middle of a change, so it keeps its slots.
  const { holds = [], claims = [] } = input.previous ?? {};
  return { ...excusedReport(input, commits, 'DecisionFailed', message), holds, claims };
}

/** Nothing can be stored on the node, so only its report says that its changes have failed. */
export function unwritableReport(
  report: NodeReport,
  { desired }: NodeInput,
  { message, at }: WriteRefusal,
): NodeReport {
  const released = [...desired.resources.values()]
    .flatMap(rolloutsOf)
    .flatMap((rollout) => (rollout.released ? rollout.revision.commit : []));
  const failure = failureId(report.name, at);
  const failed = {
    phase: 'Degraded',
    reason: 'WriteRefused',
    message,
    failure,
    since: at,
    deadline: undefined,
  } as const;
  const isStuck = ({ phase, commit }: ChangeStatus) =>
    isActivePhase(phase) || (phase === 'Pending' && released.includes(commit));
  return {
    ...report,
    unwritable: true,
    standings: report.standings.map((status) => (isStuck(status) ? { ...status, ...failed } : status)),
    // Like any degraded node it gives up its slot. If it is cordoned, it still counts as unavailable.
    holds: report.holds.filter(({ lane }) => lane === TAINT_POOL),
    requests: report.requests.filter(({ gate }) => gate),
  };
}
