import { createHash } from 'node:crypto';
import { stringify } from 'safe-stable-stringify';

/** Short enough to be stored on a node. Nodes keep these, so the same value must always give the same hash. */
export const hash = (value: object): string =>
  createHash('sha256').update(stringify(value)).digest('base64url').slice(0, 10);
