import memoize from 'memoize';
import parseDuration from 'parse-duration';
import QuickLRU from 'quick-lru';
import { z } from 'zod';
import { didYouMean } from './near-miss.js';

/** An object that refuses unknown fields and names a valid one that is near. */
export function fields<Shape extends z.ZodRawShape>(shape: Shape) {
  const known = Object.keys(shape);
  return z.strictObject(shape, {
    error: (issue) =>
      issue.code === 'unrecognized_keys'
        ? issue.keys.map((key) => `unknown field ${JSON.stringify(key)}${didYouMean(key, known)}`).join('\n')
        : undefined,
  });
}

/** Nothing waits longer than this, so a longer duration is a typing mistake. */
const YEAR = 365 * 24 * 3_600_000;
const DURATION = 'must be a duration such as 90s, 1h30m or 7d';

/** Rounded, because deadlines are stored as whole numbers. Remembered, because every decision asks for the same few. */
export const millis = memoize((duration: string): number => Math.round(parseDuration(duration) ?? 0), {
  cache: new QuickLRU({ maxSize: 100 }),
});

const AnyDuration = z
  .string(DURATION)
  .max(40)
  .regex(/^(0|(\d+(\.\d+)?(ms|s|m|h|d))+)$/, { error: DURATION, abort: true });

export const Duration = AnyDuration.refine((text) => millis(text) <= YEAR, 'must be a year or less');

/** For how old something is, which can rightly be more than a year. */
export const Age = AnyDuration.refine((text) => millis(text) <= 50 * YEAR, 'must be 50 years or less');

export const PositiveDuration = Duration.refine((text) => millis(text) > 0, 'must be longer than 0s');

const COUNT = 'must be a whole number from 1, or a percentage from 1% to 100%';

export const Count = z.union(
  [z.int(COUNT).min(1, COUNT), z.string().regex(/^([1-9]\d?|100)%$/, COUNT)],
  COUNT,
);
export type Count = z.infer<typeof Count>;

/** A percentage rounds down, so it never allows more than it says, but is at least 1, so work can start. */
export function resolveCount(count: Count, total: number): number {
  return typeof count === 'number' ? count : Math.max(1, Math.floor((total * parseInt(count, 10)) / 100));
}

const SUBDOMAIN = '[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*';
const WORD = '[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?';

export const Name = z
  .string()
  .max(253, { abort: true })
  .regex(
    new RegExp(`^${SUBDOMAIN}$`),
    'must be lower-case letters, digits, "-" and ".", with a letter or digit at each end',
  );

export const Key = z
  .string()
  .max(317, { abort: true })
  .regex(
    new RegExp(`^((?=[^/]{1,253}/)${SUBDOMAIN}/)?${WORD}$`),
    'must be a Kubernetes key: an optional DNS prefix and "/", then 1 to 63 letters, digits, "-", "_" or "."',
  );

/** A string. YAML reads an unquoted `1.0` or `true` as something else, so the error says how to mend that. */
export const Text = z.string('must be text; put quotes around numbers, true and false');

export const LabelValue = Text.regex(
  new RegExp(`^(${WORD})?$`),
  'must be up to 63 letters, digits, "-", "_" or ".", with a letter or digit at each end',
);

export const Labels = z.record(Key, LabelValue);
export type Labels = z.infer<typeof Labels>;

const TaintEffect = z.enum(['NoSchedule', 'PreferNoSchedule', 'NoExecute']);

export const Taint = fields({ key: Key, value: LabelValue.optional(), effect: TaintEffect });
export type Taint = z.infer<typeof Taint>;

/** Kubernetes allows one taint for each key and effect. */
export const taintId = (taint: { key: string; effect: string }): string => `${taint.key}:${taint.effect}`;

/** A check for lists whose items must differ in `identity`. */
export function unique<Item>(identity: (item: Item) => string) {
  return (items: Item[], context: z.RefinementCtx) => {
    const seen = new Set<string>();
    items.forEach((item, index) => {
      const id = identity(item);
      if (seen.has(id))
        context.addIssue({ code: 'custom', path: [index], message: `"${id}" is listed twice` });
      seen.add(id);
    });
  };
}

/** Looks up a user's key without finding `constructor` and its kin on the prototype. */
export const own = <Value>(
  map: Readonly<Record<string, Value>> | undefined,
  key: string,
): Value | undefined => (map && Object.hasOwn(map, key) ? map[key] : undefined);
