import { minimatch } from 'minimatch';
import { z } from 'zod';
import { fields } from '#model';

/** Weakest first. */
const TYPES = ['noop', 'service', 'restartAllServices', 'reboot'] as const;

export const Interrupt = fields({
  type: z.enum(TYPES, `must be one of ${TYPES.join(', ')}`),
  services: z
    .array(z.string().regex(/^\w[\w:.@\\-]{0,254}$/, 'must be the name of a systemd unit'))
    .max(32)
    .optional()
    .describe('For the type `service`: the units to restart.'),
});
export type Interrupt = z.infer<typeof Interrupt>;

/** The one interrupt that stands for all of these: the strongest, with the services of each of its type. */
export function merged(interrupts: readonly (Interrupt | undefined)[]): Interrupt | undefined {
  const type = TYPES.findLast((each) => interrupts.some((interrupt) => interrupt?.type === each));
  if (type !== 'service') return type && { type };
  const services = interrupts.flatMap((each) => (each?.type === type ? (each.services ?? []) : []));
  return { type, services: [...new Set(services)].sort() };
}

const GLOB = { dot: true, nobrace: true, noext: true, nonegate: true, nocomment: true };

/** Whether a key of `configInterrupts` covers a file of the `configMap`. */
export const covers = (pattern: string, file: string): boolean =>
  pattern === file || (pattern.includes('*') && minimatch(file, pattern, GLOB));
