import type { V1ContainerStatus, V1Node, V1Pod, V1PodDisruptionBudget } from '@kubernetes/client-node';
import {
  type DisruptionBudget,
  type LabelSelector,
  type Node,
  type NodePool,
  type NodeTaint,
  taintId,
  type TaskPod,
  type Workload,
} from '#model';

/** The client's types as they are on the wire, where times are text. */
export type Wire<Value> = Value extends Date
  ? string
  : Value extends object
    ? { [Key in keyof Value]: Wire<Value[Key]> }
    : Value;
export type WireNode = Wire<V1Node>;
export type WirePod = Wire<V1Pod>;

const timeOf = (text: string | null | undefined) => (text ? Date.parse(text) : undefined);

/** Keeps what Drover reads, which leaves out the bulk of a Node: its images and its managed fields. */
export function trimNode({ metadata = {}, spec = {}, status = {} }: WireNode): Node {
  return {
    name: metadata.name ?? '',
    uid: metadata.uid ?? '',
    resourceVersion: metadata.resourceVersion ?? '',
    createdAt: timeOf(metadata.creationTimestamp) ?? 0,
    labels: metadata.labels ?? {},
    annotations: metadata.annotations ?? {},
    taints: spec.taints ?? [],
    unschedulable: spec.unschedulable ?? false,
    conditions: (status.conditions ?? []).map((condition) => ({
      type: condition.type,
      status: condition.status,
      since: timeOf(condition.lastTransitionTime),
      heartbeat: timeOf(condition.lastHeartbeatTime),
    })),
    bootId: status.nodeInfo?.bootID ?? '',
    volumes: (status.volumesAttached ?? []).map(({ name }) => name),
  };
}

function endOf(
  status: NonNullable<WirePod['status']>,
  containers: Wire<V1ContainerStatus>[],
): TaskPod['ended'] {
  const ended = containers.flatMap(({ state }) => state?.terminated ?? []);
  const runner = status.containerStatuses?.[0]?.state?.terminated;
  const last = ended.find(({ exitCode }) => exitCode !== 0) ?? runner;
  if (last) return { exitCode: last.exitCode, reason: last.reason ?? '', message: last.message ?? '' };
  if (status.phase !== 'Succeeded' && status.phase !== 'Failed') return undefined;
  return {
    exitCode: status.phase === 'Succeeded' ? 0 : undefined,
    reason: status.reason ?? status.phase,
    message: status.message ?? '',
  };
}

export function trimTaskPod({ metadata = {}, spec, status = {} }: WirePod): TaskPod {
  const containers = [...(status.initContainerStatuses ?? []), ...(status.containerStatuses ?? [])];
  const [waiting] = containers.flatMap(({ state }) => state?.waiting ?? []);
  return {
    name: metadata.name ?? '',
    uid: metadata.uid ?? '',
    resourceVersion: metadata.resourceVersion ?? '',
    node: spec?.nodeName ?? '',
    deleting: Boolean(metadata.deletionTimestamp),
    waiting: waiting && { reason: waiting.reason ?? '', message: waiting.message ?? '' },
    ended: endOf(status, containers),
  };
}

export function trimWorkload({ metadata = {}, spec, status }: WirePod): Workload {
  const controller =
    metadata.ownerReferences?.find((owner) => owner.controller) ?? metadata.ownerReferences?.[0];
  return {
    node: spec?.nodeName ?? '',
    namespace: metadata.namespace ?? '',
    name: metadata.name ?? '',
    uid: metadata.uid ?? '',
    labels: metadata.labels ?? {},
    controller: controller && { kind: controller.kind, uid: controller.uid },
    createdAt: timeOf(metadata.creationTimestamp) ?? 0,
    mirror: metadata.annotations?.['kubernetes.io/config.mirror'] !== undefined,
    emptyDir: spec?.volumes?.some(({ emptyDir }) => emptyDir) ?? false,
    volumes: spec?.volumes?.filter((volume) => volume.persistentVolumeClaim ?? volume.ephemeral).length ?? 0,
    finished: status?.phase === 'Succeeded' || status?.phase === 'Failed',
    deleting: Boolean(metadata.deletionTimestamp),
  };
}

export function trimBudget({ metadata = {}, spec, status }: Wire<V1PodDisruptionBudget>): DisruptionBudget {
  const { namespace = '', name = '' } = metadata;
  return {
    namespace,
    name,
    selector: spec?.selector as LabelSelector | undefined,
    allowed: status?.disruptionsAllowed ?? 0,
  };
}

export interface WirePool {
  metadata: { name: string };
  spec?: { template?: { spec?: { startupTaints?: NodeTaint[] } } };
}

export const trimPool = ({ metadata, spec }: WirePool): NodePool => ({
  name: metadata.name,
  startupTaints: (spec?.template?.spec?.startupTaints ?? []).map(taintId),
});
