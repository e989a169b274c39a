import type { Converter } from '#kinds';
import { bootcNodePool } from './bootc-node-pool.js';
import { deploymentPolicies } from './deployment-policy.js';
import { nodeReadinessRule } from './node-readiness-rule.js';
import { nodeWright, skyhook } from './nodewright.js';

/** The manifests of other tools that Drover reads. */
export const converters: readonly Converter[] = [
  bootcNodePool,
  ...deploymentPolicies,
  nodeReadinessRule,
  nodeWright,
  skyhook,
];
