import { z } from 'zod';
import { Environment } from '../../apps/server/src/settings.js';
import { code, page, table } from './markdown.js';

/** The text that stands for an unset variable, wherever among the schema's wrappers it was given. */
function defaultOf(schema: z.core.$ZodType): unknown {
  if (schema instanceof z.ZodDefault || schema instanceof z.ZodPrefault) return schema.def.defaultValue;
  return schema instanceof z.ZodPipe ? defaultOf(schema.in) : undefined;
}

export function settingsPage(): string {
  const rows = Object.entries<z.ZodType>(Environment.shape).map(([name, schema]) => {
    if (!schema.description) throw new Error(`${name} has no description.`);
    return [code(name), code(defaultOf(schema)), schema.description];
  });
  return page(
    'Settings',
    '`drover serve` reads these environment variables, and the standard `OTEL_*` ones. An empty one counts as unset. ' +
      'Durations are written as `90s` or `1h30m`. The [CLI](cli.md) has variables of its own.',
    table(['Variable', 'Default', 'Meaning'], rows),
  );
}
