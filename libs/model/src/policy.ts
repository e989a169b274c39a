import { z } from 'zod';
import { Count, Duration, fields, Name, PositiveDuration, unique } from './fields.js';
import { Selector } from './selector.js';

/** The wave of the clusters that no declared wave selects. */
export const LAST_WAVE = 'remaining';

const Wave = fields({
  name: Name.refine((name) => name !== LAST_WAVE, 'is reserved for the clusters that no wave selects'),
  clusters: Selector.describe('A cluster belongs to the first wave that selects it.'),
  maxClusters: Count.optional().describe('Clusters at work at once. Default 1.'),
  soak: Duration.optional().describe('How long the wave must stay healthy after its last node. Default 0s.'),
  approval: z.boolean().optional().describe('Wait for `drover approve` before the wave opens.'),
});

/** The `rollout` block as users write it. `core` fills in the defaults, which depend on the kind. */
export const RolloutSettings = fields({
  waves: z
    .array(Wave)
    .max(50)
    .superRefine(unique((wave) => wave.name))
    .optional()
    .describe('Default: one wave.'),
  maxNodes: Count.optional().describe(
    'Nodes at work at once, of the selected nodes of one cluster. Default 10%.',
  ),
  halt: fields({
    degradedPerCluster: Count.optional().describe('Degraded nodes that halt a cluster. Default 1.'),
    haltedClusters: Count.optional().describe('Halted clusters that halt the rollout. Default 1.'),
    degradedInFleet: Count.optional().describe('Degraded nodes, in all clusters, that halt the rollout.'),
  }).optional(),
  timeouts: fields({
    drain: PositiveDuration.optional().describe('For pods to leave the node. Default 30m.'),
    start: PositiveDuration.optional().describe('For a task pod to pull its images. Default 5m.'),
    task: PositiveDuration.optional().describe('For one task on the host. Default 1h.'),
    reboot: PositiveDuration.optional().describe('For the node to be Ready with a new boot ID. Default 10m.'),
  }).optional(),
  settle: Duration.optional().describe(
    'How long a node must be Ready before it counts. Default 60s, or 0s where no host is touched.',
  ),
});
export type RolloutSettings = z.infer<typeof RolloutSettings>;
