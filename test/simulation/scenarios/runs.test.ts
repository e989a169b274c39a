import { expect, test } from '@jest/globals';
import { closedWindow, fleetOf, manifest, peak, phaseOf } from './stage.js';

const changed = ({ changes }: { changes: string[] }) => changes.length > 0;

test('a non-zero exit is a result and halts nothing, and no resource is left', async () => {
  const world = fleetOf({ eu: { nodes: 3 }, us: { nodes: 1 } });
  world.host('eu/n3').files.set('/etc/motd', 'hello\n');
  const key = world.runCommand(['cat', '/etc/motd']);
  await world.settle();

  expect(world.status(key, 1).phase).toBe('Complete');
  expect(world.report(key)).toMatchObject({
    'eu/n1': { exitCode: 1 },
    'eu/n2': { exitCode: 1 },
    'eu/n3': { exitCode: 0, output: 'hello\n' },
    'us/n1': { exitCode: 1 },
  });
  expect(world.drover.fleet.live(key)).toBeUndefined();
  expect(world.hosts(({ node }) => JSON.stringify(node.annotations).includes('"records"'))).toEqual([]);
});

test('it goes ahead of waiting changes, and keeps to its own budget', async () => {
  const world = fleetOf({ eu: { nodes: 4 } });
  world.apply(manifest('Reboot/kernel', { rollout: { windows: [closedWindow(world)] } }));
  await world.run('1m');
  world.runCommand(['true'], { maxNodes: 2 });
  await world.run('1m');
  expect(world.hosts(({ changes }) => changes.join() === 'script-run')).toHaveLength(4);

  world.delete('Reboot/kernel');
  world.runCommand(['true'], { maxNodes: 2 });
  expect(await peak(world, phaseOf)).toBe(2);
});

test('a node that stops being Ready halts it, and it is removed all the same', async () => {
  const world = fleetOf({ eu: { nodes: 3 } });
  const host = world.host('eu/n1');
  const key = world.runCommand(['true'], { maxNodes: 1, timeout: '1h' });
  await world.runUntil(() => changed(host));
  host.goDown();
  await world.settle();

  expect(world.status(key, 1).phase).toBe('Halted');
  expect(world.hosts(changed)).toEqual(['eu/n1']);
  expect(world.report(key)).toMatchObject({
    'eu/n1': { outcome: 'Failed' },
    'eu/n3': { outcome: 'LeftOut' },
  });
  expect(world.drover.fleet.live(key)).toBeUndefined();
});

test('it runs only on the nodes that are there now', async () => {
  const world = fleetOf({ eu: { nodes: 2 } });
  const key = world.runCommand(['true'], { maxNodes: 1 });
  await world.run('2s');
  world.join('eu/late');
  await world.settle();
  expect(world.hosts(changed)).toEqual(['eu/n1', 'eu/n2']);
  expect(Object.keys(world.report(key))).toEqual(['eu/n1', 'eu/n2']);
});

test('one that cannot start ends at its timeout, and does not start later', async () => {
  const world = fleetOf({ eu: { nodes: 1 } });
  world.pauseFleet();
  const key = world.runCommand(['true'], { timeout: '5m' });
  await world.run('6m');
  world.pauseFleet(false);
  await world.settle();
  expect(world.status(key, 1)).toMatchObject({
    phase: 'Aborted',
    reason: expect.stringContaining('timeout'),
  });
  expect(world.hosts(changed)).toEqual([]);
});
