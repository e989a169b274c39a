import { expect, test } from '@jest/globals';
import { fleetOf } from './stage.js';

test('a reboot rolls through a canary, a soak and an approval, one node at a time', () => {
  const world = fleetOf({ canary: { nodes: 1, labels: { ring: 'canary' } }, prod: { nodes: 2 } });
  world.host('prod/n1').workloads.add('web', { grace: 10_000 });
  world.apply(`
    apiVersion: drover.dev/v1
    kind: Reboot
    metadata: {name: kernel}
    spec:
      clusters: all
      nodes: all
      rollout:
        waves:
          - {name: canary, clusters: {matchLabels: {ring: canary}}, soak: 10m}
          - {name: rest, clusters: all, approval: true}
  `);
  world.settle();
  expect(world.status('Reboot/kernel')).toMatchObject({
    phase: 'Waiting',
    reason: 'Wave rest waits for approval: "drover approve Reboot/kernel".',
  });

  world.steer('approve', 'Reboot/kernel');
  world.settle();
  expect(world.status('Reboot/kernel')).toMatchObject({ phase: 'Complete', reason: '3 of 3 nodes done.' });
  expect(world.hosts((host) => host.reboots !== 1 || host.node.unschedulable)).toEqual([]);
  expect(world.transcript().join('\n')).toMatchInlineSnapshot(`
   "0s #1 apply
   0s #1 WaveOpened
   0s canary #1 ClusterReleased
   0s canary/n1 #1 Pending > Draining
   0s canary/n1 #1 Draining > Rebooting
   33s canary/n1 #1 Rebooting > Verifying
   93s canary/n1 #1 Verifying > Done
   693s #1 WaveEnded
   693s #1 approve
   693s #1 WaveOpened
   693s prod #1 ClusterReleased
   693s prod/n2 #1 Pending > Draining
   693s prod/n2 #1 Draining > Rebooting
   726s prod/n2 #1 Rebooting > Verifying
   786s prod/n2 #1 Verifying > Done
   786s prod/n1 #1 Pending > Draining
   797s prod/n1 #1 Draining > Rebooting
   830s prod/n1 #1 Rebooting > Verifying
   890s prod/n1 #1 Verifying > Done
   890s #1 WaveEnded
   890s #1 Ended"
  `);
});
