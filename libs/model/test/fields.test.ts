import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { Count, Duration, Key, LabelValue, millis, Name, PositiveDuration, resolveCount } from '#model';

const UNITS = { h: 3_600_000, m: 60_000, s: 1000, ms: 1 };

test('a duration is the sum of its parts', () => {
  const part = fc.tuple(fc.nat(1500), fc.constantFrom('h', 'm', 's', 'ms'));
  fc.assert(
    fc.property(fc.array(part, { minLength: 1, maxLength: 4 }), (parts) => {
      const text = Duration.parse(parts.map((each) => each.join('')).join(''));
      expect(millis(text)).toBe(parts.reduce((sum, [count, unit]) => sum + count * UNITS[unit], 0));
    }),
    { seed: 1, numRuns: 500 },
  );
});

test('a duration with a fraction comes to whole milliseconds, since deadlines are stored as integers', () => {
  fc.assert(
    fc.property(fc.nat(99_999), fc.constantFrom('h', 'm', 's', 'ms'), (count, unit) => {
      const length = millis(Duration.parse(`${count / 1000}${unit}`));
      expect(Number.isInteger(length)).toBe(true);
      expect(Math.abs(length - (count / 1000) * UNITS[unit])).toBeLessThanOrEqual(0.5);
    }),
    { seed: 1, numRuns: 500 },
  );
});

test.each(['', '10', 10, '1w', '366d', '-1s', '1 h', '1H', '1e3s', '1,5s', 's', '9000h'])(
  '%j is no duration',
  (text) => {
    expect(Duration.safeParse(text).success).toBe(false);
  },
);

test('zero is a duration, but no time-out', () => {
  expect(['0', '0s'].map((text) => millis(Duration.parse(text)))).toEqual([0, 0]);
  expect(PositiveDuration.safeParse('0s').success).toBe(false);
});

test('a percentage rounds down, and is at least 1', () => {
  fc.assert(
    fc.property(fc.integer({ min: 1, max: 100 }), fc.nat(10_000), (percent, total) => {
      const count = resolveCount(Count.parse(`${percent}%`), total);
      expect(count).toBeGreaterThanOrEqual(1);
      expect(count * 100).toBeLessThanOrEqual(Math.max(100, percent * total));
      expect((count + 1) * 100).toBeGreaterThan(percent * total);
    }),
    { seed: 1, numRuns: 1000 },
  );
});

test.each([0, -1, 1.5, '5', '0%', '101%', '2.5%', '%', null])('%j is no count', (count) => {
  expect(Count.safeParse(count).success).toBe(false);
});

test('names, keys and values have the limits of Kubernetes', () => {
  const long = (length: number) => 'a'.repeat(length);
  const accepted = (schema: typeof Name, texts: string[]) =>
    texts.filter((text) => schema.safeParse(text).success);
  expect(accepted(Name, ['a.b-c', long(253), long(254), 'A', 'a-', 'a..b', 'a\n', ''])).toEqual([
    'a.b-c',
    long(253),
  ]);
  expect(
    accepted(Key, [
      'a.io/B_c',
      `${long(253)}/${long(63)}`,
      `${long(254)}/a`,
      long(64),
      'A.io/b',
      'a/b/c',
      '/a',
      'a/',
    ]),
  ).toEqual(['a.io/B_c', `${long(253)}/${long(63)}`]);
  expect(accepted(LabelValue, ['', long(63), long(64), '-a', 'a b'])).toEqual(['', long(63)]);
});
