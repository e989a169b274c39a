import { z } from 'zod';
import { fields, Name, Text } from '#model';

export const FileName = z
  .string()
  .regex(/^(?!\.$|\.\.)[\w.-]{1,253}$/, 'must be a file name of letters, digits, "-", "_" and "."');

const KeyRef = fields({ name: Name, key: FileName, optional: z.boolean().optional() });

/** A container's variable, as Kubernetes has it. */
export const EnvVar = fields({
  name: z.string().regex(/^[A-Za-z_.-][\w.-]{0,200}$/, 'must be the name of a variable'),
  value: Text.max(32_768).optional(),
  valueFrom: fields({
    secretKeyRef: KeyRef.optional(),
    configMapKeyRef: KeyRef.optional(),
    fieldRef: fields({ apiVersion: z.string().optional(), fieldPath: z.string() }).optional(),
    resourceFieldRef: fields({
      resource: z.string(),
      divisor: z.union([z.string(), z.number()]).optional(),
    }).optional(),
  })
    .refine((sources) => Object.keys(sources).length === 1, 'must name exactly one source')
    .optional()
    .describe('Resolved by the kubelet, in the namespace drover-system.'),
}).refine(({ value, valueFrom }) => !value || !valueFrom, 'has both value and valueFrom');
