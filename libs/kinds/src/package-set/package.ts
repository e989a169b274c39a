import semver from 'semver';
import { z } from 'zod';
import { Duration, fields, PositiveDuration, Text } from '#model';
import { EnvVar, FileName } from '../env-var.js';
import { covers } from './globs.js';
import { Interrupt } from './interrupts.js';
import { Resources } from './resources.js';

const NUMBER = '(0|[1-9]\\d{0,14})';
const Version = Text.max(100, { abort: true }).regex(
  new RegExp(`^v?${NUMBER}(\\.${NUMBER}(\\.${NUMBER}(-[\\dA-Za-z.-]+)?(\\+[\\dA-Za-z.-]+)?)?)?$`),
  'must be a semantic version, such as 1.2.0',
);

export function isNewer(version: string, than: string): boolean {
  const read = (text: string) => semver.coerce(text, { includePrerelease: true }) ?? '0.0.0';
  return semver.gt(read(version), read(than));
}

const FilePattern = z
  .string()
  .max(253, { abort: true })
  .regex(/^[^*]*(\*[^*]*){0,3}$/, { error: 'may have at most three "*"', abort: true });

const Script = Text.min(1).optional();

const Scripts = fields({
  apply: Script,
  'apply-check': Script,
  config: Script,
  'config-check': Script,
  upgrade: Script,
  'upgrade-check': Script,
  'post-interrupt': Script,
  'post-interrupt-check': Script,
  uninstall: Script,
  'uninstall-check': Script,
}).refine((scripts) => Object.keys(scripts).length > 0, {
  error: 'has no script',
  when: ({ issues }) => issues.length === 0,
});

export const packageFields = {
  version: Version.describe('Also the tag of the image.'),
  image: z
    .string()
    .max(255, { abort: true })
    .regex(/^([^/\s@]+\/)?[^:@\s]+$/, 'must have no tag, digest or space; use version and containerSHA')
    .optional(),
  containerSHA: z
    .string()
    .regex(/^sha256:[\da-f]{64}$/, 'must be "sha256:" and 64 hexadecimal digits')
    .optional()
    .describe('Pull the image by this digest, not by its tag.'),
  scripts: Scripts.optional().describe('In place of an image: a shell script for each stage and check.'),
  dependsOn: z.record(z.string(), Text).optional().describe('Packages of this set, each with its version.'),
  interrupt: Interrupt.optional().describe('Follows an install or upgrade. The node is drained first.'),
  configMap: z.record(FileName, Text).optional().describe('Files. A change runs the config stage again.'),
  configInterrupts: z
    .record(FilePattern, Interrupt)
    .optional()
    .describe('By file name or glob: the interrupt that follows a change to that file.'),
  env: z.array(EnvVar).max(100).optional(),
  resources: Resources.optional(),
  gracefulShutdown: Duration.optional().describe("The task pod's termination grace period."),
  stageTimeout: PositiveDuration.optional().describe('For each stage, in place of `timeouts.task`.'),
  uninstall: fields({
    enabled: z
      .boolean()
      .optional()
      .describe('The package can be uninstalled, and is when its set is deleted.'),
    apply: z.boolean().optional().describe('Uninstall it now.'),
  }).optional(),
};

const FILES = 100;

export const Package = fields(packageFields).superRefine((spec, context) => {
  const refuse = (path: string[], message: string) => context.addIssue({ code: 'custom', path, message });
  if ((spec.image === undefined) === !spec.scripts) refuse([], 'needs exactly one of image and scripts');
  if (spec.containerSHA && spec.scripts) refuse(['containerSHA'], 'needs an image');
  if (spec.uninstall?.apply && !spec.uninstall.enabled)
    refuse(['uninstall', 'apply'], 'needs uninstall.enabled');
  const [files, patterns] = [Object.keys(spec.configMap ?? {}), Object.keys(spec.configInterrupts ?? {})];
  if (Math.max(files.length, patterns.length) > FILES) {
    refuse([files.length > FILES ? 'configMap' : 'configInterrupts'], `may have at most ${FILES} entries`);
    return;
  }
  for (const pattern of patterns) {
    if (!files.some((file) => covers(pattern, file)))
      refuse(['configInterrupts', pattern], 'matches no file of the configMap');
  }
});
export type Package = z.infer<typeof Package>;
