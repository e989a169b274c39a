import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { afterAll, expect, test } from '@jest/globals';
import { Child, freePort } from '#sandbox';
import { nodePatch, useStack } from '../support/index.js';

const stack = useStack({ clusters: ['eu'] });

const TIER = 'NodePatch/tier';
let exposed = '';
let prometheus: Child | undefined;
const workload = createServer((_request, response) =>
  response.setHeader('content-type', 'text/plain; version=0.0.4').end(exposed),
);

afterAll(async () => {
  await prometheus?.kill();
  workload.close().closeAllConnections();
});

async function startPrometheus(): Promise<string> {
  await once(workload.listen(0, '127.0.0.1'), 'listening');
  const targets = [`127.0.0.1:${(workload.address() as AddressInfo).port}`];
  const config = await stack.file('prometheus.yml', {
    scrape_configs: [{ job_name: 'shop', scrape_interval: '1s', static_configs: [{ targets }] }],
  });
  const address = `127.0.0.1:${await freePort()}`;
  prometheus = new Child('prometheus', [
    `--config.file=${config}`,
    `--storage.tsdb.path=${await stack.folder()}`,
    `--web.listen-address=${address}`,
  ]);
  await prometheus.until(async () => (await fetch(`http://${address}/-/ready`)).ok);
  return `http://${address}`;
}

test('a Prometheus gate holds on a bad query and on no data, passes within bounds, and rolls back a soak that fails', async () => {
  const { eu } = stack.clusters;
  await eu.nodes.addMany(2);
  const drover = await stack.serve({
    DROVER_TARGETS: `[{name: metrics, url: "${await startPrometheus()}"}]`,
  });
  await drover.addCluster(eu);
  const tiers = async () => (await eu.allNodes()).map(({ labels }) => labels.tier);
  const tier = (value: string, soak: string, query = 'error_ratio{cluster=~"${clusters}"}') =>
    nodePatch('tier', {
      labels: { tier: value },
      rollout: {
        waves: [{ name: 'canary', clusters: 'all', soak }],
        gates: [{ name: 'errors', interval: '1s', prometheus: { target: 'metrics', query, max: 0.05 } }],
        onHalt: 'rollback',
      },
    });

  exposed = 'error_ratio{cluster="us"} 0.9\n';
  await drover.apply(tier('good', '1s', 'error_ratio{'));
  await drover.until(TIER, ({ reason }) => reason.includes('parse error'));
  await drover.apply(tier('good', '1s'));
  await drover.until(TIER, ({ reason }) => reason.includes('returned no data'));
  expect(await tiers()).toEqual([undefined, undefined]);

  exposed += 'error_ratio{cluster="eu"} 0.01\n';
  await drover.until(TIER, 'Complete');

  await drover.apply(tier('bad', '1h'));
  await drover.until(TIER, ({ waves }) => waves[0]?.phase === 'Soaking');
  exposed = 'error_ratio{cluster="eu"} 0.4\n';
  await drover.until(TIER, ({ action, phase }) => action === 'rollback' && phase === 'Complete');
  expect(await tiers()).toEqual(['good', 'good']);
  expect((await drover.commits())[0]).toMatchObject({
    author: 'drover',
    message: expect.stringContaining('is 0.4, above the max of 0.05'),
  });
});
