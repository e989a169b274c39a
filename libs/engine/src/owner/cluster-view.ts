import { type Fleet, withHeartbeatsSeen } from '#core';
import { CircuitBreaker, CLAIM_NAME, CONNECTING, Reflector, type Claim } from '#kube';
import type { Clock, Cluster, TaskPod } from '#model';
import type { ClusterClient } from '../cluster-client.js';
import { requireIdentity } from '../connector.js';
import { whyNotOurs } from '../installation.js';
import { ReplacementStore } from './replacement-store.js';
import { withPartsOf } from './shared-parts.js';

/** `cleared` is any news of a pod whose deletion was known already. */
export type PodChange = 'ended' | 'cleared' | 'other';

export interface ViewEvents {
  changed(node: string): void;
  podChanged(node: string, change: PodChange): void;
  /** The record of replacements has changed. */
  replacements(): void;
  health(): void;
}

const NO_PODS: readonly TaskPod[] = [];

/** A cluster's nodes and task pods as its watches show them. */
export class ClusterView {
  readonly nodes;
  readonly pods;
  readonly replacements: ReplacementStore;
  private readonly claims;
  private readonly breaker;
  private readonly podsByNode = new Map<string, TaskPod[]>();
  private everCurrent = false;
  private lastRecordProblem?: string;

  constructor(
    clock: Clock,
    readonly api: ClusterClient,
    private readonly cluster: Cluster,
    private readonly control: { fleet: Fleet },
    events: ViewEvents,
  ) {
    const health = () => {
      this.everCurrent ||= !this.problem;
      events.health();
    };
    this.breaker = new CircuitBreaker(api.connection, health);
    const watches = api.watches();
    this.nodes = new Reflector(
      watches.nodes,
      {
        health,
        compare: (node, before) =>
          // With its last known labels and fields, a malformed node stays in the status of the rollouts that selected it.
          node.malformed === undefined
            ? withPartsOf(before, withHeartbeatsSeen(node, before, clock.now(), this.isWatching))
            : {
                ...node,
                labels: { ...before?.labels, ...node.labels },
                info: before?.info,
                createdAt: before?.createdAt ?? 0,
              },
        changed: (name) => events.changed(name),
        verify: () => requireIdentity(api, cluster),
      },
      clock,
    );
    const claimChanged = (_name: string, claim?: Claim, before?: Claim) => {
      const problem = this.replacements.problem;
      if (claim?.installation !== before?.installation || problem !== this.lastRecordProblem) health();
      this.lastRecordProblem = problem;
      events.replacements();
    };
    this.claims = new Reflector(watches.claims, { health, changed: claimChanged }, clock);
    this.replacements = new ReplacementStore(api, this.claims, control);
    this.pods = new Reflector(
      watches.taskPods,
      {
        health,
        changed: (name, pod, before) => {
          const node = (pod ?? before)?.node ?? '';
          const wasDeleting = this.podsOn(node).some(
            ({ uid, deleting }) => deleting && uid === (pod ?? before)?.uid,
          );
          const pods = [...this.podsOn(node).filter((other) => other.name !== name), ...(pod ? [pod] : [])];
          if (pods.length > 0) this.podsByNode.set(node, pods);
          else this.podsByNode.delete(node);
          events.podChanged(node, wasDeleting ? 'cleared' : pod?.ended && !before?.ended ? 'ended' : 'other');
        },
      },
      clock,
    );
  }

  /** Why the view may be out of date, if there is reason to think so. */
  get problem(): string | undefined {
    const taken = whyNotOurs(this.claims.items.get(CLAIM_NAME), this.control.fleet, this.cluster.name);
    const problems = [
      taken,
      this.nodes.problem,
      this.pods.problem,
      this.claims.problem,
      this.replacements.problem,
      this.breaker.problem,
    ];
    return problems.find((problem) => problem && problem !== CONNECTING) ?? problems.find(Boolean);
  }

  /** Whether it has been complete at some time, so that what it lacks was really gone then. */
  get listed(): boolean {
    return this.everCurrent;
  }

  /** Whether what is new in the cache is known to be new in the cluster, and did not come during an outage. */
  private get isWatching(): boolean {
    return !this.nodes.problem;
  }

  get names(): string[] {
    return [...this.nodes.items.keys(), ...this.podsByNode.keys()];
  }

  podsOn(node: string): readonly TaskPod[] {
    return this.podsByNode.get(node) ?? NO_PODS;
  }

  /** The pod counts as going from now on, so that it is not deleted again before the watch shows it. */
  async deletePod(pod: TaskPod): Promise<void> {
    await this.api.deleteTaskPod(pod);
    const pods = this.podsOn(pod.node).map((each) =>
      each.uid === pod.uid ? { ...each, deleting: true } : each,
    );
    if (pods.length > 0) this.podsByNode.set(pod.node, pods);
  }

  /** Reads a node, and a pod if one is named, straight from the API server. Returns whether the node is there. */
  async reread(name: string, podName?: string): Promise<boolean> {
    // The pod first: the node is then at least as new as the pod's result.
    const pod = podName === undefined ? undefined : await this.api.taskPod(name, podName);
    if (pod) this.pods.offer(pod);
    const node = await this.api.node(name);
    if (node) this.nodes.offer(node);
    // For as long as the cache has a node that is gone, every new job would find the same work and ask again.
    else if (this.nodes.items.has(name)) await this.nodes.relistAndWait();
    return node !== undefined;
  }

  start(): void {
    this.nodes.start();
    this.pods.start();
    this.claims.start();
  }

  async stop(): Promise<void> {
    this.nodes.stop();
    this.pods.stop();
    this.claims.stop();
    this.breaker.stop();
    await this.api.connection.close();
  }
}
