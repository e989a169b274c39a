import { afterAll, beforeAll } from '@jest/globals';
import { RealHost, type RealHostOptions, RUNNER_IMAGE } from '#sandbox';
import { type Drover, type TestCluster, useStack } from '../../support/index.js';

export interface HostStack {
  /** The node `metal`. */
  host: RealHost;
  /** The cluster `lab`. */
  cluster: TestCluster;
  drover: Drover;
}

type Options = Omit<RealHostOptions, 'name'>;

/**
 * Gives a test file one real host, in a cluster that a real server manages. All three last for the whole file. Pass a
 * function if the options depend on an earlier `beforeAll`, such as the port of a registry.
 *
 *     const lab = useHost({ files: { '/usr/local/bin/bootc': '#!/usr/bin/env node\n…' } });
 *
 *     test('the host reboots', async () => {
 *       await lab.drover.apply(reboot('kernel'));
 *       await lab.drover.until('Reboot/kernel', 'Complete');
 *       expect(await lab.host.boots()).toHaveLength(2);
 *     });
 */
export function useHost(options: Options | (() => Options) = {}): HostStack {
  const lab: Partial<HostStack> = {};
  afterAll(() => lab.host?.stop());
  const stack = useStack({ clusters: ['lab'], wipe: false });
  beforeAll(async () => {
    const cluster = (lab.cluster = stack.clusters.lab);
    const settings = typeof options === 'function' ? options() : options;
    lab.host = await RealHost.start(cluster.sandbox, { name: 'metal', ...settings });
    lab.drover = await stack.serve({ DROVER_RUNNER_IMAGE: RUNNER_IMAGE });
    await lab.drover.addCluster(cluster);
  });
  return lab as HostStack;
}
