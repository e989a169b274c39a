import pRetry from 'p-retry';
import { type Connection, hasStatus, type KubeRequest, type WireNode, type WirePod } from '#kube';

export interface Condition {
  type: string;
  status: 'True' | 'False' | 'Unknown';
}

export interface NodeOptions {
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  taints?: { key: string; value?: string; effect: string }[];
  unschedulable?: boolean;
  ready?: boolean;
  /** Merged into the Node's `status.nodeInfo`. */
  nodeInfo?: Record<string, string>;
  /** Merged into the Node's `status.capacity`. */
  capacity?: Record<string, string>;
}

type ContainerState = NonNullable<NonNullable<WirePod['status']>['containerStatuses']>[number]['state'];

const NOT_READY_TAINT = 'node.kubernetes.io/not-ready';
const STRATEGIC = 'application/strategic-merge-patch+json';
const CAPACITY = { cpu: '64', memory: '256Gi', pods: '110' };

const podPath = ({ metadata = {} }: WirePod) =>
  `/api/v1/namespaces/${metadata.namespace ?? ''}/pods/${metadata.name ?? ''}`;

function stamped(condition: Condition) {
  const now = new Date().toISOString();
  return { ...condition, lastHeartbeatTime: now, lastTransitionTime: now };
}

/** The writes that one node's kubelet makes. Like a kubelet, it keeps trying while the API server is away. */
export class KubeletApi {
  private readonly path: string;

  constructor(
    private readonly connection: Connection,
    private readonly name: string,
    private readonly signal: AbortSignal,
  ) {
    this.path = `/api/v1/nodes/${name}`;
  }

  async register(bootID: string, options: NodeOptions): Promise<void> {
    const { labels, annotations, taints, unschedulable, ready = true, nodeInfo, capacity } = options;
    const body = {
      metadata: { name: this.name, labels: { 'kubernetes.io/hostname': this.name, ...labels }, annotations },
      spec: { taints, unschedulable },
      status: {
        capacity: { ...CAPACITY, ...capacity },
        conditions: [stamped({ type: 'Ready', status: ready ? 'True' : 'False' })],
        nodeInfo: { bootID, architecture: 'amd64', operatingSystem: 'linux', ...nodeInfo },
      },
    };
    let node = await this.connection.send<WireNode>({ method: 'POST', path: '/api/v1/nodes', body });
    // Admission taints every new node, and the controller that would lift the taint is not running.
    await pRetry(() => this.liftAdmissionTaint(node), {
      minTimeout: 0,
      shouldRetry: ({ error }) => hasStatus(error, 422),
      onFailedAttempt: async () => {
        node = await this.connection.send<WireNode>({ path: this.path });
      },
    });
  }

  async unregister(): Promise<void> {
    await this.connection.find({ method: 'DELETE', path: this.path });
  }

  reportNode(condition: Condition, bootID?: string): Promise<void> {
    return this.patchStatus({ conditions: [stamped(condition)], nodeInfo: { bootID } });
  }

  reportInfo(nodeInfo: Record<string, string>): Promise<void> {
    return this.patchStatus({ nodeInfo });
  }

  private patchStatus(status: object): Promise<void> {
    return this.write({
      method: 'PATCH',
      path: `${this.path}/status`,
      contentType: STRATEGIC,
      body: { status },
    });
  }

  reportPod(pod: WirePod, phase: string, state: ContainerState): Promise<void> {
    const ready = phase === 'Running';
    const containers = pod.spec?.containers ?? [];
    const status = {
      phase,
      conditions: [{ type: 'Ready', status: ready ? 'True' : 'False' }],
      containerStatuses: containers.map(({ name, image }) => ({ name, image, ready, state })),
    };
    const body = { metadata: { uid: pod.metadata?.uid }, status };
    return this.write({ method: 'PATCH', path: `${podPath(pod)}/status`, contentType: STRATEGIC, body });
  }

  rejectPod(pod: WirePod, why: { reason: string; message: string }): Promise<void> {
    const body = { metadata: { uid: pod.metadata?.uid }, status: { phase: 'Failed', ...why } };
    return this.write({ method: 'PATCH', path: `${podPath(pod)}/status`, contentType: STRATEGIC, body });
  }

  removePod(pod: WirePod): Promise<void> {
    const body = { gracePeriodSeconds: 0, preconditions: { uid: pod.metadata?.uid } };
    return this.write({ method: 'DELETE', path: podPath(pod), body });
  }

  private async liftAdmissionTaint({ spec }: WireNode): Promise<void> {
    const index = spec?.taints?.findIndex(({ key }) => key === NOT_READY_TAINT) ?? -1;
    if (index < 0) return;
    const body = [
      { op: 'test', path: `/spec/taints/${index}/key`, value: NOT_READY_TAINT },
      { op: 'remove', path: `/spec/taints/${index}` },
    ];
    await this.connection.send({
      method: 'PATCH',
      path: this.path,
      contentType: 'application/json-patch+json',
      body,
    });
  }

  private async write(call: KubeRequest): Promise<void> {
    try {
      await pRetry(() => this.connection.send(call), {
        retries: Infinity,
        minTimeout: 100,
        maxTimeout: 1000,
        signal: this.signal,
        shouldRetry: ({ error }) => hasStatus(error, 0, 429, 500, 503, 504),
      });
    } catch (error) {
      const goneOrReplaced =
        hasStatus(error, 404, 409) || (hasStatus(error, 422) && error.message.includes('uid'));
      if (!goneOrReplaced) throw error;
    }
  }
}
