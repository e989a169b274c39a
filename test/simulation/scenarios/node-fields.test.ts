import { expect, test } from '@jest/globals';
import { millis } from '#model';
import { PACKAGE_LOG } from '../../../libs/sandbox/src/nodes/packages.js';
import type { Host } from '../world/host.js';
import { fleetOf, manifest, peak, rebooted } from './stage.js';

const where = (key: string, operator: string, value: string) => ({
  matchFields: [{ key, operator, values: [value] }],
});
const OLD_KERNEL = where('kernelVersion', 'Lt', '6.8.0-50');
const isLabelled = ({ node }: Host) => node.labels.old === 'true';

function mixedFleet() {
  const world = fleetOf({ eu: { nodes: 3, maxUnavailable: 1 } });
  world.host('eu/n1').upgrade({ kernelVersion: '6.8.0-9' });
  world.host('eu/n2').upgrade({ kernelVersion: '6.10.1' });
  world.host('eu/n3').upgrade({ kernelVersion: undefined });
  return world;
}

test('a node whose kernel the work has changed is seen through, and counts as Done', async () => {
  const world = mixedFleet();
  const host = world.host('eu/n1');
  world.apply(manifest('Reboot/kernel', { nodes: OLD_KERNEL }));
  await world.runUntil(() => host.reboots > 0);
  host.upgrade({ kernelVersion: '6.8.0-51' });
  await world.settle();

  expect(world.hosts(rebooted)).toEqual(['eu/n1']);
  expect(world.status('Reboot/kernel')).toMatchObject({ phase: 'Complete', nodes: { total: 1, done: 1 } });
  expect(host.node.unschedulable).toBe(false);
  expect(world.report('Reboot/kernel')).toMatchObject({ 'eu/n1': { outcome: 'Changed', rebooted: true } });
});

test('a package stays on a node whose fields no longer match, through a later commit, until it is deleted', async () => {
  const world = mixedFleet();
  const agent = { image: 'registry.example.com/agent', version: '1.0.0', uninstall: { enabled: true } };
  world.apply(manifest('PackageSet/base', { nodes: OLD_KERNEL, packages: { agent } }));
  await world.settle();
  const host = world.host('eu/n1');
  const before = [...host.changes];
  host.upgrade({ kernelVersion: '6.8.0-51' });
  await world.settle();

  expect(before).not.toEqual([]);
  expect(host.changes).toEqual(before);
  expect(world.standing('eu/n1', 'PackageSet/base')?.phase).toBe('Done');

  world.apply(
    manifest('PackageSet/base', { nodes: OLD_KERNEL, packages: { agent: { ...agent, version: '2.0.0' } } }),
  );
  await world.settle();
  expect(host.changes).toEqual(before);

  world.delete('PackageSet/base');
  await world.settle();
  expect(host.files.get(PACKAGE_LOG)).toContain('agent 1.0.0 uninstall');
});

test('a NodePatch follows the fields as it follows labels', async () => {
  const world = mixedFleet();
  world.apply(manifest('NodePatch/old', { nodes: OLD_KERNEL, labels: { old: 'true' } }));
  await world.settle();
  expect(world.hosts(isLabelled)).toEqual(['eu/n1']);

  world.host('eu/n1').upgrade({ kernelVersion: '6.8.0-50' });
  world.host('eu/n2').upgrade({ kernelVersion: '5.15.0' });
  await world.settle();
  expect(world.hosts(isLabelled)).toEqual(['eu/n2']);
});

test('a write tests the fields that chose the node, so a watch that is behind starts nothing', async () => {
  const world = mixedFleet();
  await world.run('1m');
  world.network.lag = () => 10_000;
  world.host('eu/n1').upgrade({ kernelVersion: '6.8.0-51' });
  world.network.lag = () => 0;
  world.apply(manifest('NodePatch/old', { nodes: OLD_KERNEL, labels: { old: 'true' } }));
  expect(await peak(world, isLabelled)).toBe(0);
});

test('a node that does not report a field matches no expression on it', async () => {
  const world = mixedFleet();
  world.apply(
    manifest('NodePatch/old', { nodes: where('kernelVersion', 'NotIn', '6.10.1'), labels: { old: 'true' } }),
  );
  await world.settle();
  expect(world.hosts(isLabelled)).toEqual(['eu/n1']);
});

test('a node comes to match by its age, with no event', async () => {
  const world = fleetOf({ eu: { nodes: 0 } });
  world.join('eu/young', { age: millis('29d') });
  world.apply(manifest('NodePatch/old', { nodes: where('age', 'Gt', '30d'), labels: { old: 'true' } }));
  await world.run('23h');
  expect(world.hosts(isLabelled)).toEqual([]);
  await world.run('2h');
  expect(world.hosts(isLabelled)).toEqual(['eu/young']);
});

test('a change of a field that nothing selects on reaches the inventory, and makes no job', async () => {
  const world = mixedFleet();
  world.apply(manifest('NodePatch/old', { nodes: OLD_KERNEL, labels: { old: 'true' } }));
  await world.settle();
  const [jobs, writes] = [world.drover.jobs, world.writes];
  world.host('eu/n1').upgrade({ osImage: 'Ubuntu 26.04' });
  await world.run('2s');

  expect(world.drover.store.of('eu').inventory.get('n1')?.info?.osImage).toBe('Ubuntu 26.04');
  expect([world.drover.jobs, world.writes]).toEqual([jobs, writes]);
});

test('a cluster is selected by its name, with no label of its own', async () => {
  const world = fleetOf({ eu: { nodes: 1 }, us: { nodes: 1 } });
  world.apply(
    manifest('NodePatch/old', {
      clusters: { matchLabels: { 'drover.dev/name': 'us' } },
      labels: { old: 'true' },
    }),
  );
  await world.settle();
  expect(world.hosts(isLabelled)).toEqual(['us/n1']);
  expect(world.drover.fleet.cluster('us').labels).toEqual({});
});
