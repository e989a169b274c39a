import { afterEach, beforeEach, expect, test } from '@jest/globals';
import pMap from 'p-map';
import type { NodeResult } from '#model';
import type { SimulatedHost } from '#sandbox';
import { anyRequest, type Drover, eventually, expectSafeHistory, useStack } from '../support/index.js';
import { changeOf, keyOf, type Kind, KINDS, outcomeOf, SICK } from './support/changes.js';
import { type CrashPoint, NodeWrites } from './support/node-writes.js';
import { RedisProxy } from './support/redis-proxy.js';

const stack = useStack({ clusters: ['eu'] });
const LIMIT = 300_000;
const QUIET = 2000;
/** Redis writes that fall together are merged, so a node can pass its point by. Another node then tries it. */
const ATTEMPTS = 4;

let redis: RedisProxy;
let drover: Drover;
let writes = new NodeWrites();
let batch = 0;

beforeEach(async () => {
  redis = await RedisProxy.start(stack.redis.url);
  redis.keep = (commands) => writes.admitted(commands);
  const proxy = await stack.clusters.eu.proxy();
  proxy.on(anyRequest, (request) => (writes.admitsRequest(request) ? 'pass' : { status: 500 }));
  drover = await stack.serve({ DROVER_REDIS_URL: redis.url, DROVER_LEASE: '10s' });
  await drover.addCluster(proxy, { maxUnavailable: '100%' });
});
afterEach(() => redis.stop());

/** The condition clears before the host is back. If it cleared later, Drover would sometimes write once more, to wait. */
async function sickUntilRebooted(host: SimulatedHost): Promise<void> {
  const powerOn = host.powerOn.bind(host);
  host.powerOn = async (soft) => {
    await host.setCondition(SICK, 'False');
    await powerOn(soft);
  };
  await host.setCondition(SICK, 'True');
}

const STAGES = {
  apply: (kind: Kind) => drover.apply(changeOf(kind, 1, { maxNodes: '100%' })),
  delete: (kind: Kind) => drover.delete(keyOf(kind)),
};
type Stage = keyof typeof STAGES;
const stages = Object.keys(STAGES) as Stage[];

/** Replaces the cluster's nodes with new ones, each with a pod to evict. */
async function newNodes(kind: Kind, count: number): Promise<string[]> {
  const { eu } = stack.clusters;
  await pMap(eu.nodes.hosts, ({ name }) => eu.nodes.remove(name), { concurrency: 16 });
  const hosts = await eu.nodes.addMany(count, { prefix: `batch${++batch}`, labels: { tier: 'old' } });
  const names = hosts.map(({ name }) => name);
  if (kind === 'Remediation') await pMap(hosts, sickUntilRebooted, { concurrency: 16 });
  await pMap(names, (name) => eu.addWorkload(`app-on-${name}`, name), { concurrency: 16 });
  await eventually(async () =>
    expect((await drover.nodes()).map(({ name }) => name)).toEqual(expect.arrayContaining(names)),
  );
  await untilQuiet();
  return names;
}

const untilQuiet = () => eventually(() => Date.now() - writes.lastAt > QUIET, LIMIT);

async function untilAtRest(kind: Kind): Promise<void> {
  await drover.until(keyOf(kind), 'Complete', LIMIT);
  await eventually(async () => {
    const pods = await stack.clusters.eu.pods();
    expect(pods.filter(({ metadata }) => metadata?.namespace !== 'default')).toEqual([]);
  });
  await untilQuiet();
}

async function endStates(kind: Kind, names: string[]) {
  const { eu } = stack.clusters;
  const [journal, pods] = [await drover.journal(), await eu.pods()];
  const results = await drover.list<NodeResult>(`/v1/rollouts/${keyOf(kind)}/results`);
  const endState = async (name: string) => ({
    ...(kind === 'NodeReplacement'
      ? { nodes: (await eu.allNodes()).length, cordoned: await eu.cordoned() }
      : await outcomeOf(eu, eu.nodes.host(name))),
    pods: pods.filter(({ spec }) => spec?.nodeName === name).length,
    results: results.flatMap(({ node, outcome, ran, rebooted, check }) =>
      node === name ? { outcome, ran, rebooted, check: check?.result } : [],
    ),
    journal: journal.flatMap(({ node, from, to }) => (node === name && to ? `${from} to ${to}` : [])),
  });
  return pMap(names, endState, { concurrency: 8 });
}

async function undisturbedRun(kind: Kind) {
  const [name = ''] = await newNodes(kind, 1);
  const run = async (stage: Stage) => {
    writes = new NodeWrites();
    await STAGES[stage](kind);
    await untilAtRest(kind);
    const points = writes
      .of(name)
      .flatMap((write) => (['before', 'after'] as const).map((when): CrashPoint => ({ when, write })));
    return { points, end: (await endStates(kind, [name]))[0] };
  };
  return { apply: await run('apply'), delete: await run('delete') };
}

/**
 * The dead server's summary passes the proxy, and may call the rollout Complete though a node's last writes were dropped.
 * So neither that nor a lack of writes means anything until the new server has reported on the cluster.
 */
async function startAndTakeOver(): Promise<void> {
  await drover.start();
  const startedAt = Date.now();
  await eventually(
    async () => expect((await drover.clusters())[0]?.lastSeen).toBeGreaterThan(startedAt),
    LIMIT,
  );
  writes.lastAt = Date.now();
}

/** Takes each node to its crash point, kills the server, and lets a new one finish. Returns the nodes that got there. */
async function crash(kind: Kind, stage: Stage, points: Map<string, CrashPoint>): Promise<Set<string>> {
  const { cutOff } = (writes = new NodeWrites(points));
  await STAGES[stage](kind);
  await eventually(() => cutOff.size === points.size || Date.now() - writes.lastAt > 5 * QUIET, LIMIT);
  await drover.kill();
  // The dead process's lease is ended by hand, to save waiting it out.
  await stack.withRedis((client) => client.del('{drover}:cluster:eu:lease'));
  writes = new NodeWrites();
  await startAndTakeOver();
  await untilAtRest(kind);
  return cutOff;
}

test.each<Kind>([...KINDS, 'NodeMaintenance', 'Remediation'])(
  '%s ends as if undisturbed, after a death before or after any write for a node',
  async (kind) => {
    const undisturbed = await undisturbedRun(kind);
    const untried = { apply: new Set(undisturbed.apply.points), delete: new Set(undisturbed.delete.points) };
    expect([...untried.apply].map(({ write }) => write)).toEqual(
      expect.arrayContaining(['node patch 1', 'report 2']),
    );

    for (let attempt = 0; attempt < ATTEMPTS && untried.apply.size + untried.delete.size > 0; attempt++) {
      const names = await newNodes(kind, Math.max(untried.apply.size, untried.delete.size));
      for (const stage of stages) {
        const points = new Map([...untried[stage]].map((point, index) => [names[index] ?? '', point]));
        const reached = await crash(kind, stage, points);
        for (const [index, end] of (await endStates(kind, names)).entries()) {
          const point = points.get(names[index] ?? '');
          expect({ stage, point, end }).toEqual({ stage, point, end: undisturbed[stage].end });
        }
        for (const [name, point] of points) if (reached.has(name)) untried[stage].delete(point);
      }
    }
    expect([...untried.apply, ...untried.delete]).toEqual([]);
    await expectSafeHistory(stack.clusters.eu);
    const counts = stages.map((stage) => `${undisturbed[stage].points.length} in ${stage}`);
    process.stdout.write(`${kind}: crash points: ${counts.join(', ')}\n`);
  },
  4 * LIMIT,
);

test(
  'NodeReplacement ends as if undisturbed, after a death before or after any write for a node',
  async () => {
    const kind = 'NodeReplacement';
    await stack.clusters.eu.nodes.autoscale();
    const undisturbed = (await undisturbedRun(kind)).apply;
    expect(undisturbed.points.map(({ write }) => write)).toEqual(
      expect.arrayContaining(['replacement record 1', 'node deletion 1', 'replacement record 2']),
    );
    // Reports and grants are covered with the other kinds, and each point here takes a run of its own.
    const points = undisturbed.points.filter(({ write }) => /^(replacement|node)/.test(write));
    const reached: CrashPoint[] = [];
    for (const point of points) {
      const [name = ''] = await newNodes(kind, 1);
      if ((await crash(kind, 'apply', new Map([[name, point]]))).has(name)) reached.push(point);
      expect({ point, end: (await endStates(kind, [name]))[0] }).toEqual({ point, end: undisturbed.end });
      await STAGES.delete(kind);
      await untilAtRest(kind);
    }
    expect(reached.map(({ write }) => write)).toEqual(
      expect.arrayContaining(['replacement record 1', 'node deletion 1', 'replacement record 2']),
    );
    await expectSafeHistory(stack.clusters.eu);
    process.stdout.write(`${kind}: crash points: ${reached.length} in apply\n`);
  },
  4 * LIMIT,
);
