import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Connection, WirePod } from '#kube';
import type { TaskRequest } from '#model';
import { isRebootProbe, type TaskAction, type TaskEnd } from './actions.js';
import { type Condition, KubeletApi, type NodeOptions } from './kubelet-api.js';
import { KERNEL_RELEASE } from './scripts.js';

export type { NodeOptions };

/** How a host behaves. Times are in milliseconds. */
export interface Behaviour {
  /** `never-returns` stays down until `powerOn`; `ignored` exits 0 and stays up. */
  reboot?: 'never-returns' | 'ignored';
  rebootTime?: number;
  /** The Node stays Ready while the host is down, as in a reboot shorter than the node monitor's grace period. */
  staysReady?: boolean;
  /** What becomes of the pod that rebooted: 143 at shutdown, 255 (the default) after the boot, or gone. */
  rebootPod?: 143 | 255 | 'vanishes';
  /** Task pods wait on an image that cannot be pulled. */
  imagePullError?: boolean;
  /** The kubelet rejects task pods, as it does when it is full or shutting down. */
  rejectTask?: { reason: string; message: string };
  /** Tasks fail with this message, but for the probe before a reboot. */
  failTask?: string;
  /** Tasks but for that probe, or those of one action, start but do nothing until this is unset. */
  holdTask?: boolean | string;
  /** How long a deleted workload takes to go. With `Infinity` it stays until this is changed. */
  podShutdown?: number;
}

interface PodRecord {
  pod: WirePod;
  stage: 'new' | 'pulling' | 'running' | 'working' | 'ended' | 'removed';
  deletedAt?: number;
  /** Keeps the writes about one pod in order. */
  turn: Promise<void>;
}

function requestOf(pod: WirePod): TaskRequest | undefined {
  const runner = pod.spec?.containers.find(({ name }) => name === 'runner');
  const json = runner?.env?.find(({ name }) => name === 'DROVER_TASK')?.value;
  return json ? (JSON.parse(json) as TaskRequest) : undefined;
}

/** A machine and its kubelet, without the containers. It counts what really happened to it. */
export class SimulatedHost {
  bootId = randomUUID();
  /** How often it has gone down, whoever asked. */
  reboots = 0;
  up = true;
  /** Every task that it has carried out, in order. */
  readonly tasks: TaskRequest[] = [];
  /** Its disk, by path, where actions keep what lasts across reboots. */
  readonly files = new Map<string, string>();
  private behaviour: Behaviour = {};
  private readonly pods = new Map<string, PodRecord>();
  private readonly removal = new AbortController();
  private readonly api: KubeletApi;

  constructor(
    readonly name: string,
    connection: Connection,
    private readonly actions: ReadonlyMap<string, TaskAction>,
  ) {
    this.api = new KubeletApi(connection, name, this.removal.signal);
  }

  /** Changes the named parts of its behaviour; `undefined` restores one. Waiting pods are looked at again. */
  behave(behaviour: Behaviour): this {
    this.behaviour = { ...this.behaviour, ...behaviour };
    this.syncAll();
    return this;
  }

  setReady(ready: boolean): Promise<void> {
    return this.setCondition('Ready', ready ? 'True' : 'False');
  }

  setCondition(type: string, status: Condition['status']): Promise<void> {
    return this.api.reportNode({ type, status });
  }

  /** Changes what its kubelet reports in `status.nodeInfo`. */
  setInfo(nodeInfo: Record<string, string>): Promise<void> {
    return this.api.reportInfo(nodeInfo);
  }

  /** Goes down and, unless told otherwise, comes back with a new boot ID. A soft reboot keeps it. */
  async reboot(soft = false): Promise<void> {
    const { reboot, rebootTime = 100, staysReady } = this.behaviour;
    this.up = false;
    this.reboots++;
    if (!staysReady) await this.setCondition('Ready', 'Unknown');
    if (reboot === 'never-returns') return;
    await this.wait(rebootTime);
    await this.powerOn(soft);
  }

  async powerOn(soft = false): Promise<void> {
    if (!soft) this.bootId = randomUUID();
    const interrupted = [...this.pods.values()].filter(({ stage }) => stage === 'working');
    await this.api.reportNode({ type: 'Ready', status: 'True' }, this.bootId);
    for (const record of interrupted) await this.end(record, 255, 'Unknown');
    this.up = true;
    this.syncAll();
  }

  register(options: NodeOptions): Promise<void> {
    if (options.nodeInfo?.kernelVersion) this.files.set(KERNEL_RELEASE, options.nodeInfo.kernelVersion);
    return this.api.register(this.bootId, options);
  }

  async unregister(): Promise<void> {
    this.halt();
    await this.api.unregister();
  }

  /** Stops acting, and leaves the Node as it is. */
  halt(): void {
    this.removal.abort();
  }

  /** Takes the latest version of a pod that is bound to this node. */
  observe(uid: string, pod: WirePod | undefined): void {
    if (!pod) return void this.pods.delete(uid);
    const ended = pod.status?.phase === 'Succeeded' || pod.status?.phase === 'Failed';
    const record = this.pods.get(uid) ?? { pod, stage: ended ? 'ended' : 'new', turn: Promise.resolve() };
    this.pods.set(uid, record);
    record.pod = pod;
    if (pod.metadata?.deletionTimestamp) record.deletedAt ??= Date.now();
    this.queue(record);
  }

  private wait(time: number): Promise<void> {
    return sleep(time, undefined, { signal: this.removal.signal });
  }

  /** A fault in the simulation is left unhandled on purpose, so that it cannot pass for a fault of a host. */
  private inBackground(work: Promise<void>): void {
    void work.catch((error: unknown) => {
      if (!this.removal.signal.aborted) throw error;
    });
  }

  private syncAll(): void {
    for (const record of this.pods.values()) this.queue(record);
  }

  /** Whether a task has started and now waits for `holdTask` to be unset. */
  get isHoldingTask(): boolean {
    return [...this.pods.values()].some(({ pod, stage }) => {
      const request = requestOf(pod);
      return stage === 'running' && request !== undefined && this.holds(request);
    });
  }

  private holds(request: TaskRequest): boolean {
    const { holdTask } = this.behaviour;
    return holdTask === true ? !isRebootProbe(request) : holdTask === request.action;
  }

  private queue(record: PodRecord): void {
    record.turn = record.turn.then(() => this.sync(record));
    this.inBackground(record.turn);
  }

  private async sync(record: PodRecord): Promise<void> {
    const { pod, stage, deletedAt } = record;
    if (!this.up || this.removal.signal.aborted || stage === 'removed') return;
    const request = requestOf(pod);
    const { imagePullError, rejectTask, podShutdown = 0 } = this.behaviour;
    if (deletedAt !== undefined)
      return this.shutDown(record, request ? 0 : deletedAt + podShutdown - Date.now());

    if (stage === 'new' && request && rejectTask) {
      record.stage = 'ended';
      return this.api.rejectPod(pod, rejectTask);
    }
    if (stage === 'new' && request && imagePullError) {
      record.stage = 'pulling';
      const message = `Back-off pulling image "${pod.spec?.containers[0]?.image ?? ''}"`;
      return this.api.reportPod(pod, 'Pending', { waiting: { reason: 'ImagePullBackOff', message } });
    }
    const starts = stage === 'new' || (stage === 'pulling' && !imagePullError);
    if (starts) record.stage = 'running';
    if (request && !this.holds(request) && record.stage === 'running') return this.work(record, request);
    if (starts)
      await this.api.reportPod(pod, 'Running', { running: { startedAt: new Date().toISOString() } });
  }

  private async shutDown(record: PodRecord, remaining: number): Promise<void> {
    if (remaining === Infinity) return;
    if (remaining > 0) {
      this.inBackground(this.wait(remaining).then(() => this.queue(record)));
      return;
    }
    record.stage = 'removed';
    await this.api.removePod(record.pod);
  }

  private async act(request: TaskRequest, pod: WirePod): Promise<TaskEnd> {
    const { failTask: message } = this.behaviour;
    if (message !== undefined && !isRebootProbe(request))
      return { verdict: { ok: false, reason: 'TaskFailed', message, output: message } };
    const action = this.actions.get(request.action);
    if (action) return action(request, this, pod);
    return {
      verdict: { ok: false, reason: 'TaskFailed', message: `No action "${request.action}" is simulated.` },
    };
  }

  private async work(record: PodRecord, request: TaskRequest): Promise<void> {
    record.stage = 'working';
    this.tasks.push(request);
    const end = await this.act(request, record.pod);
    if ('exitCode' in end) return this.end(record, end.exitCode);
    if ('verdict' in end)
      return this.end(record, end.verdict.ok ? 0 : 1, undefined, JSON.stringify({ v: 1, ...end.verdict }));

    const { reboot, rebootPod } = this.behaviour;
    if (reboot === 'ignored') return this.end(record, 0);
    if (rebootPod === 143) await this.end(record, 143);
    if (rebootPod === 'vanishes') await this.shutDown(record, 0);
    await this.reboot(end.soft);
  }

  private end(
    record: PodRecord,
    exitCode: number,
    reason = exitCode ? 'Error' : 'Completed',
    message?: string,
  ) {
    record.stage = 'ended';
    return this.api.reportPod(record.pod, exitCode ? 'Failed' : 'Succeeded', {
      terminated: { exitCode, reason, message },
    });
  }
}
