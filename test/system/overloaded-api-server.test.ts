import { expect, test } from '@jest/globals';
import { consistently, eventually, nodePatch, useStack } from '../support/index.js';

const stack = useStack({ clusters: ['eu'], wipe: false });

const [NODES, QPS, CONCURRENCY] = [5000, 40, 16];
const TIER = 'NodePatch/tier';
const tier = (maxNodes: number) => nodePatch('tier', { labels: { tier: 'gold' }, rollout: { maxNodes } });

test('with 5,000 nodes the request rate stays capped, throttling stops admissions, and a pause still lands', async () => {
  const { eu } = stack.clusters;
  await eu.nodes.addMany(NODES);
  const proxy = await eu.proxy();
  const drover = await stack.serve({ DROVER_LEASE: '30s' });
  await drover.addCluster(proxy, { qps: QPS, concurrency: CONCURRENCY });
  const start = proxy.requests.length;
  await drover.apply(tier(100));
  await drover.until(TIER, ({ nodes }) => nodes.done > 200);
  const times = proxy.requests.slice(start).map(({ time }) => time);
  const seconds = Math.ceil(((times.at(-1) ?? 0) - (times[0] ?? 0)) / 1000);
  expect(times.length).toBeLessThanOrEqual((seconds + 1) * QPS);

  const throttling = proxy.on(({ watch }) => !watch, { status: 429, retryAfter: 15 });
  await eventually(() => throttling.hits > 0);
  // Room is made while the API server throttles, and must go unused.
  const granted = () => stack.withRedis((redis) => redis.hlen('{drover}:cluster:eu:grants'));
  await drover.apply(tier(1000));
  await consistently(async () => expect(await granted()).toBeLessThanOrEqual(100), 3000);
  // Each job asks once for every Retry-After, however many nodes are waiting.
  expect(throttling.hits).toBeLessThanOrEqual(
    (CONCURRENCY + 3) * (Math.ceil((Date.now() - (times.at(-1) ?? 0)) / 15_000) + 1),
  );

  await drover.verb(TIER, 'pause');
  await drover.until(TIER, 'Paused');
  const labelled = () =>
    proxy.requests.filter(({ status, body }) => status === 200 && body.includes('gold')).length;
  const before = labelled();
  proxy.heal();
  const { nodes } = await drover.until(TIER, (status) => status.nodes.active === 0);
  // Only the writes that were already on their way land after the pause.
  expect(labelled()).toBeLessThanOrEqual(before + CONCURRENCY);
  expect(nodes.degraded).toBe(0);
}, 400_000);
