import { z } from 'zod';
import { kinds, specSchemas } from '#kinds';
import { API_VERSION, changeFields, Count, Duration } from '#model';
import { code, page, table } from './markdown.js';

type Schema = z.core.JSONSchema.JSONSchema;

const schemaOf = (schema: z.ZodType) => z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any' });
const asSchema = (value: unknown) =>
  typeof value === 'object' && value !== null ? (value as Schema) : undefined;
const branchesOf = (schema: Schema) => schema.anyOf ?? schema.oneOf ?? [];

const [DURATION, COUNT] = [schemaOf(Duration).pattern, JSON.stringify(schemaOf(Count).anyOf)];

/** The shapes that the page explains once, and so does not open. */
function termFor(schema: Schema): string | undefined {
  if (schema.pattern !== undefined && schema.pattern === DURATION) return 'duration';
  if (JSON.stringify(schema.anyOf) === COUNT) return 'count';
  if (schema.properties?.matchExpressions) return 'selector';
  // Not by `waves`, which a gate has too.
  return schema.properties?.onHalt ? 'rollout block' : undefined;
}

function typeOf(schema: Schema): string {
  const [items, values] = [asSchema(schema.items), asSchema(schema.additionalProperties)];
  const choices = schema.const === undefined ? schema.enum : [schema.const];
  const alternatives = choices?.map((choice) => code(choice) || '`""`') ?? branchesOf(schema).map(typeOf);
  const container = items
    ? `list of ${typeOf(items)}`
    : values && !schema.properties && `map of ${typeOf(values)}`;
  return (
    termFor(schema) ??
    ([...new Set(alternatives)].join(' or ') || container || [schema.type ?? 'any'].flat().join(' or '))
  );
}

function rowsOf(schema: Schema, path: string): string[][] {
  if (path && termFor(schema)) return [];
  const [items, values] = [asSchema(schema.items), asSchema(schema.additionalProperties)];
  const own = Object.entries(schema.properties ?? {}).flatMap(([name, value]) => {
    const [field, at] = [asSchema(value) ?? {}, path ? `${path}.${name}` : name];
    const fallback = schema.required?.includes(name) ? 'required' : code(field.default);
    return [[code(at), typeOf(field), fallback, field.description ?? ''], ...rowsOf(field, at)];
  });
  return [
    ...own,
    ...(items ? rowsOf(items, `${path}[]`) : []),
    ...(values ? rowsOf(values, `${path}.*`) : []),
    ...branchesOf(schema).flatMap((branch) => rowsOf(branch, path)),
  ];
}

function section(title: string, schema: z.ZodType, without: string[] = []): string[] {
  const rows = rowsOf(schemaOf(schema), '').filter(([field]) => !without.map(code).includes(field ?? ''));
  return [`## ${title}`, table(['Field', 'Type', 'Default', 'Meaning'], rows)];
}

export const manifestsPage = (): string =>
  page(
    'Manifests',
    `A manifest has \`apiVersion: ${API_VERSION}\`, a \`kind\`, \`metadata\` (\`name\`, \`labels\`, \`annotations\`) and a \`spec\`, ` +
      'whose fields are below. Unknown fields are refused. `drover validate -f FILE` checks a file without a server.',
    table(
      ['Type', 'Written as'],
      [
        ['duration', '`90s`, `1h30m`; a year at most'],
        ['count', '`3`, or `10%`, which rounds down and is at least 1'],
        ['selector', "Kubernetes' `matchLabels` and `matchExpressions`"],
        ['rollout block', 'the fields of a [RolloutPolicy](#rolloutpolicy)'],
      ],
    ),
    ...section('Every kind that changes nodes', z.object(changeFields)),
    ...[...specSchemas].flatMap(([kind, schema]) =>
      section(kind, schema, kinds.has(kind) ? Object.keys(changeFields) : []),
    ),
  );
