import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from '@jest/globals';
import { eventually, nodePatch, useStack } from '../support/index.js';

const stack = useStack({ clusters: ['eu'], wipe: false });

const [NODES, QPS, CONCURRENCY] = [5000, 40, 16];
const TIER = 'NodePatch/tier';

test('with 5,000 nodes the request rate stays capped, throttling stops admissions, and a pause still lands', async () => {
  const { eu } = stack.clusters;
  await eu.nodes.addMany(NODES);
  const proxy = await eu.proxy();
  const drover = await stack.serve({ DROVER_LEASE: '30s' });
  await drover.addCluster(proxy, { qps: QPS, concurrency: CONCURRENCY });
  const start = proxy.requests.length;
  await drover.apply(nodePatch('tier', { labels: { tier: 'gold' }, rollout: { maxNodes: 100 } }));
  await drover.until(TIER, ({ nodes }) => nodes.done > 200);
  const times = proxy.requests.slice(start).map(({ time }) => time);
  const seconds = Math.ceil(((times.at(-1) ?? 0) - (times[0] ?? 0)) / 1000);
  expect(times.length).toBeLessThanOrEqual((seconds + 1) * QPS);

  const throttling = proxy.on(({ watch }) => !watch, { status: 429, retryAfter: 4 });
  await eventually(() => throttling.hits > 0);
  const admitted = async () => NODES - (await drover.rollout(TIER)).nodes.pending;
  await sleep(2000);
  const before = await admitted();
  await sleep(4000);
  expect(await admitted()).toBeLessThanOrEqual(before);
  // Each job asks once for every Retry-After, however many nodes are waiting.
  expect(throttling.hits).toBeLessThanOrEqual(
    (CONCURRENCY + 3) * (Math.ceil((Date.now() - (times.at(-1) ?? 0)) / 4000) + 1),
  );

  await drover.verb(TIER, 'pause');
  const { nodes } = await drover.until(TIER, 'Paused');
  proxy.heal();
  const after = await drover.until(TIER, (status) => status.nodes.active === 0);
  expect(after.nodes.done).toBeLessThanOrEqual(nodes.done + CONCURRENCY);
  expect(after.nodes.degraded).toBe(0);
}, 400_000);
