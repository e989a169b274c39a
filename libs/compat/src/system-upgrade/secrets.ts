import { isUtf8 } from 'node:buffer';
import { posix } from 'node:path';
import { z } from 'zod';
import { Text } from '#model';
import type { Plan, SecretMount } from './plan.js';

const SECRETS_FOLDER = '/run/system-upgrade/secrets';

const Base64 = Text.transform((text) => text.replace(/\s/g, '')).pipe(z.base64('must be base64'));

export const Secret = z
  .looseObject({
    apiVersion: z.literal('v1'),
    kind: z.literal('Secret'),
    metadata: z.looseObject({ name: z.string(), namespace: z.string().optional() }),
    type: z.string().default('Opaque'),
    data: z.record(z.string(), Base64).nullish(),
    stringData: z.record(z.string(), Text).nullish(),
  })
  .transform(({ metadata: { name, namespace }, type, data, stringData }) => ({
    name,
    namespace,
    type,
    content: new Map([
      ...Object.entries(data ?? {}).map(([key, text]) => [key, Buffer.from(text, 'base64')] as const),
      ...Object.entries(stringData ?? {}).map(([key, text]) => [key, Buffer.from(text)] as const),
    ]),
  }));
export type Secret = z.infer<typeof Secret>;

export interface MountedSecret extends SecretMount {
  secret: Secret;
}

/** A manifest that names no namespace is applied to whichever the other is in. */
const isBeside = ({ metadata }: Plan, { namespace }: Secret) =>
  namespace === undefined || (metadata.namespace ?? namespace) === namespace;

/** The Plan's Secrets. Each that cannot become files is an issue. */
export function secretsOf(plan: Plan, all: readonly Secret[], context: z.RefinementCtx): MountedSecret[] {
  return plan.spec.secrets.flatMap((mount, index) => {
    const refuse = (message: string) => {
      context.addIssue({ code: 'custom', path: ['spec', 'secrets', index, 'name'], message });
      return [];
    };
    const [secret, twin] = all.filter((each) => each.name === mount.name && isBeside(plan, each));
    if (!secret)
      return refuse(
        `the Secret "${mount.name}" is not among the files, or is invalid; give it with another -f`,
      );
    if (twin) return refuse(`the Secret "${mount.name}" is among the files twice`);
    const [binary] = [...secret.content].find(([, bytes]) => !isUtf8(bytes)) ?? [];
    if (binary !== undefined)
      return refuse(`"${binary}" in the Secret "${mount.name}" is not text; put it in the image`);
    return [{ ...mount, secret }];
  });
}

/** Text by its path in the container. */
export function filesOf(mounts: readonly MountedSecret[]): Record<string, string> {
  return Object.fromEntries(
    mounts.flatMap(({ name, path, secret }) => {
      const folder = posix.resolve(SECRETS_FOLDER, path || name);
      return [...secret.content].map(([key, bytes]) => [`${folder}/${key}`, bytes.toString()]);
    }),
  );
}
