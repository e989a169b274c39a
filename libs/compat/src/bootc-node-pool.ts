import { z } from 'zod';
import { type Converter, ImageRef, PullSecretRef, RebootPolicy } from '#kinds';
import { fields, LabelSelector, requirements } from '#model';
import { metadataOf, objectOf } from './object.js';

const SLOTS = 'must be a whole number from 0, or a percentage such as "25%"';
const YEAR = 365 * 24 * 3600;
const Seconds = z.int32().min(0);

const Rollout = fields({
  maxUnavailable: z.union([z.int32().min(0, SLOTS), z.string().regex(/^\d{1,9}%$/, SLOTS)], SLOTS).default(1),
  paused: z.boolean().default(false),
  drainTimeoutSeconds: Seconds.default(0),
  rebootTimeoutSeconds: Seconds.default(0),
});

const Spec = fields({
  nodeSelector: LabelSelector,
  image: fields({ ref: ImageRef }),
  rollout: Rollout.prefault({}),
  disruption: fields({ rebootPolicy: RebootPolicy.optional() }).optional(),
  pullSecretRef: PullSecretRef.optional(),
});

function paceOf({
  maxUnavailable,
  paused,
  drainTimeoutSeconds,
  rebootTimeoutSeconds,
}: z.infer<typeof Rollout>) {
  const slots = parseInt(String(maxUnavailable), 10);
  const maxNodes = typeof maxUnavailable === 'string' ? `${Math.min(slots, 100)}%` : slots;
  // Upstream reads 0 as no limit. Here every phase has a deadline, so 0 leaves the default.
  const timeouts = Object.entries({ drain: drainTimeoutSeconds, reboot: rebootTimeoutSeconds })
    .filter(([, seconds]) => seconds > 0)
    .map(([name, seconds]) => [name, `${Math.min(seconds, YEAR)}s`] as const);
  return {
    ...(slots > 0 && { maxNodes }),
    ...((paused || slots === 0) && { paused: true }),
    ...(timeouts.length > 0 && { timeouts: Object.fromEntries(timeouts) }),
  };
}

export const bootcNodePool: Converter = {
  apiVersion: 'node.bootc.dev/v1alpha1',
  kind: 'BootcNodePool',
  schema: objectOf(Spec).transform(({ metadata, spec }) => {
    const { nodeSelector, image, disruption, pullSecretRef } = spec;
    const everyNode = requirements(nodeSelector).length === 0;
    const rollout = paceOf(spec.rollout);
    return {
      resource: {
        kind: 'ImagePool',
        metadata: metadataOf(metadata),
        spec: {
          nodes: everyNode ? 'all' : nodeSelector,
          image,
          ...disruption,
          ...(pullSecretRef && { pullSecretRef }),
          rollout,
        },
      },
      warnings: [
        everyNode && 'spec.nodeSelector is empty, so it selects every node, the control plane included',
        typeof rollout.maxNodes === 'string' &&
          'spec.rollout.maxUnavailable is rounded down here, to at least 1',
        rollout.paused && 'the pool is paused, which here stops staging as well as reboots',
      ].filter((warning) => typeof warning === 'string'),
    };
  }),
};
