import {
  apply,
  applyForNode,
  type ApplyOptions,
  clustersForNode,
  compact,
  describeResult,
  describeRollout,
  dropCluster,
  explainNode,
  type Kinds,
  lastCounts,
  pauseFleet,
  putCluster,
  remove,
  removeForNode,
  type Retention,
  rollback,
  startOneOff,
  steer,
} from '#core';
import {
  kinds,
  maintenanceKeyOf,
  maintenanceOf,
  oneOffTask,
  readManifests,
  rebootOf,
  type NodeName,
  type ReadOptions,
} from '#kinds';
import {
  type ApplyResult,
  type Cluster,
  type Labels,
  millis,
  type NodeResult,
  type RollbackOptions,
  RunRequest,
  type RolloutStatus,
  type ChangeStatus,
  type Verb,
  type VerbOptions,
  keyOf,
  MaintenanceRequest,
} from '#model';
import { conditionsOf, ObserverSettings } from '#telemetry';
import { violationsIn } from '../../invariants/check.js';
import { ApiServer } from './api-server.js';
import { VirtualClock, EPOCH } from './clock.js';
import { Host, type HostOptions } from './host.js';
import { Installation } from './installation.js';
import { Store } from './store.js';
import { reliable } from './network.js';

export interface ClusterOptions extends Partial<Pick<Cluster, 'labels' | 'maxUnavailable' | 'paused'>> {
  /** How many nodes, named n1, n2 and so on; or the labels of each, by name. */
  nodes: number | Record<string, Labels>;
}

function nodeNamed(path: string): NodeName {
  const [cluster = '', node = ''] = path.split('/');
  return { cluster, node };
}

export const INSTALLATION = 'simulated';
const DAY = millis('24h');

/** As little as a compaction may keep. The margin is still longer than the lag in a storm. */
export const LEAST_RETENTION: Retention = { commits: 1, rollbacks: 1, margin: 60_000 };

/**
 * A fleet in memory, with the real reconcilers in charge of it. Nothing happens until the clock is run.
 * A host is named `cluster/node`, and a resource `Kind/name`.
 */
export class World {
  readonly clock = new VirtualClock();
  readonly network = reliable();
  readonly servers = new Map<string, ApiServer<Host>>();
  readonly drover: Installation;
  /** What every machine that joins from now on has on its disk, by path. */
  readonly filesOfNewHosts = new Map<string, string>();
  private runs = 0;

  constructor(clusters: Record<string, ClusterOptions> = {}, known: Kinds = kinds) {
    this.drover = new Installation(this.clock, this.network, this.servers, known);
    for (const [name, options] of Object.entries(clusters)) this.addCluster(name, options);
  }

  // The fleet

  /** Returns the host work for which the cluster was left paused. */
  addCluster(name: string, { nodes, ...settings }: ClusterOptions): string[] {
    this.servers.set(name, new ApiServer<Host>(name, this.clock));
    const named =
      typeof nodes === 'number'
        ? Array.from({ length: nodes }, (_, index) => [`n${index + 1}`, {}] as const)
        : Object.entries(nodes);
    for (const [node, labels] of named) this.join(`${name}/${node}`, { labels, age: DAY });
    return this.setCluster(name, settings);
  }

  setCluster(name: string, settings: Partial<Cluster>): string[] {
    const defaults = { labels: {}, concurrency: 32, qps: 200, maxUnavailable: '10%', paused: false };
    const identity = { name, uid: `uid-${name}`, server: `https://${name}.test`, addedAt: this.clock.now() };
    const before = this.drover.fleet.state.clusters.get(name);
    return this.drover.transact((each) => {
      if (!each.fleet.state.installation.has('id')) each.put({ installation: { id: INSTALLATION } });
      return putCluster(each, { ...defaults, ...identity, ...before, ...settings });
    });
  }

  removeCluster(name: string): void {
    this.drover.transact((each) => dropCluster(each, name));
    this.drover.store.forget(name);
  }

  api(cluster: string): ApiServer<Host> {
    const api = this.servers.get(cluster);
    if (!api) throw new Error(`There is no cluster ${cluster}.`);
    return api;
  }

  /** A new machine registers its Node. It replaces any that had the name. */
  join(path: string, options?: HostOptions): Host {
    const [cluster = '', name = ''] = path.split('/');
    this.api(cluster).hosts.get(name)?.delete();
    const host = new Host(name, this.api(cluster), this.clock, options);
    for (const [file, text] of this.filesOfNewHosts) host.files.set(file, text);
    return host;
  }

  host(path: string): Host {
    const [cluster = '', name = ''] = path.split('/');
    const host = this.api(cluster).hosts.get(name);
    if (!host) throw new Error(`There is no host ${path}.`);
    return host;
  }

  /** The paths of the hosts that pass a test. */
  hosts(test: (host: Host) => unknown = () => true): string[] {
    return [...this.servers.values()].flatMap((api) =>
      [...api.hosts.values()].filter(test).map(({ name }) => `${api.name}/${name}`),
    );
  }

  setReachable(cluster: string, reachable: boolean): void {
    this.api(cluster).reachable = reachable;
  }

  /** Redis comes back empty, and someone registers the clusters again. */
  loseStore(): void {
    const { clusters } = this.drover.fleet;
    this.drover.start(new Store());
    for (const cluster of clusters) this.setCluster(cluster.name, cluster);
  }

  // What users do

  /** Takes YAML, which may be indented as a whole. */
  apply(text: string, options: ApplyOptions & ReadOptions = {}): ApplyResult {
    const [indent = ''] = /^ *(?=\S)/m.exec(text) ?? [];
    const file = { name: 'scenario.yaml', text: text.replaceAll(new RegExp(`^${indent}`, 'gm'), '') };
    const { resources } = readManifests([file], options);
    const counts = (key: string) => lastCounts(this.drover.fleet, key, this.drover.reports);
    return this.drover.transact((each) => apply(each, resources, { counts, ...options }));
  }

  /** As `drover run`. Returns the key of its resource. */
  runCommand(command: string[], options: Partial<RunRequest> = {}): string {
    const request = RunRequest.parse({ clusters: 'all', nodes: 'all', command, ...options });
    const name = `run-${++this.runs}`;
    this.drover.transact((each) =>
      startOneOff(each, oneOffTask(name, request), { timeout: millis(request.timeout) }),
    );
    return `NodeTask/${name}`;
  }

  /** As `drover drain`. Returns the key of its resource. */
  drain(path: string, request: Partial<MaintenanceRequest> = {}): string {
    const target = nodeNamed(path);
    this.drover.transact((each) =>
      applyForNode(
        each,
        maintenanceOf(target, clustersForNode(each, target.cluster), { message: 'HW-7', ...request }),
      ),
    );
    return maintenanceKeyOf(target);
  }

  undrain(path: string): void {
    this.drover.transact((each) => removeForNode(each, maintenanceKeyOf(nodeNamed(path))));
  }

  /** As `drover reboot`. Returns the key of its resource. */
  reboot(path: string): string {
    const target = nodeNamed(path);
    return this.drover.transact((each) => {
      const resource = rebootOf(target, clustersForNode(each, target.cluster), this.clock.now());
      applyForNode(each, resource);
      return keyOf(resource);
    });
  }

  delete(key: string, options: { orphan?: boolean } = {}): void {
    this.drover.transact((each) => remove(each, key, options));
  }

  rollback(key: string, options: RollbackOptions = {}): void {
    this.drover.transact((each) => rollback(each, key, options));
  }

  steer(verb: Verb, key: string, options: VerbOptions = {}): string {
    return this.drover.transact((each) => steer(each, key, verb, options, this.drover.reports));
  }

  pauseFleet(paused = true): void {
    this.drover.transact((each) => pauseFleet(each, paused));
  }

  /** Compacts the commit log as far as it may be. Returns how many commits were dropped. */
  compact(retention: Partial<Retention> = {}): number {
    return this.drover.transact((each) =>
      compact(each, this.drover.reports, { ...LEAST_RETENTION, ...retention }),
    );
  }

  // Time

  run(duration: string | number): Promise<void> {
    return this.clock.advanceTo(
      this.clock.now() + (typeof duration === 'string' ? millis(duration) : duration),
    );
  }

  /** Stops at the very event that makes `reached` true. */
  async runUntil(reached: () => unknown): Promise<void> {
    if (!(await this.clock.advance(this.clock.now() + DAY, () => Boolean(reached()))))
      throw new Error(`This never became true: ${reached.toString()}\n${this.transcript().join('\n')}`);
  }

  /** Runs until nothing is left to happen: no job, no deadline and no soak. */
  async settle(): Promise<void> {
    await this.clock.advance(this.clock.now() + DAY);
    if (!this.clock.idle) throw new Error('The world is still busy after a day.');
  }

  // What users see

  status(key: string, commit?: number): RolloutStatus {
    const { fleet, reports } = this.drover;
    const rollout = fleet.state.rollouts.get(String(commit)) ?? fleet.current(key);
    return describeRollout(fleet, rollout, reports, this.clock.now());
  }

  /** Where a node stands with the newest commit of a resource. */
  standing(path: string, key: string): ChangeStatus | undefined {
    const [cluster = '', name = ''] = path.split('/');
    return this.drover.store
      .of(cluster)
      .reports.get(name)
      ?.standings.findLast((each) => each.key === key);
  }

  /** As `drover report`, by host. Without `commit`, it is of the newest that has results. */
  report(key: string, commit?: number): Record<string, NodeResult> {
    const all = [...this.drover.store.results.values()].filter(({ group }) => group.key === key);
    const wanted = commit ?? Math.max(...all.map(({ group }) => group.commit));
    const results = all
      .filter(({ group }) => group.commit === wanted)
      .map(({ group, node, result }) => describeResult(this.drover.fleet, group, node, result));
    return Object.fromEntries(results.map((each) => [`${each.cluster}/${each.node}`, each]));
  }

  explain(path: string): string {
    const [cluster = '', name = ''] = path.split('/');
    const report = this.drover.store.of(cluster).reports.get(name);
    if (!report) throw new Error(`Drover has not seen ${path}.`);
    return explainNode(report, this.drover.reports.get(cluster), this.clock.now(), (key) => this.status(key));
  }

  /** The alerts that fire if things stay as they are, as `Name` or `Name cluster/node`. */
  alerts(): string[] {
    const { fleet, reports } = this.drover;
    const clusters = fleet.clusters.map(({ name }) => ({ name, report: reports.get(name) }));
    const rollouts = [...fleet.lineages.keys()].flatMap((key) =>
      fleet
        .followed(key)
        .map(({ commit }, index) => ({ ...this.status(key, commit), key, current: index === 0 })),
    );
    const snapshot = { now: this.clock.now(), stamp: '', clusters, rollouts };
    return conditionsOf(snapshot, ObserverSettings.parse({})).map(({ name, cluster, node }) =>
      `${name} ${[cluster, node].filter(Boolean).join('/')}`.trim(),
    );
  }

  /** What the invariant checker finds in the history of every cluster. */
  violations(): string[] {
    const broken = [...this.servers.values()].flatMap(({ name, history }) =>
      violationsIn(history).map(
        ({ rule, time, node, message }) =>
          `${rule}: at ${Math.floor((time - EPOCH) / 1000)}s ${name}/${node} ${message}`,
      ),
    );
    return [...this.drover.errors, ...broken];
  }

  /** Drover's write requests so far, to all clusters. */
  get writes(): number {
    return [...this.servers.values()].reduce((sum, { writes }) => sum + writes, 0);
  }

  /** The journal, or one node's part of it, as lines such as `34s eu/n1 #1 Rebooting > Verifying`. */
  transcript(path?: string): string[] {
    return this.drover.store.journal.flatMap(({ time, cluster, node, commit, from, to, reason }) => {
      const where = [cluster, node].filter(Boolean).join('/');
      const words = [
        `${Math.floor((time - EPOCH) / 1000)}s`,
        where,
        commit && `#${commit}`,
        from && `${from} > ${to ?? ''}`,
        reason,
      ];
      return path === undefined || path === where ? [words.filter(Boolean).join(' ')] : [];
    });
  }
}
