import { expect, test } from '@jest/globals';
import { read, refusalOf } from './reading.js';

const condition = { type: 'example.com/CNIReady', requiredStatus: 'True' };
const taint = { key: 'readiness.k8s.io/cni', effect: 'NoSchedule' };
const nodeSelector = { matchLabels: { pool: 'work' } };
const rule = (spec: object, metadata: object = {}) => ({
  apiVersion: 'readiness.node.x-k8s.io/v1alpha1',
  kind: 'NodeReadinessRule',
  metadata: { name: 'cni', ...metadata },
  spec: { conditions: [condition], taint, enforcementMode: 'bootstrap-only', nodeSelector, ...spec },
});

test('what kubectl exports becomes a ReadinessRule, with a warning for what has no effect', () => {
  const annotations = { 'kubectl.kubernetes.io/last-applied-configuration': '{}' };
  const exported = rule(
    { taint: { ...taint, timeAdded: '2026-01-01T00:00:00Z' } },
    { uid: 'u1', resourceVersion: '7', annotations },
  );
  const { resource, warnings } = read({ ...exported, status: { appliedNodes: [] } });
  expect(resource?.metadata).toEqual({ name: 'cni' });
  expect(resource).toMatchObject({
    kind: 'ReadinessRule',
    spec: { clusters: 'all', nodes: nodeSelector, conditions: [condition], taint, adopt: { uid: 'u1' } },
  });
  expect(warnings).toEqual([expect.stringContaining('timeAdded has no effect')]);
});

test.each([
  [{ taint: { ...taint, key: 'example.com/cni' } }, 'spec.taint.key: must begin with readiness.k8s.io/'],
  [{ taint: { ...taint, key: 'readiness.k8s.io/a/b' } }, 'spec.taint.key: must be a Kubernetes key'],
  [{ nodeSelector: {} }, 'spec.nodeSelector: is empty'],
  [{ conditions: [] }, 'at least one condition'],
  [{ conditions: [condition, condition] }, 'is listed twice'],
  [{ conditions: [{ ...condition, requiredStatus: true }] }, 'in quotes'],
  [
    { conditions: [{ ...condition, defaultStatus: 'Unknown' }] },
    'defaultStatus: cannot go with bootstrap-only',
  ],
  [{ conditionPolicy: 'anyOf' }, 'conditionPolicy: cannot go with bootstrap-only'],
  [{ enforcementMode: 'sometimes' }, 'must be "continuous" or "bootstrap-only"'],
  [{ maxTainted: 1 }, 'unknown field "maxTainted"'],
])('%j is refused', (spec, message) => {
  expect(refusalOf(rule(spec))).toContain(message);
});
