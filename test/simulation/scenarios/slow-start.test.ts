import { expect, test } from '@jest/globals';
import { fleetOf, manifest } from './stage.js';

test.each([
  ['its lease', 'leases'],
  ['its own record', 'replicas'],
] as const)('a replica renews %s while it is still loading a cluster', async (_what, entry) => {
  const world = fleetOf({ eu: { nodes: 1 } });
  await world.settle();
  world.network.loadLatency = () => 60_000;
  world.drover.start();
  world.apply(manifest('NodePatch/tier', { labels: { tier: 'a' } }));
  await world.run('5s');
  const { renewals } = world.drover.store;
  const before = renewals[entry];

  await world.run('5s');
  expect(world.writes).toBe(0);
  expect(renewals[entry]).toBeGreaterThan(before);

  await world.settle();
  expect(world.host('eu/n1').node.labels.tier).toBe('a');
});
