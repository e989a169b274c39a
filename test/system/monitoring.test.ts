import { execFileSync } from 'node:child_process';
import { readFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { Child, freePort } from '#sandbox';
import { type Drover, eventually, reboot, useStack } from '../support/index.js';

interface Firing {
  labels: Record<string, string>;
  annotations: Record<string, string>;
}

const stack = useStack({ clusters: ['eu'], wipe: false });
const children: Child[] = [];
let drover: Drover;
let prometheus: string;
let alertmanager: string;

const json = async <Body>(url: string) => (await fetch(url)).json() as Promise<Body>;

/** Starts Prometheus or Alertmanager, which take the same flags for this much, and returns its address. */
async function start(program: string, config: object, flags: string[]): Promise<string> {
  const address = `127.0.0.1:${await freePort()}`;
  const file = await stack.file('config.yml', config);
  const child = new Child(program, [`--config.file=${file}`, `--web.listen-address=${address}`, ...flags]);
  children.push(child);
  await child.until(async () => (await fetch(`http://${address}/-/ready`)).ok);
  return `http://${address}`;
}

beforeAll(async () => {
  alertmanager = await start(
    'prometheus-alertmanager',
    { route: { receiver: 'none' }, receivers: [{ name: 'none' }] },
    [`--storage.path=${await stack.folder()}`, '--cluster.listen-address='],
  );
  drover = await stack.serve({ DROVER_ALERTMANAGER_URL: alertmanager });
  const config = {
    global: { scrape_interval: '1s', evaluation_interval: '1s' },
    rule_files: [resolve('deploy/prometheus/rules.yml')],
    scrape_configs: [{ job_name: 'drover', static_configs: [{ targets: [new URL(drover.url).host] }] }],
  };
  prometheus = await start('prometheus', config, [`--storage.tsdb.path=${await stack.folder()}`]);
  const { eu } = stack.clusters;
  await eu.nodes.addMany(1, { behaviour: { failTask: 'disk full' } });
  await drover.addCluster(eu);
  await drover.apply(reboot('kernel'));
  await drover.until('Reboot/kernel', 'Halted');
});
afterAll(() => Promise.all(children.map((child) => child.kill())));

test('the rules pass their own tests, and promtool finds no fault with the metrics', async () => {
  const input = await (await fetch(`${drover.url}/metrics`)).text();
  expect(
    execFileSync('promtool', ['test', 'rules', 'deploy/prometheus/rules.test.yml']).toString(),
  ).toContain('SUCCESS');
  expect(input).toContain('drover_phase_duration_seconds_bucket');
  expect(execFileSync('promtool', ['check', 'metrics'], { input }).toString()).toBe('');
});

test('every panel of the Grafana dashboard has data in Prometheus', async () => {
  const { panels } = JSON.parse(await readFile('deploy/grafana/drover.json', 'utf8')) as {
    panels: { targets: { expr: string }[] }[];
  };
  expect(panels.length).toBeGreaterThan(0);
  for (const { expr } of panels.flatMap(({ targets }) => targets)) {
    const query = encodeURIComponent(expr.replaceAll('$cluster', '.*').replaceAll('$__rate_interval', '1m'));
    await eventually(async () => {
      const answer = await json(`${prometheus}/api/v1/query?query=${query}`);
      expect([expr, answer]).toHaveProperty('1.data.result.0');
    });
  }
});

test('a halt reaches Alertmanager and the shipped rules, and leaves both when it is lifted', async () => {
  const sent = () => json<Firing[]>(`${alertmanager}/api/v2/alerts`);
  const ruled = async () =>
    (await json<{ data: { alerts: Firing[] } }>(`${prometheus}/api/v1/alerts`)).data.alerts
      .map(({ labels }) => labels.alert)
      .sort();
  await eventually(async () => expect(await ruled()).toEqual(['NodeDegraded', 'RolloutHalted']));
  await eventually(async () => expect(await sent()).toHaveLength(2));
  expect((await sent()).find(({ labels }) => labels.alertname === 'DroverRolloutHalted')).toMatchObject({
    labels: { severity: 'critical', resource: 'Reboot/kernel', commit: '1' },
    annotations: {
      dashboard_url: `${drover.url}/#/rollouts/Reboot/kernel`,
      trace_id: (await drover.rollout('Reboot/kernel')).traceId,
    },
  });

  await drover.verb('Reboot/kernel', 'skip', { cluster: 'eu', node: 'node-1' });
  await drover.verb('Reboot/kernel', 'resume');
  await eventually(async () => expect([await sent(), await ruled()]).toEqual([[], []]));
});
