import { Mutex } from 'async-mutex';
import { shareOut, type Fleet } from '#core';
import type { RequestRecord } from '#kube';
import { type Cluster, DroverError, messageOf } from '#model';
import { type HeldClusters, LeaseLost } from '#store';
import type { ConnectCluster, OpenCluster } from '../cluster-client.js';
import type { ClusterLease, ReconcilerStore } from '../reconciler-store.js';
import { ClusterOwner, type OwnerContext } from './cluster-owner.js';

export interface OwnershipContext extends OwnerContext {
  store: ReconcilerStore;
  connect: ConnectCluster;
}

interface Held {
  owner: ClusterOwner;
  lease: ClusterLease;
  setup: string;
  /** What is next due for the cluster's credential. */
  renewal?: OpenCluster['renewal'];
}

const CREDENTIAL_RETRY = 15_000;

/** What a term's connection and worker are built from. When it changes, a new term starts. */
const setupOf = (fleet: Fleet, { name, uid, addedAt, qps, concurrency, runnerImage, workDir }: Cluster) =>
  JSON.stringify([fleet.state.credentials.get(name), uid, addedAt, qps, concurrency, runnerImage, workDir]);

/** Takes, keeps and gives up the leases of clusters for this replica. */
export class Ownership {
  private readonly held = new Map<string, Held>();
  /** Leases whose owners have yet to start. Loading a hundred clusters at once can take longer than a lease lasts. */
  private readonly starting = new Set<ClusterLease>();
  private readonly acquiring = new Mutex();
  private readonly longPasses = new Mutex();
  private again = false;
  private closed = false;

  constructor(private readonly context: OwnershipContext) {}

  /** Passes a change of the control state on. It does not wait, so that no grant is decided on an older desired state. */
  follow(): void {
    const { fleet } = this.context.control;
    for (const [name, held] of this.held) {
      const cluster = fleet.state.clusters.get(name);
      if (cluster && setupOf(fleet, cluster) === held.setup) held.owner.follow(cluster);
      else void this.end(name, held).then(() => this.acquire());
    }
    if (fleet.state.clusters.size > this.held.size) void this.acquire();
  }

  runClusterJob(name: string): Promise<void> {
    return this.held.get(name)?.owner.runClusterJob() ?? Promise.resolve();
  }

  /** Looks after what no event brings up. */
  sweep(): void {
    const { clock, log } = this.context;
    for (const [cluster, { owner, renewal }] of this.held) {
      owner.sweep();
      if (!renewal || renewal.at > clock.now()) continue;
      renewal.at = clock.now() + CREDENTIAL_RETRY;
      renewal
        .run()
        .catch((error: unknown) => log.warn({ cluster }, `The token was not renewed: ${messageOf(error)}`));
    }
  }

  restoreLostJobs(): void {
    for (const { owner } of this.held.values()) owner.restoreLostJobs();
  }

  /** Gives up every cluster whose lease could not be renewed. */
  async renewLeases(): Promise<void> {
    const all = [...this.held];
    const renewals = [
      ...all.map(([, { lease, owner }]) => ({ lease, heartbeat: owner.heartbeat() })),
      ...[...this.starting].map((lease) => ({ lease })),
    ];
    if (renewals.length === 0) return;
    try {
      const kept = await this.context.store.renewLeases(renewals);
      const lost = all.filter((_each, index) => !kept[index]);
      await Promise.all(lost.map(([name, held]) => this.end(name, held, new LeaseLost(name))));
    } catch (error) {
      await Promise.all(all.map(([name, held]) => this.end(name, held, error)));
    }
  }

  async close(): Promise<void> {
    this.closed = true;
    await this.acquiring.waitForUnlock();
    await Promise.all([...this.held].map(([name, held]) => this.end(name, held)));
    await this.context.store.replicas.leave().catch(() => undefined);
  }

  /** Tells the others that this replica is alive, while `acquire` is waiting for owners to start or stop and cannot. */
  async stayListed(): Promise<void> {
    // If Redis is away, renewing the leases fails too, and that is logged.
    if (this.acquiring.isLocked()) await this.publish().catch(() => undefined);
  }

  /** Takes or gives up leases until this replica has its share. */
  async acquire(): Promise<void> {
    this.again = true;
    if (this.acquiring.isLocked()) return;
    await this.acquiring.runExclusive(async () => {
      while (this.again && !this.closed) {
        this.again = false;
        await this.balance().catch((error: unknown) =>
          this.context.log.warn(`No cluster can be taken up: ${messageOf(error)}`),
        );
      }
    });
  }

  /** Stores what this replica holds, and returns what each replica does. */
  private publish(): Promise<HeldClusters[]> {
    const sizes = [...this.held].map(([name, { owner }]) => [name, owner.nodeCount] as const);
    return this.context.store.replicas.share(Object.fromEntries(sizes));
  }

  /** The clusters that this replica should hold. */
  private async share(): Promise<Set<string>> {
    const { store, control } = this.context;
    const all = await this.publish();
    const taken = new Set(all.flatMap(({ clusters }) => Object.keys(clusters)));
    const free = control.fleet.clusters.filter(({ name }) => !taken.has(name));
    // During an upgrade, the old replicas keep what they have until they stop, and are given nothing.
    const sharing = all.filter(({ countsClusters }) => !countsClusters);
    const reports = free.length > 0 && sharing.length > 1 ? await store.reports.clusters() : undefined;
    const freeSizes = Object.fromEntries(free.map(({ name }) => [name, reports?.get(name)?.nodes ?? 0]));
    return shareOut(sharing, freeSizes).get(store.replicas.id) ?? new Set();
  }

  private async balance(): Promise<void> {
    const { store, log } = this.context;
    const share = await this.share();
    const surplus = [...this.held].filter(([name]) => !share.has(name));
    if (surplus.length > 0) {
      await Promise.all(surplus.map(([name, held]) => this.end(name, held)));
      // The others go by this replica's record, so that is brought up to date first.
      await this.publish();
      return store.replicas.announce();
    }

    const beginning: Promise<void>[] = [];
    try {
      for (const name of share) {
        if (this.held.has(name)) continue;
        const lease = await store.acquireLease(name);
        if (!lease) continue;
        const failed = async (error: unknown) => {
          log.warn({ cluster: name }, `The cluster could not be taken up: ${messageOf(error)}`);
          await lease.release();
        };
        this.starting.add(lease);
        beginning.push(
          this.begin(name, lease)
            .finally(() => this.starting.delete(lease))
            .catch(failed),
        );
      }
    } finally {
      await Promise.allSettled(beginning);
    }
  }

  private async begin(name: string, lease: ClusterLease): Promise<void> {
    const { clock, connect, control } = this.context;
    const records = await lease.load();
    const fleet = await control.refresh();
    const cluster = fleet.state.clusters.get(name);
    if (!cluster) return lease.release();
    const onRequest = (call: RequestRecord) => this.context.observer.requested(name, call);
    const opened = await connect(fleet, cluster, onRequest).catch(messageOf);
    const api = typeof opened === 'string' ? opened : opened.api;
    const giveUp = (error: unknown) => void this.end(name, held, error);
    const held: Held = {
      lease,
      setup: setupOf(fleet, cluster),
      owner: new ClusterOwner(this.context, {
        cluster,
        lease,
        records,
        api,
        longPasses: this.longPasses,
        giveUp,
      }),
    };
    if (typeof opened === 'string') {
      // The key that it lacks may yet be given.
      held.renewal = { at: clock.now() + CREDENTIAL_RETRY, run: () => this.end(name, held) };
    } else {
      held.renewal = opened.renewal;
    }
    this.held.set(name, held);
    // The control state may have moved on while the connection was being made.
    if (control.fleet !== fleet) this.follow();
  }

  private async end(name: string, held: Held, error?: unknown): Promise<void> {
    if (this.held.get(name) !== held) return;
    this.held.delete(name);
    const { log } = this.context;
    if (error instanceof LeaseLost || error instanceof DroverError)
      log.warn({ cluster: name }, `Giving up the cluster: ${error.message}`);
    else if (error)
      log.error({ cluster: name, err: error }, 'Giving up the cluster after an unexpected error.');
    await held.owner.stop();
    // If Redis is away, the lease runs out by itself.
    await held.lease.release().catch(() => undefined);
  }
}
