import memoize from 'memoize';
import QuickLRU from 'quick-lru';

/* The versions that nodes report are not semantic ones: `6.8.0-50-generic`, `v1.34.3+k3s1`, `containerd://2.1.4`. */

/** A fleet has few distinct versions, and an inventory compares each of them once for every node. */
const partsOf = memoize(
  (version: string) => ({
    numbers: (version.replace(/^.*:\/\//, '').match(/\d+/g) ?? []).map(Number),
    words: version.replace(/^v(?=\d)/, '').match(/[A-Za-z]+/g) ?? [],
  }),
  { cache: new QuickLRU({ maxSize: 1000 }) },
);

export const isVersion = (text: string): boolean => partsOf(text).numbers.length > 0;

/** Orders two versions by their runs of digits. A run that one of them lacks counts as 0. */
export function compareVersions(one: string, other: string): number {
  const [left, right] = [partsOf(one).numbers, partsOf(other).numbers];
  for (let index = 0; index < Math.max(left.length, right.length); index++) {
    const [a, b] = [left[index] ?? 0, right[index] ?? 0];
    if (a !== b) return a < b ? -1 : 1;
  }
  return 0;
}

/** Whether a node has the version that someone named. `6.8.0-50` names every flavour, and `6.8.0-50-aws` only one. */
export function isNamedVersion(reported: string, named: string): boolean {
  const words: readonly string[] = partsOf(reported).words;
  return compareVersions(reported, named) === 0 && partsOf(named).words.every((word) => words.includes(word));
}
