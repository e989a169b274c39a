import { createHash } from 'node:crypto';
import { stringify } from 'safe-stable-stringify';
import { own } from '#model';

const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null;

const isStoredAsNull = (value: unknown) =>
  value === null || (typeof value === 'number' && !Number.isFinite(value));

/**
 * Whether two pieces of plain data would be the same once stored as JSON: key order and undefined fields make no
 * difference. The usual deep comparisons tell an undefined field from a missing one.
 */
export function same(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (Array.isArray(a) || Array.isArray(b)) {
    if (!Array.isArray(a) || !Array.isArray(b)) return false;
    return a.length === b.length && a.every((item, index) => same(item ?? null, b[index] ?? null));
  }
  if (!isObject(a) || !isObject(b)) return isStoredAsNull(a) && isStoredAsNull(b);
  return (
    Object.keys(a).every((key) => same(a[key], own(b, key))) &&
    Object.keys(b).every((key) => Object.hasOwn(a, key) || b[key] === undefined)
  );
}

export const digest = (value: object): string =>
  createHash('sha256').update(stringify(value)).digest('hex').slice(0, 12);
