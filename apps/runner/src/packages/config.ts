import { isAbsolute } from 'node:path';
import { en } from 'zod/locales';
import * as z from 'zod/mini';
import type { PackageMode, PackageScripts } from '#model';

z.config(en());

export const STAGES = ['apply', 'config', 'upgrade', 'post-interrupt', 'uninstall'] as const;
const MODES = STAGES.flatMap((stage): PackageMode[] => [stage, `${stage}-check`]);

/** These become paths on the host. */
const RelativePath = z.string().check(
  z.refine((path) => path !== '' && !isAbsolute(path) && !path.split('/').includes('..'), {
    error: 'must be a relative path without ".."',
  }),
);

const Step = z.object({
  name: z.string().check(z.regex(/^[\w.-]+$/)),
  path: RelativePath,
  arguments: z.array(z.string()),
  returncodes: z.array(z.int()).check(z.minLength(1)),
  /** `true` means that the script looks after itself, and so always runs. */
  idempotence: z.boolean(),
  upgrade_step: z.boolean(),
  env: z.optional(z.record(z.string(), z.string())),
});
export type Step = z.infer<typeof Step>;

const Config = z.object({
  schema_version: z.literal('v1'),
  package_name: RelativePath,
  package_version: z
    .string()
    .check(z.regex(/^\d+\.\d+\.\d+(-[\w.-]+)?(\+[\w.-]+)?$/, 'must be a version such as 1.0.0')),
  expected_config_files: z.array(RelativePath),
  modes: z.partialRecord(z.enum(MODES), z.array(Step)),
});
export type Config = z.infer<typeof Config>;

function* faultsOf({ modes }: Config): Generator<string> {
  if (!STAGES.some((stage) => modes[stage]?.length)) yield 'no stage has a step';
  for (const stage of STAGES)
    if (modes[stage]?.length && !modes[`${stage}-check`]?.length)
      yield `${stage} has steps, and ${stage}-check has none`;
  for (const mode of MODES)
    for (const step of modes[mode] ?? [])
      if (step.upgrade_step && (!mode.startsWith('upgrade') || step.arguments.length > 0))
        yield `${step.name} is an upgrade_step, which belongs in an upgrade mode and takes no arguments`;
}

/** Reads a package image's `config.json`. An error lists what is wrong with it. */
export function parseConfig(text: string): Config {
  const { data, error } = Config.safeParse(JSON.parse(text));
  const faults = data
    ? [...faultsOf(data)]
    : error.issues.map(({ path, message }) => `${path.join('.')}: ${message}`);
  if (data && faults.length === 0) return data;
  throw new Error(faults.join('; '));
}

export const scriptPath = (mode: string): string => `${mode}.sh`;

/** Inline scripts as a package: one step for each, which always runs. */
export function inlineConfig(name: string, version: string, scripts: PackageScripts): Config {
  const step = (mode: string): Step => ({
    name: mode,
    path: scriptPath(mode),
    arguments: [],
    returncodes: [0],
    idempotence: true,
    upgrade_step: false,
  });
  return {
    schema_version: 'v1',
    package_name: name,
    package_version: version,
    expected_config_files: [],
    modes: Object.fromEntries(Object.keys(scripts).map((mode) => [mode, [step(mode)]])),
  };
}
