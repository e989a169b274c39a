import { SpanKind } from '@opentelemetry/api';
import {
  type Commit,
  isActivePhase,
  type JournalEntry,
  type NodePhase,
  PROBE_ENDS,
  type Transition,
} from '#model';
import { commitSpan } from './rollout.js';
import { derivedSpan, derivedTraceId, type FinishedSpan } from './span.js';

export interface NodeIdentity {
  cluster: string;
  name: string;
  uid: string;
}

/** One period that a node spends in one phase. `at` is the time of the change's commit. */
interface PhasePeriod {
  at: number;
  phase: NodePhase;
  since: number;
}

interface KubeCall {
  method: string;
  path: string;
  /** 0 when no answer came. */
  status: number;
  start: number;
  end: number;
}

export const changeTraceId = (node: NodeIdentity, { at }: Pick<Transition, 'at'>): string =>
  derivedTraceId(node.uid, at);

const rootOf = (node: NodeIdentity, change: Pick<Transition, 'at'>) =>
  derivedSpan(changeTraceId(node, change));

/** One write may add several taints at one moment, so `message`, which names the taint, is part of the id. */
const spanOf = (node: NodeIdentity, period: PhasePeriod, message = '') =>
  derivedSpan(changeTraceId(node, period), period.phase, period.since, message);

const nodeAttributes = ({ cluster, name, uid }: NodeIdentity) => ({
  'k8s.cluster.name': cluster,
  'k8s.node.name': name,
  'k8s.node.uid': uid,
});

const changeAttributes = (node: NodeIdentity, { key, commit }: Transition) => ({
  'drover.resource': key,
  'drover.commit': commit,
  ...nodeAttributes(node),
});

/** Whether this transition ends the node's change, at least until a retry. */
export function isOutcome(transition: Partial<Pick<Transition, 'from' | 'to' | 'reason'>>): boolean {
  const { from = 'Pending', to = 'Pending', reason } = transition;
  if (to !== 'Pending') return !isActivePhase(to);
  return isActivePhase(from) && !Object.values(PROBE_ENDS).some((end) => end.reason === reason);
}

/**
 * Each transition opens a phase. An active phase gets its span when it ends; any other has no length and gets
 * it at once.
 */
export function phaseSpans(node: NodeIdentity, transition: Transition): FinishedSpan[] {
  const { at, from, to, time, since = time, reason, message } = transition;
  const attributes = changeAttributes(node, transition);
  const shared = {
    parent: rootOf(node, transition),
    end: time,
    error: to === 'Degraded' ? reason : undefined,
  };
  const spans: FinishedSpan[] = [];
  if (isActivePhase(from))
    spans.push({
      name: from,
      ...shared,
      id: spanOf(node, { at, phase: from, since }),
      start: since,
      attributes,
    });
  if (!isActivePhase(to))
    spans.push({
      name: to,
      ...shared,
      id: spanOf(node, { at, phase: to, since: time }, message),
      start: time,
      attributes: { 'drover.reason': reason, 'drover.message': message, ...attributes },
    });
  return spans;
}

/**
 * The root span of a node's change, from its first transition to its first outcome in the node's journal.
 * For a later outcome, as after a retry, this returns nothing: its phases go under the same root.
 */
export function changeSpan(
  node: NodeIdentity,
  outcome: Transition,
  journal: readonly JournalEntry[],
  commit: Commit | undefined,
): FinishedSpan[] {
  const id = rootOf(node, outcome);
  const entries = journal.filter(({ traceId }) => traceId === id.traceId);
  const first = entries.find(isOutcome);
  if (first?.time !== outcome.time || first.to !== outcome.to || first.message !== outcome.message) return [];
  return [
    {
      name: 'node change',
      id,
      link: commit && commitSpan(commit),
      start: entries[0]?.time ?? outcome.time,
      end: outcome.time,
      attributes: changeAttributes(node, outcome),
      error: outcome.to === 'Degraded' ? outcome.reason : undefined,
    },
  ];
}

/** A call that is made before the change's first phase goes under its root. */
export function callSpan(
  node: NodeIdentity,
  period: (PhasePeriod & { message?: string }) | Pick<PhasePeriod, 'at'>,
  call: KubeCall,
): FinishedSpan {
  const { method, path, status, start, end } = call;
  const template = path.replace(
    /\/(nodes|namespaces|pods|configmaps|secrets|services|persistentvolumes|persistentvolumeclaims)\/[^/]+/g,
    '/$1/{name}',
  );
  return {
    name: `${method} ${template}`,
    parent: 'phase' in period ? spanOf(node, period, period.message) : rootOf(node, period),
    kind: SpanKind.CLIENT,
    start,
    end,
    attributes: {
      'http.request.method': method,
      ...nodeAttributes(node),
      'http.response.status_code': status || undefined,
      'url.path': path,
    },
    error: status === 0 || status >= 400 ? String(status || 'no answer') : undefined,
  };
}
