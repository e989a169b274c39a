import { z } from 'zod';
import { packageFields } from '#kinds';
import { Duration, fields, millis } from '#model';

const { scripts: _scripts, ...shared } = packageFields;

/** A registry's port is the only colon that belongs in an image. */
const REPOSITORY = /^([^/@]+\/)?[^:@]*/;

/** An API server returns resources that were never given as zeros. */
const isUnset = (value: unknown) => z.record(z.string(), z.literal(['0', 0])).safeParse(value).success;

export const PackageName = z
  .string()
  .regex(
    /^[a-z][-a-z\d]{0,41}[a-z]$/,
    'must be 2 to 43 lower-case letters, digits and "-", with a letter at each end',
  );

/** The kind Skyhook lets a tag in `image` pass, and ignores it. The kind NodeWright refuses one. */
export const packageOf = (kind: string) =>
  fields({
    ...shared,
    name: z.string().optional(),
    image: kind === 'Skyhook' ? z.string() : shared.image.unwrap(),
    agentImageOverride: z.string().optional(),
    resources: z.preprocess((value) => (isUnset(value) ? undefined : value), shared.resources).optional(),
    stageTimeout: Duration.optional(),
  });
type UpstreamPackage = z.infer<ReturnType<typeof packageOf>>;

export function convertPackage(key: string, given: UpstreamPackage) {
  const { name: _name, agentImageOverride, stageTimeout, ...spec } = given;
  const [image = ''] = REPOSITORY.exec(spec.image) ?? [];
  const limited = stageTimeout !== undefined && millis(stageTimeout) > 0;
  const warnings = [
    image !== spec.image &&
      `image: ${JSON.stringify(spec.image.slice(image.length))} has no effect; the tag is the version`,
    agentImageOverride && "agentImageOverride has no effect: Drover's own runner runs every package",
    stageTimeout && !limited && 'stageTimeout of 0 has no effect: every task has a deadline, 1h by default',
    spec.env?.some(({ valueFrom }) => valueFrom?.secretKeyRef ?? valueFrom?.configMapKeyRef) &&
      'env: Secrets and ConfigMaps are read from the namespace drover-system; copy them there',
  ];
  return {
    spec: { ...spec, image, ...(limited && { stageTimeout }) },
    warnings: warnings.flatMap((warning) => (warning ? [`spec.packages.${key}.${warning}`] : [])),
  };
}
