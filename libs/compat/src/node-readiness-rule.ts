import { z } from 'zod';
import { conditionFields, type Converter } from '#kinds';
import { fields, LabelSelector, requirements, Taint } from '#model';
import { metadataOf, objectOf } from './object.js';

const PREFIX = 'readiness.k8s.io/';

/** The fields that ReadinessRule shares keep their paths, and its schema checks them in full after the conversion. */
const Spec = fields({
  conditions: z.array(fields(conditionFields)),
  conditionPolicy: z.string().optional(),
  enforcementMode: z.string(),
  taint: fields({
    ...Taint.shape,
    key: Taint.shape.key.startsWith(PREFIX, `must begin with ${PREFIX}; a ReadinessRule may use any key`),
    timeAdded: z.string().nullish(),
  }),
  nodeSelector: LabelSelector.refine(
    (selector) => requirements(selector).length > 0,
    'is empty; to select every node, write a ReadinessRule with "nodes: all"',
  ),
  dryRun: z.boolean().optional(),
});

export const nodeReadinessRule: Converter = {
  apiVersion: 'readiness.node.x-k8s.io/v1alpha1',
  kind: 'NodeReadinessRule',
  schema: objectOf(Spec).transform(({ metadata, spec: { nodeSelector, taint: given, ...shared } }) => {
    const { timeAdded, ...taint } = given;
    const adopt = metadata.uid === undefined ? {} : { uid: metadata.uid };
    return {
      resource: {
        kind: 'ReadinessRule',
        metadata: metadataOf(metadata),
        spec: {
          ...shared,
          nodes: nodeSelector,
          taint,
          ...(shared.enforcementMode === 'bootstrap-only' && { adopt }),
        },
      },
      warnings: timeAdded ? ['spec.taint.timeAdded has no effect: it is not copied to nodes'] : [],
    };
  }),
};
