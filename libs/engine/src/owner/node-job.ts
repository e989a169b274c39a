import {
  type CallRequest,
  hasRoomForPod,
  hasWork,
  type Launch,
  type NodeDecision,
  type NodeInput,
  noteRefusal,
  type OutputToKeep,
} from '#core';
import { hasStatus, isCutLog, type KubeError } from '#kube';
import type { Clock, Node, NodeWrite, TaskPod } from '#model';
import type { ClusterLease } from '../reconciler-store.js';
import type { WebhookClient } from '../webhook-client.js';
import { type Runner, RUNNER_FILE, runnerConfigMap, taskPod } from '../task-pod.js';
import { createWithSecret } from '../task-secret.js';
import type { ClusterView } from './cluster-view.js';
import type { Drains } from './drains.js';
import type { Decided } from './node-decisions.js';
import type { StatusStore } from './status-store.js';
import type { RefusedDeletions } from './refused-deletions.js';
import { makeCall } from './calls.js';

export interface NodeJobContext {
  clock: Clock;
  view: ClusterView;
  statusStore: StatusStore;
  lease: ClusterLease;
  runner: Runner;
  webhooks: Pick<WebhookClient, 'hook' | 'act'>;
  drains: Drains;
  /** By node: the last round with its pods, and the last answer of its hook. */
  findings: Map<string, Pick<NodeInput, 'drain' | 'answer'>>;
  /** By node: the last write that the API server refused for good. */
  refusals: Map<string, NodeInput['refusal']>;
  deletions: RefusedDeletions;
  /** Decides from the cache, or gives nothing if the node is not in it. */
  decide(name: string): Decided | undefined;
  /** Whether the view is current and the lease held. */
  mayAct(): boolean;
}

/** Writes in one job. A node with more to do goes to the back of the queue. */
const ROUNDS = 8;
/** How long the runner's ConfigMap is trusted to be there before it is looked for again. */
const RUNNER_TRUSTED = 60_000;
/** In characters. Every node may have several of these, whereas failures are few. */
const OUTPUT_OF_A_SUCCESS = 16 * 1024;

/** Whether the API server would answer the same request in the same way. */
const isFinal = (error: unknown): error is KubeError => hasStatus(error, 400, 403, 413, 422);

/**
 * Whether validation or admission turned the write down. A role that lacks the verb is the cluster's problem and no
 * node's, so that is waited out, with its reason in the rollout's status.
 */
const isRefusal = (error: unknown): error is KubeError =>
  isFinal(error) && !error.message.includes('cannot patch resource');

/** Puts the pod's log in the place of what its status has, unless it says less. */
function withLog(output: OutputToKeep, log: string): OutputToKeep {
  if (!log || (output.cut && log.length < output.text.length)) return output;
  const text = output.succeeded ? log.slice(-OUTPUT_OF_A_SUCCESS) : log;
  return { ...output, text, cut: text !== log || isCutLog(log) };
}

/** Carries out what `decideNode` says, in the order that makes a crash between any two steps harmless. */
export class NodeJobs {
  private readonly configMap: string;
  /** A write that has to be made again comes with the same output. */
  private readonly outputsKept = new WeakSet<TaskPod>();
  private installed?: { at: number; done: Promise<void> };

  constructor(private readonly context: NodeJobContext) {
    this.configMap = runnerConfigMap(context.runner.script);
  }

  async run(name: string): Promise<void> {
    const { view, statusStore } = this.context;
    // Whether the cached node is known to be what the API server has, having just been written or read.
    let fresh = false;
    for (let round = 0; round < ROUNDS; round++) {
      if (!view.nodes.items.has(name)) return this.clearDeparted(name);
      let work = await this.nextWork(name);
      if (work && this.mustReadAgain(name, work.decision, fresh))
        work = (await view.reread(name, statusStore.launched(name))) ? await this.nextWork(name) : undefined;
      if (!work) return;
      await this.carryOut(work);
      fresh = work.decision.write !== undefined;
    }
  }

  /** The annotation holds only the last write's transitions, so they are journalled before anything else is done. */
  private async nextWork(name: string): Promise<Decided | undefined> {
    const { statusStore } = this.context;
    for (;;) {
      const decided = this.context.mayAct() ? this.context.decide(name) : undefined;
      if (!decided || !hasWork(decided.decision)) return undefined;
      if (statusStore.hasJournalled(name)) return decided;
      await statusStore.flush();
    }
  }

  private async clearDeparted(name: string): Promise<void> {
    const { view, deletions } = this.context;
    const due = () => view.podsOn(name).filter((pod) => deletions.isDue(pod));
    if (this.context.mayAct() && due().length > 0 && !(await view.reread(name)))
      await this.clear(name, due());
  }

  /** Degrading or tainting a node, calling a pod missing and deleting one must not rest on a watch that may be behind. */
  private mustReadAgain(
    name: string,
    { needsFreshRead, write, podsToDelete }: NodeDecision,
    fresh: boolean,
  ): boolean {
    const { view, statusStore } = this.context;
    const launched = statusStore.launched(name);
    const missing = launched !== undefined && !view.pods.items.has(launched);
    return write ? needsFreshRead === true || missing : podsToDelete.length > 0 && !fresh;
  }

  private async carryOut({ input, decision }: Decided): Promise<void> {
    const { node } = input;
    const { output, write, launch, drain, hook, call, podsToDelete } = decision;
    const { findings, webhooks, drains, lease } = this.context;
    if (output) await this.keepOutput(input, output);
    if (write && !(await this.write(input, write))) return;
    if (launch) await this.launch(node, launch);
    if (drain) findings.set(node.name, { drain: await drains.round(node.name, drain) });
    if (hook)
      findings.set(node.name, {
        ...findings.get(node.name),
        answer: { id: hook.id, ...(await webhooks.hook(hook, lease.cluster, node.name)) },
      });
    if (call) await this.call(node, call);
    await this.clear(node.name, podsToDelete);
  }

  private async call(node: Node, request: CallRequest): Promise<void> {
    const { findings, statusStore, view } = this.context;
    // The stored report must say that the node's deletion is expected before it can come.
    await statusStore.flush();
    const answer = await makeCall(this.context, node, request);
    if (answer && view.nodes.items.get(node.name)?.uid === node.uid)
      findings.set(node.name, { ...findings.get(node.name), answer: { id: request.id, ...answer } });
  }

  /** Returns whether it landed. If a test failed, the node is read again for the next round to decide on. */
  private async write(input: NodeInput, write: NodeWrite): Promise<boolean> {
    const { clock, view, refusals } = this.context;
    const { node } = input;
    const sentAt = clock.now();
    try {
      view.nodes.wrote(await view.api.writeNode(node, write), sentAt);
      return true;
    } catch (error) {
      if (!hasStatus(error, 404, 409) && !isRefusal(error)) throw error;
      const exists = await view.reread(node.name);
      if (view.nodes.items.get(node.name) !== node) return false;
      // The node has not changed, so no test failed: the write itself is refused, and would be again.
      if (!exists || !isRefusal(error)) throw error;
      refusals.set(node.name, noteRefusal(input, error.message));
      return false;
    }
  }

  private install(node: string): Promise<void> {
    const { clock, view, runner } = this.context;
    if (this.installed && clock.now() - this.installed.at < RUNNER_TRUSTED) return this.installed.done;
    const done = view.api.about({ node }).ensureConfigMap(this.configMap, { [RUNNER_FILE]: runner.script });
    done.catch(() => (this.installed = undefined));
    this.installed = { at: clock.now(), done };
    return done;
  }

  /** Whether one more pod fits, so that the kubelet would kill none to admit a critical one. */
  private async hasRoom(node: Node): Promise<boolean> {
    const { view } = this.context;
    const workloads = (await view.api.workloads(node.name, true)).filter(({ finished }) => !finished);
    const tasks = view.podsOn(node.name).filter(({ ended }) => !ended);
    return hasRoomForPod(node, workloads.length + tasks.length);
  }

  private async launch(node: Node, launch: Launch): Promise<void> {
    const { view, statusStore, runner } = this.context;
    await this.install(node.name);
    const critical = launch.critical && (await this.hasRoom(node));
    // If the node is deleted while Drover is down, only its stored report can say that its host was touched.
    await statusStore.flush();
    if (!this.context.mayAct()) return;
    const manifest = taskPod(node.name, { ...launch, critical }, runner, this.configMap);
    const pod = await createWithSecret(view.api.about({ node: node.name }), manifest, launch.extras?.secret);
    statusStore.setLaunched(node.name, launch.pod);
    view.pods.offer(pod);
  }

  private async keepOutput({ node, desired }: NodeInput, output: OutputToKeep): Promise<void> {
    const { view, statusStore } = this.context;
    const { pod, readLog } = output;
    if (this.outputsKept.has(pod)) return;
    // The log is fuller than the verdict's tail, but takes a kubelet that the API server can reach.
    const log = readLog && (await view.api.taskLog(node.name, pod.name, pod.outputContainer).catch(() => ''));
    statusStore.keepOutput(node, withLog(output, log || ''), desired);
    await statusStore.flush();
    this.outputsKept.add(pod);
  }

  private async clear(node: string, pods: readonly TaskPod[]): Promise<void> {
    const { view, statusStore, deletions } = this.context;
    for (const pod of pods) {
      const noteRefused = deletions.attempt(pod);
      // A missing permission counts too. No change waits for the deletion, so nothing is gained by waiting it out.
      await view.deletePod(pod).catch((error: unknown) => {
        if (!isFinal(error)) throw error;
        noteRefused(error.message);
      });
      if (statusStore.launched(node) === pod.name) statusStore.setLaunched(node, undefined);
    }
  }
}
