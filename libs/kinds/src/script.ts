import memoize from 'memoize';
import QuickLRU from 'quick-lru';
import type { Task } from '#core';
import { type ScriptInput, Text } from '#model';

/** A script travels in one variable of its pod, in base64, and Linux holds a variable to 128 KiB. */
const SCRIPT_BYTES = 64 * 1024;

export const Script = Text.min(1)
  .regex(/^[^\0]*$/, 'must have no NUL character')
  .refine((text) => Buffer.byteLength(text) <= SCRIPT_BYTES, 'must be 64 KiB or less');

/** Every decision about every node asks for the same few. */
export const encoded = memoize((script: string) => Buffer.from(script).toString('base64'), {
  cache: new QuickLRU({ maxSize: 50 }),
});

export const scriptTask = (script: string): Task => ({
  task: 'script',
  action: 'script-run',
  input: { script: encoded(script) } satisfies ScriptInput,
});
