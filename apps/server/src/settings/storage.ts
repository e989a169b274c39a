import { readFileSync } from 'node:fs';
import { z } from 'zod';
import { DEFAULT_RETENTION } from '#core';
import { Age, DroverError, messageOf, millis } from '#model';

const KEY_FORM = 'must be 32 bytes in base64, as "openssl rand -base64 32" prints';

const Keys = z
  .string()
  .transform((text) => text.trim().split(/[\s,]+/))
  .refine((keys) => keys.every((key) => /^[A-Za-z0-9+/]{43}=?$/.test(key)), KEY_FORM)
  .transform((keys) => keys.map((key) => Buffer.from(key, 'base64')));

const Sentinels = z
  .string()
  .regex(/^[\w.-]+:\d+(, *[\w.-]+:\d+)*$/, 'must be HOST:PORT, or several with commas between')
  .transform((text) =>
    text.split(/, */).map((address) => {
      const [host = '', port] = address.split(':');
      return { host, port: Number(port) };
    }),
  );

/** Where Drover keeps its state, and what encrypts the credentials in it. */
export const storageSettings = {
  DROVER_REDIS_URL: z
    .url({ protocol: /^rediss?$/, error: 'must be a redis:// or rediss:// URL' })
    .describe(
      'The Redis to use, as `redis://USER:PASSWORD@HOST:PORT/DB`, or `rediss://` for TLS. Unset, `drover serve` runs its own in the data folder.',
    ),
  DROVER_INSTALL_REDIS: z
    .enum(['true', 'false'])
    .default('true')
    .describe(
      'Whether `drover serve` may download a Redis, when it has no `DROVER_REDIS_URL` and no `redis-server` on `PATH`. The image sets `false`.',
    ),
  DROVER_REDIS_CA_FILE: z
    .string()
    .optional()
    .describe("The PEM that Redis's certificate is checked against."),
  DROVER_REDIS_SENTINELS: Sentinels.optional().describe(
    'Sentinels, as `HOST:PORT,HOST:PORT`. The host of `DROVER_REDIS_URL` is then the name of the primary.',
  ),
  DROVER_REDIS_SENTINEL_PASSWORD: z.string().optional().describe('The password of the Sentinels.'),
  DROVER_LOG_RETENTION: z.coerce
    .number('must be a number of commits')
    .int('must be a number of commits')
    .min(1, 'must be 1 or more')
    .default(DEFAULT_RETENTION.commits)
    .describe(
      'How many of the newest commits the log keeps. Older ones are dropped once no node, rollout or rollback needs them.',
    ),
  DROVER_RESULT_RETENTION: Age.refine((text) => millis(text) > 0, 'must be longer than 0s')
    .default('400d')
    .describe(
      "How long `drover report` keeps a node's result once its commit is replaced or deleted, or its node or cluster has gone.",
    ),
  DROVER_ENCRYPTION_KEY: Keys.optional().describe(
    'Encrypts kubeconfigs in Redis: 32 bytes, base64. Further keys, after commas, only decrypt. Unset, one is made in the data folder.',
  ),
  DROVER_ENCRYPTION_KEY_FILE: z
    .string()
    .optional()
    .describe(
      'In its place, a file of such keys, one a line. It is read at each use, so keys rotate without a restart.',
    ),
};
type Storage = z.infer<z.ZodObject<typeof storageSettings>>;

function read(path: string): string {
  try {
    return readFileSync(path, 'utf8');
  } catch (error) {
    throw new DroverError('unavailable', `The server cannot read ${path}: ${messageOf(error)}`);
  }
}

export function encryptionKeys({ DROVER_ENCRYPTION_KEY: given, DROVER_ENCRYPTION_KEY_FILE: file }: Storage) {
  if (given && !file) return given;
  if (given || !file)
    throw new DroverError('invalid', 'Set one of DROVER_ENCRYPTION_KEY and DROVER_ENCRYPTION_KEY_FILE.');
  const keys = Keys.safeParse(read(file)).data;
  if (!keys) throw new DroverError('unavailable', `Each line of ${file} ${KEY_FORM}.`);
  return keys;
}

export const redisAddress = (settings: Storage) => ({
  url: settings.DROVER_REDIS_URL,
  ca: settings.DROVER_REDIS_CA_FILE && read(settings.DROVER_REDIS_CA_FILE),
  sentinels: settings.DROVER_REDIS_SENTINELS,
  sentinelPassword: settings.DROVER_REDIS_SENTINEL_PASSWORD,
});
