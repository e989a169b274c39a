import { z } from 'zod';
import { EnvVar } from '#kinds';
import { Duration, fields, LabelSelector, Name, Text } from '#model';
import { objectOf } from '../object.js';
import { Window } from './window.js';

/* A Plan of system-upgrade-controller, as its CRD has it. */

const unread = z.unknown().optional();

const Container = fields({
  image: Text.min(1),
  command: z.array(Text).optional(),
  args: z.array(Text).optional(),
  envs: z.array(EnvVar).default([]),
  envFrom: z.array(z.unknown()).default([]),
  volumes: z.array(fields({ name: Text, source: Text, destination: Text })).default([]),
  securityContext: unread,
});
export type Container = z.infer<typeof Container>;

const Nanoseconds = z
  .number()
  .min(0)
  .transform((time) => `${Math.ceil(time / 1e9)}s`);

const Drain = fields({
  timeout: z.union([Duration, Nanoseconds], 'must be a duration such as 90s, or nanoseconds').optional(),
  gracePeriod: z.int32().optional(),
  force: z.boolean().default(false),
  deleteLocalData: z.boolean().optional(),
  deleteEmptydirData: z.boolean().optional(),
  ignoreDaemonSets: z.boolean().default(true),
  disableEviction: z.boolean().default(false),
  skipWaitForDeleteTimeout: z.int().optional(),
  podSelector: LabelSelector.optional(),
});

const SecretMount = fields({
  name: Name,
  path: Text.default(''),
  ignoreUpdates: z.boolean().default(false),
  defaultMode: z.int().optional(),
});
export type SecretMount = z.infer<typeof SecretMount>;

const Spec = fields({
  nodeSelector: LabelSelector.optional(),
  concurrency: z.int().min(0).default(0),
  version: Text.optional(),
  channel: Text.optional(),
  upgrade: Container,
  prepare: Container.optional(),
  cordon: z.boolean().default(false),
  drain: Drain.optional(),
  secrets: z.array(SecretMount).default([]),
  window: Window.optional(),
  jobActiveDeadlineSecs: z.int32().min(0).optional(),
  postCompleteDelay: Duration.optional(),
  postCompleteLabels: z.record(Text, Text).optional(),
  serviceAccountName: Text.default(''),
  tolerations: unread,
  exclusive: unread,
  priorityClassName: Text.optional(),
  imagePullSecrets: z.array(z.unknown()).default([]),
});
export type PlanSpec = z.infer<typeof Spec>;

export const Plan = objectOf(Spec);
export type Plan = z.infer<typeof Plan>;
