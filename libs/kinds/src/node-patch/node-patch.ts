import { z } from 'zod';
import type { Kind } from '#core';
import { queuedFields, fields, IGNORE_LABEL, Key, LabelValue, Taint, taintId, Text, unique } from '#model';

/** A patch that set Drover's own keys could erase its records, or hide a node from the very patch that set them. */
const UserKey = Key.refine(
  (key) => !key.startsWith('drover.dev/'),
  `is under drover.dev/, which is reserved; set ${IGNORE_LABEL} with kubectl`,
);

const AnnotationValue = Text.max(16_384);

const NodePatchSpec = fields({
  ...queuedFields,
  labels: z
    .record(UserKey, LabelValue.nullable())
    .optional()
    .describe('Labels to keep in force. `null` removes a key.'),
  annotations: z.record(UserKey, AnnotationValue.nullable()).optional().describe('Likewise for annotations.'),
  taints: z.array(Taint).max(32).superRefine(unique(taintId)).optional().describe('Taints to keep in force.'),
}).refine(
  ({ labels, annotations, taints }) =>
    [labels, annotations, taints].some((each) => Object.keys(each ?? {}).length > 0),
  {
    error: 'sets no label, annotation or taint',
    when: ({ issues }) => issues.length === 0,
  },
);

export const nodePatch: Kind<z.infer<typeof NodePatchSpec>> = {
  name: 'NodePatch',
  spec: NodePatchSpec,
  metadata: { wanted: ({ change }) => change.spec },
  checks: {
    warnings: ({ taints = [] }) =>
      taints
        .filter(({ effect }) => effect === 'NoExecute')
        .map(
          ({ key }) => `the NoExecute taint ${key} evicts pods without regard to their disruption budgets`,
        ),
  },
};
