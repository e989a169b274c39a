import { z } from 'zod';
import { checkScheduleFields, FieldRequirements, fields, queuedFields, scheduleFields, Text } from '#model';
import { EnvVar } from '../env-var.js';
import { Script } from '../script.js';

/** A container's files travel in its pod's annotations, which Kubernetes holds to 256 KiB in all. */
const FILE_BYTES = 128 * 1024;

const AbsolutePath = z
  .string()
  .max(512, { abort: true })
  .regex(/^(\/(?!\.\.?(\/|$))[^/\0:]+)+$/, 'must be an absolute path');

const Words = z.array(Text.max(32_768)).max(100);

const Files = z
  .record(AbsolutePath, Text)
  .refine((files) => Object.keys(files).length <= 50, 'may have at most 50 entries')
  .refine(
    (files) => Buffer.byteLength(Object.values(files).join('')) <= FILE_BYTES,
    'must be 128 KiB or less in all',
  )
  .refine(
    // The runtime makes an empty file to mount each on, and only in /run does that leave nothing on the host's disks.
    (files) => Object.keys(files).every((path) => !/^\/host(\/(?!run\/)|$)/.test(path)),
    'must not be under /host, except in /host/run; let the container copy them there',
  );

const Container = fields({
  image: z.string().max(512, { abort: true }).regex(/^\S+$/, 'must be an image reference'),
  command: Words.min(1).optional(),
  args: Words.optional(),
  env: z.array(EnvVar).max(100).optional(),
  files: Files.optional().describe(
    'Text by its path in the container. The files are read-only and executable.',
  ),
});
export type Container = z.infer<typeof Container>;

export const NodeTaskSpec = fields({
  ...queuedFields,
  ...scheduleFields,
  script: Script.optional().describe(
    'Run as root on the host, under `/bin/sh -e` unless it has a `#!` line.',
  ),
  container: Container.optional().describe(
    'In place of a script: a privileged container, with the host at /host.',
  ),
  check: Script.optional().describe(
    'A script that changes nothing, and exits 0 if the host is as it should be.',
  ),
  expect: FieldRequirements.min(1).optional().describe('What the Node must report, as in `matchFields`.'),
  disruption: z.enum(['none', 'cordon', 'drain']).default('none').describe('What is done to the node first.'),
  reboot: z
    .union(
      [z.enum(['never', 'always']), fields({ ifExists: AbsolutePath })],
      'must be never, always, or {ifExists: PATH}',
    )
    .default('never')
    .describe('Whether the host is rebooted after the work. A reboot drains first.'),
  version: Text.max(200).optional().describe('Any text. A new one runs the same script again.'),
  newNodes: z.boolean().default(true).describe('Whether nodes that join later get it too.'),
}).superRefine((spec, context) => {
  const refuse = (message: string, ...path: string[]) => context.addIssue({ code: 'custom', path, message });
  checkScheduleFields(spec, context);
  if (spec.script !== undefined && spec.container)
    refuse('cannot go with a script; give one of the two', 'container');
  if (hasWork(spec)) return;
  if (spec.check === undefined) refuse('needs a script, a container or a check');
  if (spec.disruption !== 'none') refuse('needs a script or a container', 'disruption');
  if (spec.reboot !== 'never') refuse('needs a script or a container', 'reboot');
});
export type NodeTaskSpec = z.infer<typeof NodeTaskSpec>;

/** Without work, a task only reports who passes its check. */
export const hasWork = ({ script, container }: { script?: string; container?: Container }): boolean =>
  (script ?? container) !== undefined;
