import { expect, test } from '@jest/globals';
import type { ClusterSummary, JournalEntry } from '#model';
import { type Drover, eventually, useStack } from '../support/index.js';
import { changeOf, keyOf, type Kind, KINDS, outcomeOf } from './support/changes.js';
import { type Command, RedisProxy } from './support/redis-proxy.js';

const stack = useStack({ clusters: ['eu'] });
const LIMIT = 900_000;

/** Names a write that belongs to no one node: a commit, a step of a rollout, or a summary that ends a wave. */
function fleetWrite(commands: Command[]): string | undefined {
  const written = (table: string) =>
    commands.filter(([verb, key]) => verb === 'HSET' && key === `{drover}:${table}`);
  const rows = written('control:rows').map(([, , id]) => id);
  // A slow restart parks the cluster, which is a write too. Killing at those would go on without end.
  const entries = commands.filter(([verb, key]) => verb === 'XADD' && key === '{drover}:journal');
  const steps = entries.map((command) => (JSON.parse(command.at(-1) ?? '') as JournalEntry).reason);
  if (rows.length > 0) return steps.length > 0 ? [...rows, ...steps].join(' ') : undefined;
  const [[, , , json] = []] = written('summaries');
  if (!json) return undefined;
  const { rollouts } = JSON.parse(json) as ClusterSummary;
  return `summary with ${Object.values(rollouts).filter(({ nodes }) => nodes.done > 0).length} done`;
}

/** Rolls a change over one node, as a client would that tries again until it is answered. */
async function rollOut(drover: Drover, kind: Kind) {
  const { eu } = stack.clusters;
  await eventually(async () => {
    if (!drover.process.running) {
      // The dead process's lease is ended by hand, to save waiting it out.
      await stack.withRedis((client) => client.del('{drover}:cluster:eu:lease'));
      await drover.start();
    }
    await drover.apply(changeOf(kind, 1, {}));
    expect((await drover.rollout(keyOf(kind))).phase).toBe('Complete');
    expect(await eu.pods()).toEqual([]);
  }, LIMIT);
  const journal = await drover.journal();
  return {
    ...(await outcomeOf(eu, eu.nodes.host('worker'))),
    commits: (await drover.commits()).length,
    journal: journal.map(({ type, key, from, to, reason }) => [type, key, from, to, reason].join(' ')).sort(),
  };
}

test.each(KINDS)(
  '%s ends as if undisturbed, after a kill -9 before and after each write for the fleet',
  async (kind) => {
    const { eu } = stack.clusters;
    await eu.nodes.add('worker');
    const calm = await stack.serve();
    await calm.addCluster(eu);
    const undisturbed = await rollOut(calm, kind);
    await stack.wipe();

    await eu.nodes.add('worker');
    const redis = await RedisProxy.start(stack.redis.url);
    const drover = await stack.serve({ DROVER_REDIS_URL: redis.url });
    await drover.addCluster(eu);
    const deaths: string[] = [];
    let dead: unknown;
    /** Kills at the first try of a write, which is lost, and at the second, which is stored. Returns whether it is. */
    const arrives = (write: string | undefined): boolean => {
      if (dead === drover.process) return false;
      const tries = deaths.filter((each) => each === write).length;
      if (!write || tries >= 2) return true;
      deaths.push(write);
      dead = drover.process;
      drover.process.signal('SIGKILL');
      return tries === 1;
    };
    redis.keep = (commands) => (arrives(fleetWrite(commands)) ? commands : []);

    try {
      expect(await rollOut(drover, kind)).toEqual(undisturbed);
    } finally {
      redis.stop();
    }
    expect(deaths.length).toBeGreaterThanOrEqual(10);
    process.stdout.write(`${kind}: crash points for the fleet: ${deaths.length}\n`);
  },
  2 * LIMIT,
);
