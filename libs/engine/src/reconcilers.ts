import type { Cancel, Clock } from '#model';
import type { Log } from '#telemetry';
import type { ConnectCluster } from './cluster-client.js';
import type { Control } from './control.js';
import { Ownership } from './owner/ownership.js';
import type { Preflight } from './preflight/preflight.js';
import { type Job, type JobQueue, LOST_AFTER, type Queues } from './queues.js';
import type { ReconcilerObserver } from './reconciler-observer.js';
import type { ReconcilerStore } from './reconciler-store.js';
import { RolloutJobs } from './rollout-jobs.js';
import type { StoreHealth } from './store-health.js';
import type { Runner } from './task-pod.js';
import { TickJobs } from './tick-jobs.js';
import type { WebhookClient } from './webhook-client.js';

/** All that the reconcilers can reach. `createReconcilers` gives them real ones, and the simulation in-memory ones. */
export interface ReconcilersOptions {
  clock: Clock;
  connect: ConnectCluster;
  store: ReconcilerStore;
  queues: Queues;
  /** Whoever owns it keeps it fresh. The reconcilers follow its changes. */
  control: Control;
  /** Whoever owns it keeps checking it. The reconcilers take up no work while it has a problem. */
  health: Pick<StoreHealth, 'problem'>;
  observer: ReconcilerObserver;
  preflight: Preflight;
  webhooks: Pick<WebhookClient, 'gate' | 'hook' | 'act'>;
  runner: Runner;
  /** How long a cluster stays with a replica that has stopped renewing its lease, in milliseconds. */
  leaseDuration: number;
  log: Log;
}

const SWEEP: Job = { type: 'sweep', name: '' };
/** Each cluster has at most one job on a replica's queue, so this lets no cluster wait for another. */
const UNLIMITED = 100_000;

const queueOf = (replica: string) => `replica-${replica}`;

/**
 * Everything that reconciles in one replica: its share of the clusters, the rollouts and the schedules. Node jobs run on a queue for
 * each cluster, and all other jobs on the replica's own.
 *
 * Nothing runs before `start`. Call `stop` before the database is closed, even if `start` failed.
 */
export class Reconcilers {
  private readonly queue: JobQueue;
  private readonly rollouts: RolloutJobs;
  private readonly ticks: TickJobs;
  private readonly ownership: Ownership;
  /** Of the sweep and the heartbeat. */
  private readonly period: number;
  private readonly sweepListeners: (() => void)[] = [];
  private sweptAt = -Infinity;
  private stopHeartbeat?: Cancel;

  constructor(private readonly options: ReconcilersOptions) {
    const name = queueOf(options.store.replicas.id);
    const replicaQueue = options.queues.open({ name, concurrency: UNLIMITED, run: (job) => this.run(job) });
    this.queue = replicaQueue;
    this.rollouts = new RolloutJobs({ ...options, replicaQueue });
    this.ticks = new TickJobs({ ...options, replicaQueue });
    this.ownership = new Ownership({ ...options, replicaQueue, rollouts: this.rollouts });
    this.period = Math.min(1000, options.leaseDuration / 4);
  }

  /** Fails if Redis cannot be subscribed to. */
  async start(): Promise<void> {
    const { clock, store, queues, control } = this.options;
    const follow = () => {
      this.ownership.follow();
      this.rollouts.wake();
      this.ticks.follow();
    };
    this.stopHeartbeat = clock.every(this.period, () => this.heartbeat());
    control.onChange(follow);
    store.replicas.onDeparted((replica) => queues.remove(queueOf(replica)));
    await store.replicas.subscribe(() => void this.ownership.acquire());
    this.scheduleSweep();
    follow();
  }

  /** Calls back from the scheduled sweep, about once a second while Redis takes writes. */
  onSweep(listener: () => void): void {
    this.sweepListeners.push(listener);
  }

  /** Gives up every lease, so that another replica can take over at once. */
  async stop(): Promise<void> {
    this.stopHeartbeat?.();
    this.queue.close();
    this.rollouts.close();
    await this.ownership.close();
  }

  private async run({ type, name }: Job): Promise<void> {
    if (type === 'cluster') return this.ownership.runClusterJob(name);
    if (type === 'rollouts') return this.rollouts.run();
    if (type === 'tick') return this.ticks.run();
    this.sweptAt = this.options.clock.now();
    this.ownership.sweep();
    if (this.options.health.problem) return;
    for (const listener of this.sweepListeners) listener();
    await this.rollouts.sweep();
    await this.ticks.run();
  }

  private scheduleSweep(): void {
    this.sweptAt = this.options.clock.now();
    this.queue.repeat(SWEEP, this.period);
    this.ticks.restore();
  }

  /** This is a timer and not a job, because it is what notices that Redis is away, or has lost jobs or their schedule. */
  private heartbeat(): void {
    const { clock, health } = this.options;
    void this.ownership.renewLeases();
    if (health.problem) return;
    void this.ownership.stayListed();
    void this.ownership.acquire();
    this.ownership.restoreLostJobs();
    if (clock.now() - this.sweptAt > LOST_AFTER) this.scheduleSweep();
  }
}
