import { isDeepStrictEqual } from 'node:util';
import { INFO_FIELDS, type Node, type NodeTaint, own, taintId } from '#model';
import type { PatchOperation } from '../../../libs/kube/src/node-patch.js';

type Container = Record<string, unknown>;

const unlessEmpty = <Value extends object>(value: Value) =>
  Object.keys(value).length > 0 ? value : undefined;
const isContainer = (value: unknown): value is Container => typeof value === 'object' && value !== null;

const NO_INFO = Object.fromEntries(INFO_FIELDS.map((field) => [field, '']));

/** The node as the API server holds it, where what is empty or false is absent. */
const documentOf = (node: Node) => ({
  metadata: {
    uid: node.uid,
    labels: unlessEmpty({ ...node.labels }),
    annotations: unlessEmpty({ ...node.annotations }),
  },
  spec: { taints: unlessEmpty([...node.taints]), unschedulable: node.unschedulable || undefined },
  status: { conditions: node.conditions, nodeInfo: { bootID: node.bootId, ...NO_INFO, ...node.info } },
});

/** As in Kubernetes, a test against `null` holds for an absent key, but not under an absent parent. */
export function perform(document: Container, { op, path, value }: PatchOperation): boolean {
  const keys = path
    .split('/')
    .slice(1)
    .map((key) => key.replaceAll('~1', '/').replaceAll('~0', '~'));
  const last = keys.pop() ?? '';
  const parent = keys.reduce<unknown>((at, key) => (isContainer(at) ? own(at, key) : undefined), document);
  if (!isContainer(parent)) return false;
  const present = own(parent, last);
  if (op === 'test') return isDeepStrictEqual(present ?? null, value);
  if (op !== 'add' && present === undefined) return false;
  if (Array.isArray(parent) && op === 'add')
    parent.splice(last === '-' ? parent.length : Number(last), 0, value);
  else if (Array.isArray(parent) && op === 'remove') parent.splice(Number(last), 1);
  else if (op === 'remove') delete parent[last];
  else parent[last] = value;
  return true;
}

const stored = ({ value, ...taint }: NodeTaint): NodeTaint => (value ? { ...taint, value } : taint);

/** The node after a JSON Patch, or nothing if the API server would refuse it. */
export function patched(node: Node, operations: readonly PatchOperation[]): Node | undefined {
  const document = documentOf(node);
  if (!operations.every((operation) => perform(document, operation))) return undefined;
  const { labels = {}, annotations = {} } = document.metadata;
  const { taints = [], unschedulable = false } = document.spec;
  if (new Set(taints.map(taintId)).size < taints.length) return undefined;
  return { ...node, labels, annotations, taints: taints.map(stored), unschedulable };
}
