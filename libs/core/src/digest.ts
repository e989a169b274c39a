import { createHash } from 'node:crypto';
import { stringify } from 'safe-stable-stringify';

/** Key order and undefined fields make no difference. Most values are copies, which the quick comparison settles. */
export const same = (a: unknown, b: unknown): boolean =>
  a === b || JSON.stringify(a) === JSON.stringify(b) || stringify(a) === stringify(b);

export const digest = (value: object): string =>
  createHash('sha256').update(stringify(value)).digest('hex').slice(0, 12);
