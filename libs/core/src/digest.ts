import { createHash } from 'node:crypto';
import { stringify } from 'safe-stable-stringify';

/** Key order and undefined fields make no difference. Sorting keys is slow, so it is done only where it could matter. */
export function same(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (a === undefined || b === undefined) return false;
  const [one, other] = [JSON.stringify(a), JSON.stringify(b)];
  return one === other || (one.length === other.length && stringify(a) === stringify(b));
}

export const digest = (value: object): string =>
  createHash('sha256').update(stringify(value)).digest('hex').slice(0, 12);
