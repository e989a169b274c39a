import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { endingsOf, shaped } from '../../model/test/generators.js';
import { read, refusalOf } from './reading.js';
import { converted, endingsOfDamage, isEmpty, manifestsOf, selector } from './upstream.js';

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

const status = fc.constantFrom('True', 'False', 'Unknown');
const rules = manifestsOf(
  'readiness.node.x-k8s.io/v1alpha1',
  'NodeReadinessRule',
  shaped(
    {
      conditions: fc.uniqueArray(
        shaped(
          { type: fc.string({ minLength: 1 }), requiredStatus: status },
          { defaultStatus: fc.option(status, { nil: undefined, freq: 2 }) },
        ),
        { minLength: 1, maxLength: 2, selector: ({ type }) => type },
      ),
      taint: shaped(
        {
          key: fc.constantFrom(taint.key, 'readiness.k8s.io/A_b.c'),
          effect: fc.constantFrom('NoSchedule', 'PreferNoSchedule', 'NoExecute'),
        },
        { value: fc.constantFrom('', 'pending'), timeAdded: fc.constantFrom(null, '2026-01-01T00:00:00Z') },
      ),
      enforcementMode: fc.constantFrom('continuous', 'bootstrap-only'),
      nodeSelector: selector.filter((each) => !isEmpty(each)),
    },
    { conditionPolicy: fc.constantFrom('allOf', 'allOf', 'anyOf'), dryRun: fc.boolean() },
  ),
);

test('any rule keeps its nodes, conditions and taint, unless it could complete a node before all have reported', () => {
  const endings = endingsOf(rules, 60, (manifest) => {
    const {
      nodeSelector: nodes,
      taint: { timeAdded, ...kept },
      ...shared
    } = manifest.spec;
    const once = shared.enforcementMode === 'bootstrap-only';
    if (
      once &&
      (shared.conditionPolicy === 'anyOf' || shared.conditions.some((each) => each.defaultStatus))
    ) {
      expect(refusalOf(manifest)).toContain('cannot go with bootstrap-only');
      return 'refused';
    }
    const { resource, warnings } = converted(manifest);
    const adopt = once ? { uid: manifest.metadata.uid } : undefined;
    expect(resource?.spec).toEqual({
      conditionPolicy: 'allOf',
      dryRun: false,
      priority: 200,
      ...shared,
      clusters: 'all',
      nodes,
      taint: kept,
      adopt,
    });
    expect(warnings.includes('timeAdded')).toBe(Boolean(timeAdded));
    return shared.enforcementMode;
  });
  expect(endings).toEqual(['bootstrap-only', 'continuous', 'refused']);
});

test('a damaged rule is read, or refused with its place in the file', () => {
  expect(endingsOfDamage(rules)).toEqual(['read', 'refused']);
});
