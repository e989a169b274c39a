import { inspect } from 'node:util';
import { authorize, type ClusterReports, Fleet, type Kinds, Transaction } from '#core';
import { KubeError } from '#kube';
import type { Clock, RoleBinding } from '#model';
import { LeaseLost } from '#store';
import type { Log } from '#telemetry';
import { Control } from '../../../libs/engine/src/control.js';
import { Preflight } from '../../../libs/engine/src/preflight/preflight.js';
import type { QueueOptions } from '../../../libs/engine/src/queues.js';
import { Reconcilers } from '../../../libs/engine/src/reconcilers.js';
import { limitsOf } from '../../support/limits.js';
import type { ApiServer } from './api-server.js';
import type { Host } from './host.js';
import { MemoryClusterClient } from './cluster-client.js';
import { Process } from './process.js';
import { MemoryQueue } from './queue.js';
import { Store } from './store.js';
import { controlStore, reconcilerStore } from './store-client.js';
import type { Network } from './network.js';
import { agreeable } from './webhook-client.js';

const RUNNER = { script: '', image: 'node' };
const ignore = () => undefined;

/** Drover as a whole: the store, and one replica that runs the real reconcilers on in-memory parts. */
export class Installation {
  store = new Store();
  readonly webhooks = agreeable();
  /** What the replica has logged as an error. Each is a fault of Drover's own. */
  readonly errors = new Set<string>();
  /** What users may do. Without any, they may do everything. */
  permits?: RoleBinding[];
  /** How many node and cluster jobs have run. */
  jobs = 0;
  private replica?: { process: Process; control: Control };
  private view: Fleet;
  /** By resource: when someone last accepted, retried or skipped its failures. */
  private readonly forgiven = new Map<string, number>();

  constructor(
    private readonly clock: Clock,
    private readonly network: Network,
    private readonly servers: ReadonlyMap<string, ApiServer<Host>>,
    kinds: Kinds,
  ) {
    this.view = new Fleet(this.store.control.state, kinds);
    this.start();
  }

  get running(): boolean {
    return this.replica !== undefined;
  }

  /** The control state as it is stored, which the replica may not have heard of yet. */
  get fleet(): Fleet {
    const { state } = this.store.control;
    if (this.view.state !== state) this.view = new Fleet(state, this.view.kinds);
    return this.view;
  }

  get reports(): ClusterReports {
    return this.store.reports;
  }

  /** A user's change of the control state. It is stored at once, as if through another replica. */
  transact<Result>(change: (transaction: Transaction) => Result): Result {
    const { fleet, store, permits, replica } = this;
    const transaction = new Transaction(fleet, { author: 'ops', permits, now: this.clock.now() });
    const result = change(transaction);
    authorize(fleet, transaction);
    store.journal.push(...transaction.journal);
    for (const { key = '', reason = '', time } of transaction.journal)
      if (['resume', 'retry', 'skip'].includes(reason)) this.forgiven.set(key, time);
    if (transaction.fleet === fleet) return result;
    this.view = transaction.fleet;
    store.putControl(this.view.state);
    this.recordLimits();
    replica?.process.after(this.network.lag(), () => void replica.control.refresh());
    return result;
  }

  /** Tells the invariant checker what is allowed from now on. */
  private recordLimits(): void {
    const { fleet, forgiven } = this;
    for (const cluster of fleet.clusters)
      this.servers.get(cluster.name)?.record({ type: 'limits', ...limitsOf(fleet, cluster, forgiven) });
  }

  private counted(options: QueueOptions): QueueOptions {
    const run: QueueOptions['run'] = (job) => {
      if (job.type === 'node' || job.type === 'cluster') this.jobs++;
      return options.run(job);
    };
    return { ...options, run };
  }

  /** Kills the process, and lets its leases run out. With `lingers`, the jobs that are under way go on. */
  stop(lingers = false): void {
    this.replica?.process.kill(lingers);
    this.replica = undefined;
    this.store.leases.clear();
  }

  /** Starts a new process, on the store as it is or on another. */
  start(store = this.store): void {
    this.stop();
    this.store = store;
    this.recordLimits();
    const { network, webhooks } = this;
    const process = new Process(this.clock);
    const error = (...details: unknown[]) => void this.errors.add(inspect(details));
    const log: Log = { debug: ignore, info: ignore, warn: ignore, error };
    const jobFailed = (cause: unknown) =>
      cause instanceof KubeError || cause instanceof LeaseLost || error(cause);
    const transit = () => process.transit(network.storeLatency());
    const stored = controlStore(store, transit, () => this.recordLimits());
    const control = new Control(stored, this.view.kinds, log, process);
    const reconcilers = new Reconcilers({
      clock: process,
      connect: (_fleet, { name }) => {
        const server = this.servers.get(name);
        if (!server) return Promise.reject(new Error('there is no such API server'));
        return Promise.resolve({ api: new MemoryClusterClient(server, process, network) });
      },
      store: reconcilerStore(store, transit, () => process.transit(network.loadLatency())),
      queues: {
        open: (options) => new MemoryQueue(this.counted(options), process, network, jobFailed),
        remove: ignore,
      },
      control,
      health: { problem: undefined },
      observer: {
        attach: () => ({ job: (_node, _askedAt, run) => run(), journalled: ignore }),
        detach: ignore,
        requested: ignore,
      },
      preflight: new Preflight(RUNNER, { url: 'redis://localhost' }),
      webhooks: {
        gate: (check) => Promise.resolve({ ...webhooks.gate(check), at: process.now() }),
        hook: (call, _cluster, node) => Promise.resolve({ ...webhooks.hook(call, node), at: process.now() }),
        act: (_target, request) => {
          const { cluster, node, id, type } = request;
          this.servers.get(cluster)?.record({ type: 'call', node, id, replaces: type === 'replace' });
          return Promise.resolve({ ...webhooks.act(request), at: process.now() });
        },
      },
      runner: RUNNER,
      leaseDuration: 15_000,
      log,
    });
    this.replica = { process, control };
    process.after(0, () => void reconcilers.start().then(() => control.refresh()));
  }
}
