import { z } from 'zod';
import { DroverError } from './errors.js';
import { fields, Key, Labels, LabelValue, own } from './fields.js';

const Requirement = fields({
  key: Key,
  operator: z.enum(['In', 'NotIn', 'Exists', 'DoesNotExist']),
  values: z.array(LabelValue).optional(),
}).refine(({ operator, values = [] }) => (operator === 'In' || operator === 'NotIn') === values.length > 0, {
  path: ['values'],
  error: 'In and NotIn need values; Exists and DoesNotExist take none',
});
export type Requirement = z.infer<typeof Requirement>;

export const LabelSelector = fields({
  matchLabels: Labels.optional(),
  matchExpressions: z.array(Requirement).max(64).optional(),
});
export type LabelSelector = z.infer<typeof LabelSelector>;

export function requirements(selector: LabelSelector | 'all'): Requirement[] {
  if (selector === 'all') return [];
  const equalities = Object.entries(selector.matchLabels ?? {});
  return [
    ...equalities.map(([key, value]) => ({ key, operator: 'In' as const, values: [value] })),
    ...(selector.matchExpressions ?? []),
  ];
}

/** Kubernetes reads an empty selector as everything. Here that takes the word `all`, so no slip can. */
export const Selector = z.union(
  [
    z.literal('all'),
    LabelSelector.refine((selector) => requirements(selector).length > 0, {
      error: 'is empty; write "all" to select everything',
      when: ({ issues }) => issues.length === 0,
    }),
  ],
  'must be a label selector, or the word "all"',
);
export type Selector = z.infer<typeof Selector>;

export function selects(selector: Selector, labels: Readonly<Labels>): boolean {
  return requirements(selector).every(({ key, operator, values = [] }) => {
    const value = own(labels, key);
    if (operator === 'Exists' || operator === 'DoesNotExist')
      return (value !== undefined) === (operator === 'Exists');
    return (value !== undefined && values.includes(value)) === (operator === 'In');
  });
}

function parseRequirement(term: string): unknown {
  const [, setKey, word, list = ''] = /^(\S+)\s+(in|notin)\s*\((.+)\)$/.exec(term) ?? [];
  if (word) {
    const values = list.split(',').map((value) => value.trim());
    return { key: setKey, operator: word === 'in' ? 'In' : 'NotIn', values };
  }
  const [, key, sign, value] = /^([^\s!=]+)\s*(!=|==?)\s*(.*)$/.exec(term) ?? [];
  if (sign) return { key, operator: sign === '!=' ? 'NotIn' : 'In', values: [value] };
  return term.startsWith('!')
    ? { key: term.slice(1), operator: 'DoesNotExist' }
    : { key: term, operator: 'Exists' };
}

/** Reads `all`, or a selector as kubectl takes it: `env=prod,ring in (a,b),!legacy`. */
export function parseSelector(text: string): Selector {
  if (text.trim() === 'all') return 'all';
  const terms = text.split(/,(?![^(]*\))/).map((term) => parseRequirement(term.trim()));
  const parsed = Selector.safeParse({ matchExpressions: terms });
  if (parsed.success) return parsed.data;
  throw new DroverError(
    'invalid',
    `${JSON.stringify(text)} is not a label selector. Write one such as "env=prod,ring in (a,b)", or "all".`,
  );
}

/** A selector as `parseSelector` reads it. */
export function formatSelector(selector: Selector): string {
  const terms = requirements(selector).map(({ key, operator, values = [] }) => {
    if (values.length === 0) return operator === 'Exists' ? key : `!${key}`;
    if (values.length === 1) return `${key}${operator === 'In' ? '=' : '!='}${values.join()}`;
    return `${key} ${operator.toLowerCase()} (${values.join()})`;
  });
  const text = terms.join();
  // A label may be called "all", and that word alone stands for everything.
  return text === 'all' ? 'all,all' : text || 'all';
}
