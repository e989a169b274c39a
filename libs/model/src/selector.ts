import { omit } from 'es-toolkit';
import { z } from 'zod';
import { DroverError } from './errors.js';
import { fields, Key, Labels, LabelValue, own } from './fields.js';
import {
  type FieldRequirement,
  FieldRequirements,
  type HasFields,
  matchesField,
  parseFieldSelector,
} from './node-fields.js';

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

/** Selects nodes by their labels and their fields. A node must match both. */
export const NodeSelector = z.union(
  [
    z.literal('all'),
    fields({
      ...LabelSelector.shape,
      matchFields: FieldRequirements.optional().describe('For host work, these choose only who starts.'),
    }).refine((selector) => requirements(selector).length > 0 || Boolean(selector.matchFields?.length), {
      error: 'is empty; write "all" to select everything',
      when: ({ issues }) => issues.length === 0,
    }),
  ],
  'must be a label selector, or the word "all"',
);
export type NodeSelector = z.infer<typeof NodeSelector>;

export const fieldRequirements = (selector: NodeSelector): readonly FieldRequirement[] =>
  (selector === 'all' ? undefined : selector.matchFields) ?? [];

/** Looks at labels only. For a node, see `selectsNode`. */
export function selects(selector: Selector, labels: Readonly<Labels>): boolean {
  return requirements(selector).every(({ key, operator, values = [] }) => {
    const value = own(labels, key);
    if (operator === 'Exists' || operator === 'DoesNotExist')
      return (value !== undefined) === (operator === 'Exists');
    return (value !== undefined && values.includes(value)) === (operator === 'In');
  });
}

export const selectsNode = (
  selector: NodeSelector,
  node: HasFields & { labels: Labels },
  now: number,
): boolean =>
  selects(selector, node.labels) &&
  fieldRequirements(selector).every((each) => matchesField(each, node, now));

/** Leaves out the fields that change by themselves, or through work on the host. */
export const selectsLabelsAndName = (selector: NodeSelector, node: HasFields & { labels: Labels }): boolean =>
  selects(selector, node.labels) &&
  fieldRequirements(selector).every((each) => each.key !== 'name' || matchesField(each, node, 0));

/** Every cluster has this label, with its own name as the value. It is not stored. */
export const CLUSTER_NAME_LABEL = 'drover.dev/name';

export const selectsCluster = (
  selector: Selector,
  { name, labels }: { name: string; labels: Labels },
): boolean =>
  selector === 'all' ||
  selects(selector, { [CLUSTER_NAME_LABEL]: name, ...omit(labels, [CLUSTER_NAME_LABEL]) });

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

/** One selector from a label selector and, if there is one, a field selector. */
export function parseNodeSelector(labelSelector: string, fieldSelector: string | undefined): NodeSelector {
  const labels = parseSelector(labelSelector);
  if (fieldSelector === undefined) return labels;
  return { ...(labels !== 'all' && labels), matchFields: parseFieldSelector(fieldSelector) };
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
