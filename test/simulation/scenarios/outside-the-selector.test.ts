import { expect, test } from '@jest/globals';
import type { World } from '../world/world.js';
import { KEY, packageSet } from './package-stage.js';
import { fleetOf, manifest, phaseOf, where } from './stage.js';

const [DEV, PROD] = [{ env: 'dev' }, { env: 'prod' }];

const agent = (uninstall: string, spec: object) =>
  packageSet({ agent: { scripts: { apply: 'install', uninstall }, uninstall: { enabled: true } } }, spec);

/** A task pod gets its scripts in its environment, in base64. */
const scriptsRunIn = (world: World, cluster: string): string =>
  world
    .api(cluster)
    .launches.filter(({ request }) => JSON.stringify(request.input).includes('"uninstall"'))
    .flatMap(({ extras }) => extras?.env ?? [])
    .map((variable) => Buffer.from((variable as { value?: string }).value ?? '', 'base64').toString())
    .join();

/** The set is narrowed to dev, and prod keeps what it has because it was skipped. */
async function narrowed(): Promise<World> {
  const world = fleetOf({ dev: { nodes: 1, labels: DEV }, prod: { nodes: 1, labels: PROD } });
  world.apply(agent('by-admin', {}));
  await world.settle();
  world.host('prod/n1').label('drover.dev/ignore', 'true');
  world.apply(agent('by-admin', { clusters: where(DEV) }));
  world.steer('skip', KEY, { cluster: 'prod' });
  await world.settle();
  return world;
}

test('a cluster that was skipped in a narrowing is undone with the spec that its nodes hold', async () => {
  const world = await narrowed();
  const rollout = { timeouts: { task: '77h' } };
  world.apply(agent('by-dev', { clusters: where(DEV), rollout }));
  await world.settle();
  world.delete(KEY);
  await world.settle();
  world.host('prod/n1').label('drover.dev/ignore', null);
  await world.settle();
  expect(scriptsRunIn(world, 'dev')).toContain('by-dev');
  expect(scriptsRunIn(world, 'prod')).toContain('by-admin');
  expect(scriptsRunIn(world, 'prod')).not.toContain('by-dev');
  expect(world.api('prod').launches.at(-1)?.request.timeout).toBe(3_600_000);
});

test('a cluster that was relabelled out of the selector is let go, and runs no later script', async () => {
  const world = fleetOf({ eu: { nodes: 1, labels: DEV } });
  world.apply(agent('while-dev', { clusters: where(DEV) }));
  await world.settle();
  world.setCluster('eu', { labels: PROD });
  world.apply(agent('since-prod', { clusters: where(DEV) }));
  world.delete(KEY);
  await world.settle();
  world.setCluster('eu', { paused: false });
  await world.settle();
  expect(world.transcript('eu/n1').join()).toContain('Undone');
  expect(scriptsRunIn(world, 'eu')).toBe('');
});

test('a rollout that is held elsewhere holds up no other change in a cluster that it does not select', async () => {
  const world = await narrowed();
  world.apply(agent('by-dev', { clusters: where(DEV) }));
  world.steer('pause', KEY);
  world.host('prod/n1').goDown();
  world.host('prod/n1').label('drover.dev/ignore', null);
  await world.run('10m');
  world.host('prod/n1').comeUp();
  world.apply(manifest('NodePatch/tier', { clusters: where(PROD), labels: { tier: 'a' } }));
  await world.settle();
  expect(world.status('NodePatch/tier').phase).toBe('Complete');
});

test('a node that leaves the selector during its probe is let go, even if Drover dies before it writes that', async () => {
  const world = fleetOf({ eu: { nodes: { n1: { pool: 'x' } } } });
  const host = world.host('eu/n1');
  host.taskTime = 60_000;
  world.apply(manifest('Reboot/kernel', { nodes: where({ pool: 'x' }) }));
  await world.run('5s');
  world.network.latency = () => 1000;
  host.label('pool', 'y');
  await world.runUntil(() => world.standing('eu/n1', 'Reboot/kernel')?.unselected);
  world.drover.start();
  await world.settle();
  expect([phaseOf(host), host.reboots]).toEqual([undefined, 0]);
});
