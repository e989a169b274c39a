import { readState } from '#core';
import { NODES, type RequestRecord } from '#kube';
import { isActivePhase, messageOf, type StoredState, type Transition } from '#model';
import type { Journal } from '#store';
import {
  callSpan,
  changeSpan,
  changeTraceId,
  exportSpans,
  isOutcome,
  type Log,
  type NodeIdentity,
  phaseSpans,
  type Telemetry,
} from '#telemetry';
import type { Control } from '../control.js';
import type { ClusterView } from '../owner/cluster-view.js';
import { NodeEvents } from './node-events.js';

export interface ObserverContext {
  control: Control;
  journal: Journal;
  telemetry: Telemetry;
  log: Log;
}

/** What the observer reads from the cluster's owner. */
export interface ObservedOwner {
  view?: ClusterView;
  queueDepth(): number;
  /** The commit for which a node is waiting to be admitted. */
  nextCommit(node: string): number | undefined;
}

const isNodeWrite = ({ method, path }: RequestRecord) => method === 'PATCH' && path.startsWith(NODES.path);

/** Requests that come before a change starts: listing the node's pods, and a first write that failed. */
const precedesChange = (call: RequestRecord) =>
  call.path === '/api/v1/pods' || (isNodeWrite(call) && call.status !== 200);

const phaseStartedBy = ({ at, to, time, message }: Transition) => ({ at, phase: to, since: time, message });

/**
 * Turns what one cluster's owner does into spans, metrics, log lines and Kubernetes Events. It never makes
 * the owner wait.
 */
export class ClusterObserver {
  private readonly events?: NodeEvents;
  /** When each running node job was queued, by node. A job is removed at its first successful write. */
  private readonly awaitingWrite = new Map<string, number>();

  constructor(
    private readonly context: ObserverContext,
    private readonly cluster: string,
    readonly owner: ObservedOwner,
  ) {
    this.events =
      owner.view &&
      new NodeEvents(owner.view.api, (why) => {
        context.telemetry.instruments.droppedEvents.add(1, { cluster });
        context.log.debug({ cluster }, `An Event was not written: ${messageOf(why)}`);
      });
  }

  async job<Result>(node: string, queuedAt: number, run: () => Promise<Result>): Promise<Result> {
    this.awaitingWrite.set(node, queuedAt);
    try {
      return await run();
    } finally {
      this.awaitingWrite.delete(node);
    }
  }

  requested(call: RequestRecord): void {
    const { cluster } = this;
    const { method, node, status, end } = call;
    const { kubeRequests, eventToWrite } = this.context.telemetry.instruments;
    kubeRequests.add(1, { cluster, method, code: String(status) });
    if (node === undefined) return;
    const queuedAt = this.awaitingWrite.get(node);
    if (queuedAt !== undefined && isNodeWrite(call) && status === 200) {
      eventToWrite.record((end - queuedAt) / 1000, { cluster });
      this.awaitingWrite.delete(node);
    }

    // Wait until the response is in the node cache, so that a write's span goes under the phase that it started.
    if (this.context.telemetry.tracing) setImmediate(() => this.traceCall(node, call));
  }

  private traceCall(name: string, call: RequestRecord): void {
    const node = this.owner.view?.nodes.items.get(name);
    const state = node && readState(node);
    const parent = state && this.parentOf(name, state, call);
    if (parent) exportSpans([callSpan({ cluster: this.cluster, name, uid: node.uid }, parent, call)]);
  }

  /** The parent of a request's span: a phase, or the change itself if the node has not started it yet. */
  private parentOf(node: string, { active, last }: StoredState, call: RequestRecord) {
    if (call.transition) return phaseStartedBy(call.transition);
    const isForNextChange = call.commit !== undefined || (!active && precedesChange(call));
    if (!isForNextChange) {
      const newest = last?.at(-1);
      return active ?? (newest && phaseStartedBy(newest));
    }
    const commit = call.commit ?? this.owner.nextCommit(node);
    const at = this.context.control.fleet.state.commits.get(String(commit))?.at;
    if (at === undefined) return undefined;
    return active?.at === at ? active : { at };
  }

  /** Called once for each transition, after it is in the journal. */
  journalled(node: NodeIdentity, transition: Transition): void {
    const { telemetry, log } = this.context;
    const { key, commit, from, to, time, since, reason } = transition;
    const [kind] = key.split('/');
    if (from !== to) telemetry.instruments.transitions.add(1, { cluster: node.cluster, kind, phase: to });
    if (isActivePhase(from) && since !== undefined)
      telemetry.instruments.phaseDuration.record((time - since) / 1000, { kind, phase: from });
    const about = { cluster: node.cluster, node: node.name, resource: key, commit, reason };
    log[to === 'Degraded' ? 'warn' : 'debug'](
      { trace_id: changeTraceId(node, transition), ...about },
      `The node is ${to}.`,
    );
    this.events?.record(node, transition);
    if (!telemetry.tracing) return;
    exportSpans(phaseSpans(node, transition));
    if (isOutcome(transition))
      this.traceChange(node, transition).catch((error: unknown) => log.debug(about, messageOf(error)));
  }

  private async traceChange(node: NodeIdentity, outcome: Transition): Promise<void> {
    const { control, journal } = this.context;
    const commit = control.fleet.state.commits.get(String(outcome.commit));
    const entries = await journal.ofNode(node.cluster, node.name);
    exportSpans(changeSpan(node, outcome, entries, commit?.at === outcome.at ? commit : undefined));
  }
}
