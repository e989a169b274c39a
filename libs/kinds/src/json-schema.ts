import { z } from 'zod';
import { API_VERSION, fields, Metadata } from '#model';
import { specSchemas } from './registry.js';

/** A JSON Schema of manifests, for editors. It cannot hold rules that span fields, so `validate` has the last word. */
export function manifestSchema(only?: string): object {
  const manifests = [...specSchemas]
    .filter(([kind]) => (only ?? kind) === kind)
    .map(([kind, spec]) =>
      fields({ apiVersion: z.literal(API_VERSION), kind: z.literal(kind), metadata: Metadata, spec }).meta({
        title: kind,
      }),
    );
  return z.toJSONSchema(z.union(manifests).meta({ title: 'Drover manifest' }), {
    io: 'input',
    target: 'draft-7',
    reused: 'ref',
  });
}
