import { isDeepStrictEqual } from 'node:util';
import { readState, scheduledRollouts } from '#core';
import { conditionOf, IGNORE_LABEL, isReady, NodeSelector, type RolloutStatus } from '#model';
import type { Host } from '../world/host.js';
import { manifest } from '../world/manifest.js';
import { reliable } from '../world/network.js';
import { agreeable } from '../world/webhook-client.js';
import type { World } from '../world/world.js';
import { HEALED, kindsUnderTest, SICK } from './specs.js';
import { heldBy } from '../../invariants/annotation.js';
import type { Autoscaler } from '../world/autoscaler.js';

const ROUNDS = 30;
const ENDS = ['Complete', 'Partial', 'Aborted', 'Scheduled'];
/** No tick of this comes while the world comes to rest. */
const LEAP_DAY = '0 0 29 2 *';
const LAST_ROLLOUT = { maxNodes: 3, settle: '0s' };

function underTest(key: string) {
  const [kind = '', name = ''] = key.split('/');
  const tested = kindsUnderTest[kind];
  if (!tested) throw new Error(`${kind} is not under test.`);
  return { tested, name };
}

/**
 * What must follow once faults stop. An operator does only what each rollout's status asks for, so a rollout that
 * stands still for a reason that is missing or untrue never ends, and that is the failure.
 */
export class Recovery {
  /** How many changes each host had had when the faults stopped. */
  private readonly before: Map<Host, number>;
  /** By resource: when its last commit was first applied. Applying the same again asks for nothing new. */
  private readonly askedAt = new Map<string, number>();

  constructor(
    private readonly world: World,
    private readonly keys: readonly string[],
    private readonly autoscaler: Autoscaler,
  ) {
    this.before = new Map(this.hosts.map((host) => [host, host.changes.length]));
  }

  private get hosts(): Host[] {
    return this.world.hosts().map((path) => this.world.host(path));
  }

  private get statuses(): RolloutStatus[] {
    return [...this.world.drover.fleet.lineages.keys()].map((key) => this.world.status(key));
  }

  private expectNoHost(what: string, test: (host: Host) => unknown): void {
    const found = this.world.hosts(test);
    if (found.length > 0) throw new Error(`${what}: ${found.join(', ')}`);
  }

  private edit(key: string, changes: object): void {
    const { fleet } = this.world.drover;
    this.world.apply(manifest(key, { ...fleet.headSpec(fleet.current(key)), ...changes }), { force: true });
  }

  private async heal(): Promise<void> {
    const { world } = this;
    Object.assign(world.network, reliable());
    Object.assign(world.drover.webhooks, agreeable(), { act: this.autoscaler.act.bind(this.autoscaler) });
    this.autoscaler.regainCapacity();
    world.filesOfNewHosts.set(HEALED, '');
    for (const host of this.hosts) {
      Object.assign(host, { fault: undefined, bootTime: 30_000 });
      host.files.set(HEALED, '');
      host.workloads.clear();
      if (conditionOf(host.node, SICK)) host.report(SICK, 'False');
      if (!isReady(host.node)) host.comeUp();
    }
    for (const { key } of scheduledRollouts(world.drover.fleet)) this.edit(key, { schedule: LEAP_DAY });
    // Outages and crashes end by themselves.
    await world.settle();
  }

  /** Ends whatever a rollout says is using its room. */
  private makeRoom(cluster: string, user: string, said: string): void {
    const { world } = this;
    if (user.startsWith('the missing replacement')) {
      for (const pool of ['x', 'y'])
        world.join(`${cluster}/spare${this.hosts.length}x${world.clock.now()}`, { labels: { pool } });
      return;
    }
    const host = world.host(`${cluster}/${user}`);
    if (!host.node.unschedulable) throw new Error(`${user} is in service, and is blamed by ${said}`);
    for (const key of heldBy(readState(host.node) ?? { seq: 0 })) this.applyLast(key);
    host.uncordon();
  }

  /** Does what a status asks for, and returns whether it asked for anything. */
  private followStatus({ kind, name, phase, reason, clusters, warnings }: RolloutStatus): boolean {
    const { world } = this;
    const key = `${kind}/${name}`;
    const paused = clusters.find((cluster) => cluster.phase === 'Paused');
    const said = [reason, ...warnings.map((warning) => `Cluster ${warning}`)].join('\n');
    const [, cluster, users] =
      /Cluster (\w+): (?:Catching up[^:]*: )?[^:]*(?:used by|is unavailable:|taken by(?= the missing)) ([\w, ]+)\./.exec(
        said,
      ) ?? [];
    if (reason.includes('"drover resume --all"') || reason.includes('The fleet is paused'))
      world.pauseFleet(false);
    else if (warnings.some((warning) => warning.includes(`"drover resume ${key}"`)))
      world.steer('resume', key);
    else if (phase === 'Aborted' && !said.includes('Catching up')) return false;
    else if (reason.includes(`"drover approve ${key} `)) world.steer('approve', key);
    else if (reason.includes(`"drover resume ${key}"`) || clusters.some((each) => each.phase === 'Halted'))
      world.steer('resume', key);
    else if (paused) world.setCluster(paused.name, { paused: false });
    else if (cluster && users)
      for (const user of users.split(', ')) this.makeRoom(cluster, user, `${key}: ${reason}`);
    else return false;
    return true;
  }

  /** The same for a rollout that waits for one in its `after`, once that one asks for nothing itself. */
  private followAfter({ kind, name, phase, clusters, warnings }: RolloutStatus): boolean {
    const said = [...clusters.map((each) => `${each.name}: ${each.reason ?? ''}`), ...warnings].join('\n');
    const [, cluster, awaited, why = ''] = /^(\w+): .*It comes after ([^,]+), which (.*)/m.exec(said) ?? [];
    if (!awaited || phase === 'Scheduled') return false;
    if (why.includes('"drover trigger ')) this.world.steer('trigger', awaited);
    else if (why.includes('take it out of "after"')) this.edit(`${kind}/${name}`, { after: undefined });
    else if (why.includes('skip')) this.world.steer('skip', awaited, { cluster });
    else return false;
    return true;
  }

  /** A rollout that says that it is progressing, although nothing is left to happen. */
  private async progressingAtRest(): Promise<RolloutStatus | undefined> {
    const progressing = () => this.statuses.find(({ phase }) => phase === 'Progressing');
    await this.world.settle();
    if (!progressing() && !this.statuses.some(({ reason }) => reason.includes(' soaks until ')))
      return undefined;
    // The last sweep ran beside the last heartbeat, and only the next one reads what that stored.
    await this.world.run('1s');
    await this.world.settle();
    return progressing();
  }

  private async finishRollouts(ends: readonly string[]): Promise<void> {
    for (let round = 0; round < ROUNDS; round++) {
      const busy = await this.progressingAtRest();
      if (busy)
        throw new Error(`Nothing happens, but ${busy.kind}/${busy.name} is Progressing: ${busy.reason}`);
      const { statuses } = this;
      if (
        !statuses.some((each) => this.followStatus(each)) &&
        !statuses.some((each) => this.followAfter(each))
      )
        break;
    }
    const stuck = this.statuses.filter(({ phase }) => !ends.includes(phase));
    if (stuck.length > 0)
      throw new Error(
        stuck.map(({ kind, name, phase, reason }) => `${kind}/${name} stays ${phase}: ${reason}`).join('\n'),
      );
    this.expectNoHost('A change is still at work', ({ node }) => readState(node)?.active);
    if ([...this.world.servers.values()].some(({ pods }) => pods.size > 0))
      throw new Error('A task pod is left.');
  }

  private applyLast(key: string, spec = {}): void {
    const { tested, name } = underTest(key);
    if (!this.askedAt.has(key)) this.askedAt.set(key, this.world.clock.now());
    this.world.apply(manifest(key, { ...tested.last(name), rollout: LAST_ROLLOUT, ...spec }), {
      force: true,
    });
  }

  /** Work that a lost store began is left alone until its resource is applied again, as docs/reference/guarantees.md says to. */
  private reapplyLost(): void {
    const { world } = this;
    const waves = [{ name: 'all', clusters: 'all', maxClusters: '100%' }];
    for (const path of world.hosts()) {
      const { key, at } = readState(world.host(path).node)?.active ?? {};
      if (!key) continue;
      const known = [...world.drover.fleet.state.commits.values()].some((commit) => commit.at === at);
      if (!known || world.standing(path, key)?.reason === 'UnknownRecord')
        this.applyLast(key, { ...this.reaching(key), priority: 0, rollout: { ...LAST_ROLLOUT, waves } });
    }
  }

  /** A record of a lost commit is left alone until a newer one selects the node, which some kinds' last commits do not. */
  private reaching(key: string): { nodes: NodeSelector } | undefined {
    const { tested, name } = underTest(key);
    const recording = this.hosts.filter(
      ({ node }) => readState(node)?.records[key] ?? readState(node)?.active?.key === key,
    );
    if (!('nodes' in tested.last(name)) || recording.length === 0) return undefined;
    for (const host of this.hosts)
      if (recording.includes(host) || host.node.labels[name])
        host.label(name, recording.includes(host) ? 'recorded' : null);
    return { nodes: { matchLabels: { [name]: 'recorded' } } };
  }

  /** A maintenance may have room for only some of the nodes at once, and so take several rounds. */
  private async reachEveryRecord(): Promise<void> {
    const { world } = this;
    for (let round = 0, keys = this.keys; keys.length > 0 && round < ROUNDS; round++) {
      for (const key of keys) {
        const selection = this.reaching(key);
        if (selection) this.applyLast(key, selection);
      }
      await this.finishRollouts(ENDS);
      await world.run('1s');
      keys = keys.filter(
        (key) =>
          key.startsWith('NodeMaintenance/') &&
          world.hosts().some((path) => world.standing(path, key)?.reason === 'UnknownRecord'),
      );
    }
  }

  private async expectSilentRestart(): Promise<void> {
    const { world } = this;
    const { writes } = world;
    world.drover.start();
    await world.settle();
    if (world.writes !== writes) throw new Error('A settled fleet was written to after a restart.');
  }

  /** What is stored for an auditor, and for a search, says the same as the nodes do. */
  private expectRecordsAgree(): void {
    const { world } = this;
    const { store } = world.drover;
    for (const path of world.hosts()) {
      const { name, uid, labels, info, unschedulable } = world.host(path).node;
      const { inventory, reports } = store.of(path.slice(0, -name.length - 1));
      const row = inventory.get(name);
      if (
        !isDeepStrictEqual(
          [row?.labels, row?.info, row?.states.includes('cordoned')],
          [labels, info, unschedulable],
        )
      )
        throw new Error(`The inventory is wrong about ${path}.`);
      const results = [...store.results.values()].filter(({ node }) => node === `${name}/${uid}`);
      for (const { key, commit, phase, unselected } of reports.get(name)?.standings ?? []) {
        const { action, at } = world.drover.fleet.commit(commit);
        const madeSchedule = world.drover.fleet.state.rollouts.get(String(commit))?.state === 'scheduled';
        const stored = results.find(({ group }) => group.key === key && group.at === at)?.result.phase;
        if (action !== 'delete' && !madeSchedule && !unselected && stored !== phase)
          throw new Error(
            `${path} is ${phase} in commit ${commit}, and its result is ${stored ?? 'missing'}.`,
          );
      }
    }
  }

  async comeToRest(): Promise<void> {
    await this.heal();
    this.reapplyLost();
    await this.finishRollouts(ENDS);
    await this.expectSilentRestart();
    this.expectRecordsAgree();
  }

  /** Whatever has happened, one more commit reaches every node, and deleting it leaves nothing of Drover's. */
  async applyAndDeleteAll(): Promise<void> {
    const { world, keys, before } = this;
    for (const host of this.hosts) host.label(IGNORE_LABEL, null);
    await world.run('1s');
    await this.reachEveryRecord();
    for (const key of keys) this.applyLast(key);
    await this.finishRollouts(['Complete', 'Partial']);
    for (const [key, askedAt] of this.askedAt) {
      const { tested, name } = underTest(key);
      this.expectNoHost(
        `The last commit of ${name} is missing`,
        (host) => !tested.has(host, name, { before: before.get(host) ?? 0, askedAt }),
      );
    }

    for (const key of keys) world.delete(key);
    await this.finishRollouts(['Complete']);
    this.expectNoHost('Drover still holds something', ({ node }) => {
      const { claims = {}, records = {}, cordon } = readState(node) ?? {};
      // What stays on a host stays on record, as facts.
      const started = Object.values(records).some(({ phase, touched }) => touched ?? phase !== 'Pending');
      return cordon ?? (started || Object.keys(claims).length > 0);
    });
  }
}
