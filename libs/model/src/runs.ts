import { z } from 'zod';
import { CommitMessage } from './api.js';
import { Count, fields, PositiveDuration } from './fields.js';
import { NodeSelector, Selector } from './selector.js';

/** One command for the nodes that are there now. */
export const RunRequest = fields({
  clusters: Selector,
  nodes: NodeSelector,
  command: z
    .array(z.string().regex(/^[^\0]*$/, 'must have no NUL character'))
    .min(1)
    .describe('The program and its arguments. No shell reads them.'),
  maxNodes: Count.default('10%').describe('Nodes at work at once, in one cluster.'),
  maxClusters: Count.default('100%').describe('Clusters at work at once.'),
  timeout: PositiveDuration.default('10m').describe('For the whole run, and for the command on each node.'),
  message: CommitMessage.optional(),
});
export type RunRequest = z.infer<typeof RunRequest>;
