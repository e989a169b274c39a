import { createHash } from 'node:crypto';
import { ROOT_CONTEXT, SpanStatusCode, trace, TraceFlags } from '@opentelemetry/api';
import { isActivePhase, type Transition } from '#model';

export interface NodeIdentity {
  cluster: string;
  name: string;
  uid: string;
}

/** Starts exporting, if an endpoint is set. Returns what flushes and stops it. */
export async function startTracing(env: NodeJS.ProcessEnv): Promise<() => Promise<void>> {
  if (!env.OTEL_EXPORTER_OTLP_ENDPOINT && !env.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT)
    return () => Promise.resolve();
  const { NodeSDK } = await import('@opentelemetry/sdk-node');
  // Given no readers or processors at all, the SDK would export metrics and logs too.
  const sdk = new NodeSDK({
    serviceName: env.OTEL_SERVICE_NAME ?? 'drover',
    metricReaders: [],
    logRecordProcessors: [],
  });
  sdk.start();
  return () => sdk.shutdown();
}

/** Derived, not stored, so that every replica puts a node's change in the same trace. */
export const changeTraceId = (node: NodeIdentity, { at }: Pick<Transition, 'at'>): string =>
  createHash('sha256').update(`${node.uid}/${at}`).digest('hex').slice(0, 32);

/** Each transition opens a phase. An active phase gets its span when it ends; any other has no length and gets it at once. */
export function traceTransition(node: NodeIdentity, transition: Transition): void {
  const { key, commit, from, to, time, since = time, reason } = transition;
  const traceId = changeTraceId(node, transition);
  const parent = trace.setSpanContext(ROOT_CONTEXT, {
    traceId,
    spanId: traceId.slice(16),
    traceFlags: TraceFlags.SAMPLED,
    isRemote: true,
  });
  const attributes = {
    'k8s.cluster.name': node.cluster,
    'k8s.node.name': node.name,
    'drover.resource': key,
    'drover.commit': commit,
  };
  const tracer = trace.getTracer('drover');
  if (isActivePhase(from)) tracer.startSpan(from, { startTime: since, attributes }, parent).end(time);
  if (isActivePhase(to)) return;
  const span = tracer.startSpan(
    to,
    { startTime: time, attributes: { ...attributes, 'drover.reason': reason } },
    parent,
  );
  if (to === 'Degraded') span.setStatus({ code: SpanStatusCode.ERROR, message: reason });
  span.end(time);
}
