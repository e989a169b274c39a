import memoize from 'memoize';
import QuickLRU from 'quick-lru';
import { z } from 'zod';
import { DroverError } from './errors.js';
import { Age, fields, millis, Text } from './fields.js';
import { compareVersions, isNamedVersion, isVersion } from './versions.js';

const VERSION_FIELDS = ['kernelVersion', 'kubeletVersion', 'containerRuntimeVersion'] as const;
/** The fields that come from a Node's `status.nodeInfo`, under the same names. */
export const INFO_FIELDS = [...VERSION_FIELDS, 'osImage', 'operatingSystem', 'architecture'] as const;
export type InfoField = (typeof INFO_FIELDS)[number];
export const NODE_FIELDS = ['name', 'age', ...INFO_FIELDS] as const;
export type NodeField = (typeof NODE_FIELDS)[number];

/** What a kubelet says of its host. A field that it does not report is absent. */
export type NodeInfo = Partial<Record<InfoField, string>>;

/** One object for all the nodes that report the same, which most of a fleet do. */
export const sharedInfo = memoize((info: NodeInfo): NodeInfo => info, {
  cacheKey: JSON.stringify,
  cache: new QuickLRU({ maxSize: 200 }),
});

const knownText = memoize((text: string) => text, { cache: new QuickLRU({ maxSize: 5000 }) });

/** One copy of a text that many nodes have, such as a label's value. A kubelet can send a megabyte, which is not kept. */
export const sharedText = (text: string): string => (text.length > 100 ? text : knownText(text));

/** The part of a node that its fields are read from. */
export interface HasFields {
  name: string;
  createdAt: number;
  info?: NodeInfo;
}

const isVersionField = (key: string): boolean => VERSION_FIELDS.some((field) => field === key);
export const isNodeField = (key: string): key is NodeField => NODE_FIELDS.some((field) => field === key);

export const FieldRequirement = fields({
  key: z.enum(NODE_FIELDS),
  operator: z.enum(['In', 'NotIn', 'Lt', 'Gt']).describe('`Lt` and `Gt` are for versions and `age`.'),
  values: z.array(Text.min(1).max(253)).min(1).max(1000),
}).superRefine(({ key, operator, values }, context) => {
  const refuse = (message: string, ...path: (string | number)[]) =>
    context.addIssue({ code: 'custom', path, message });
  if (operator === 'Lt' || operator === 'Gt') {
    if (key !== 'age' && !isVersionField(key)) refuse(`must be In or NotIn for ${key}`, 'operator');
    if (values.length > 1) refuse(`must be one value for ${operator}`, 'values');
  }
  values.forEach((value, index) => {
    const [issue] = (key === 'age' && Age.safeParse(value).error?.issues) || [];
    if (issue) refuse(issue.message, 'values', index);
    if (isVersionField(key) && !isVersion(value)) refuse('must be a version, such as 6.8.0', 'values', index);
  });
});
export type FieldRequirement = z.infer<typeof FieldRequirement>;

export const FieldRequirements = z.array(FieldRequirement).max(64);

/** The ages that a value stands for, as `[from, until)`. With `In`, `3d` lasts until the node is four days old. */
function agesOf(operator: FieldRequirement['operator'], value: string): [from: number, until: number] {
  const age = millis(value);
  if (operator === 'Lt') return [-Infinity, age];
  if (operator === 'Gt') return [age + 1, Infinity];
  return [age, age + millis(`1${/[a-z]+$/.exec(value)?.[0] ?? 's'}`)];
}

function matchesValue(
  { key, operator }: FieldRequirement,
  value: string,
  node: HasFields,
  now: number,
): boolean {
  if (key === 'age') {
    const [from, until] = agesOf(operator, value);
    return from <= now - node.createdAt && now - node.createdAt < until;
  }
  const reported = key === 'name' ? node.name : (node.info?.[key] ?? '');
  if (!isVersionField(key)) return reported === value;
  if (!isVersion(reported)) return false;
  if (operator === 'Lt') return compareVersions(reported, value) < 0;
  return operator === 'Gt' ? compareVersions(reported, value) > 0 : isNamedVersion(reported, value);
}

/** A node that does not report a field matches no expression on it, not even `NotIn`. */
export function matchesField(requirement: FieldRequirement, node: HasFields, now: number): boolean {
  const { key, operator, values } = requirement;
  if (key !== 'name' && key !== 'age' && node.info?.[key] === undefined) return false;
  return values.some((value) => matchesValue(requirement, value, node, now)) !== (operator === 'NotIn');
}

/** The times to come at which a node begins or ceases to match, through its age alone. */
export function ageChanges(
  { key, operator, values }: FieldRequirement,
  node: HasFields,
  now: number,
): number[] {
  if (key !== 'age') return [];
  return values
    .flatMap((value) => agesOf(operator, value).map((age) => node.createdAt + age))
    .filter((time) => now < time && time < Infinity);
}

/** An age in its largest whole unit, as `kubectl get` would round it: `3d`. */
function formatAge(age: number): string {
  const unit = ['d', 'h', 'm'].find((each) => age >= millis(`1${each}`)) ?? 's';
  return `${Math.max(0, Math.floor(age / millis(`1${unit}`)))}${unit}`;
}

/** A field as it is shown, or nothing if the node does not report it. */
export function fieldOf(node: HasFields, key: NodeField, now: number): string | undefined {
  if (key === 'age') return formatAge(now - node.createdAt);
  return key === 'name' ? node.name : node.info?.[key];
}

/** A requirement as `parseFieldSelector` reads it. */
export function formatField({ key, operator, values }: FieldRequirement): string {
  if (values.length > 1) return `${key} ${operator.toLowerCase()} (${values.join()})`;
  return `${key}${{ In: '=', NotIn: '!=', Lt: '<', Gt: '>' }[operator]}${values.join()}`;
}

const OPERATORS = new Map(Object.entries({ '=': 'In', '==': 'In', '!=': 'NotIn', '<': 'Lt', '>': 'Gt' }));

function parseTerm(term: string): FieldRequirement {
  const refuse = (why: string) =>
    new DroverError('invalid', `${JSON.stringify(term)} is not a field selector. ${why}`);
  const [, setKey, word, list] = /^(\w+)\s+(in|notin)\s*\((.+)\)$/.exec(term) ?? [];
  const [, key = setKey, sign = word === 'in' ? '=' : '!=', value] =
    /^([\w.]+)\s*([!=<>]+)\s*(.+)$/.exec(term) ?? [];
  const operator = OPERATORS.get(sign);
  if (key === undefined || operator === undefined)
    throw refuse('Write one such as "kernelVersion<6.8,age>30d", with =, !=, <, >, in or notin.');
  if (!isNodeField(key)) throw refuse(`The fields are ${NODE_FIELDS.join(', ')}.`);
  const values = list?.split(',').map((each) => each.trim()) ?? [value];
  const { data, error } = FieldRequirement.safeParse({ key, operator, values });
  if (data) return data;
  const [issue] = error.issues;
  throw refuse(`Its ${issue?.path[0] === 'operator' ? 'operator' : 'value'} ${issue?.message ?? ''}.`);
}

/** Commas part the terms, but for those in a list. A value there may have parentheses of its own, as `Debian 12 (bookworm)` has. */
const TERMS = /(?:\((?:[^()]|\([^()]*\))*\)|[^,])+/g;

/** Reads a selector such as `kernelVersion<6.8,architecture in (amd64,arm64)`. */
export function parseFieldSelector(text: string): FieldRequirement[] {
  const terms = text.match(TERMS) ?? [''];
  if (terms.length > 64) throw new DroverError('invalid', 'A field selector may have at most 64 terms.');
  return terms.map((term) => parseTerm(term.trim()));
}
