import { z } from 'zod';
import { DroverError } from './errors.js';
import { Age, millis } from './fields.js';

const Instant = z.iso.datetime({ offset: true });
const EpochMillis = z.string().regex(/^\d{12,15}$/);
const FORMS =
  'a date such as 2026-03-01 (UTC), a time such as 2026-03-01T09:00:00Z, or how long ago, such as 7d';

export const TimeBound = z
  .string()
  .refine(
    (text) => [z.iso.date(), Instant, Age, EpochMillis].some((form) => form.safeParse(text).success),
    `must be ${FORMS}`,
  );

export const timeRangeFields = {
  since: TimeBound.optional().describe(`Only from then on: ${FORMS}, or milliseconds since 1970.`),
  until: TimeBound.optional().describe(
    'Only up to then, in the same forms. A date includes all of that day.',
  ),
};

export interface TimeRange {
  since?: string;
  until?: string;
}

function timeOf(text: string, timeOfDay: string, now: number): number {
  if (EpochMillis.safeParse(text).success) return Number(text);
  if (Age.safeParse(text).success) return now - millis(text);
  return Date.parse(Instant.safeParse(text).success ? text : `${text}T${timeOfDay}Z`);
}

/** Tests whether a time is in a range, both ends included. */
export function isWithin({ since, until }: TimeRange, now: number): (time: number) => boolean {
  const from = since === undefined ? -Infinity : timeOf(since, '00:00:00.000', now);
  const to = until === undefined ? Infinity : timeOf(until, '23:59:59.999', now);
  if (from > to)
    throw new DroverError('invalid', `Nothing can be both since ${since ?? ''} and until ${until ?? ''}.`);
  return (time) => from <= time && time <= to;
}
