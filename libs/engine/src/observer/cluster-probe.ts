import { readState } from '#core';
import type { RequestRecord } from '#kube';
import { isActivePhase, messageOf, type Transition } from '#model';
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

export interface ProbeContext {
  control: Control;
  journal: Journal;
  telemetry: Telemetry;
  log: Log;
}

/** What a probe may look at in the owner that it is attached to. */
export interface Probed {
  view?: ClusterView;
  queueDepth(): number;
}

/** Turns what one cluster's owner does into spans, metrics, log lines and Kubernetes Events. It never makes the owner wait. */
export class ClusterProbe {
  private readonly events?: NodeEvents;
  /** By each node whose job has yet to write: when the job was asked for. */
  private readonly unwritten = new Map<string, number>();

  constructor(
    private readonly context: ProbeContext,
    private readonly cluster: string,
    readonly probed: Probed,
  ) {
    this.events =
      probed.view &&
      new NodeEvents(probed.view.api.connection, (why) => {
        context.telemetry.instruments.droppedEvents.add(1, { cluster });
        context.log.debug({ cluster }, `An Event was not written: ${messageOf(why)}`);
      });
  }

  async job<Result>(node: string, askedAt: number, run: () => Promise<Result>): Promise<Result> {
    this.unwritten.set(node, askedAt);
    try {
      return await run();
    } finally {
      this.unwritten.delete(node);
    }
  }

  requested(call: RequestRecord): void {
    const { cluster } = this;
    const { method, node, status, end } = call;
    const { kubeRequests, eventToWrite } = this.context.telemetry.instruments;
    kubeRequests.add(1, { cluster, method, code: String(status) });
    if (node === undefined) return;
    const askedAt = this.unwritten.get(node);
    if (askedAt !== undefined && method === 'PATCH' && status === 200) {
      eventToWrite.record((end - askedAt) / 1000, { cluster });
      this.unwritten.delete(node);
    }

    // By the next turn the answer is in the cache, so a write goes under the phase that it opened.
    if (this.context.telemetry.tracing) setImmediate(() => this.traceCall(node, call));
  }

  private traceCall(name: string, call: RequestRecord): void {
    const node = this.probed.view?.nodes.items.get(name);
    const state = node && readState(node);
    if (!node || !state) return;
    // A write that failed to begin a change is no part of the change before it.
    const last = call.method === 'PATCH' && call.status !== 200 ? undefined : state.last?.at(-1);
    const stay = state.active ?? (last && { ...last, phase: last.to, since: last.time });
    if (stay) exportSpans([callSpan({ cluster: this.cluster, name, uid: node.uid }, stay, call)]);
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
      { ...about, trace_id: changeTraceId(node, transition) },
      `The node is ${to}.`,
    );
    this.events?.tell(node, transition);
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
