import { expect, test } from '@jest/globals';
import { readManifests } from '#kinds';
import type { DroverError } from '#model';
import { converters } from '../src/index.js';

const image = { ref: 'registry.example.com/os:stable' };
const nodeSelector = { matchLabels: { role: 'worker' } };

function convert(spec: object) {
  const pool = {
    apiVersion: 'node.bootc.dev/v1alpha1',
    kind: 'BootcNodePool',
    metadata: { name: 'workers' },
  };
  const text = JSON.stringify({ ...pool, spec: { image, nodeSelector, ...spec } });
  const { resources, warnings } = readManifests([{ name: 'pool.json', text }], {
    converters,
    clusters: 'all',
  });
  return { ...resources[0], warnings };
}

test('every field has its counterpart', () => {
  const pullSecretRef = { name: 'pull', namespace: 'bootc' };
  const rollout = { maxUnavailable: 3, drainTimeoutSeconds: 300, rebootTimeoutSeconds: 900 };
  expect(convert({ rollout, pullSecretRef, disruption: { rebootPolicy: 'AllowSoftReboot' } })).toMatchObject({
    kind: 'ImagePool',
    metadata: { name: 'workers' },
    spec: {
      clusters: 'all',
      nodes: nodeSelector,
      image,
      pullSecretRef,
      rebootPolicy: 'AllowSoftReboot',
      rollout: { maxNodes: 3, timeouts: { drain: '300s', reboot: '900s' } },
    },
    warnings: [],
  });
});

test.each([
  [undefined, { maxNodes: 1 }, 0],
  [{ drainTimeoutSeconds: 0, rebootTimeoutSeconds: 0 }, { maxNodes: 1 }, 0],
  [{ maxUnavailable: '25%' }, { maxNodes: '25%' }, 1],
  [{ maxUnavailable: '150%' }, { maxNodes: '100%' }, 1],
  [{ paused: true }, { maxNodes: 1, paused: true }, 1],
  [{ maxUnavailable: 0 }, { paused: true }, 1],
  [{ maxUnavailable: '0%' }, { paused: true }, 1],
])('the rollout %j becomes %j', (rollout, expected, warnings) => {
  const converted = convert({ rollout });
  expect(converted.spec?.rollout).toEqual(expected);
  expect(converted.warnings).toHaveLength(warnings);
});

test('an empty selector selects every node, with a warning', () => {
  expect(convert({ nodeSelector: {} })).toMatchObject({
    spec: { nodes: 'all' },
    warnings: [expect.stringContaining('every node')],
  });
});

test.each([
  [{ image: { ref: '' } }, 'spec.image.ref'],
  [{ image: { ref: 'os:latest' } }, 'spec.image.ref'],
  [{ nodeSelector: undefined }, 'spec.nodeSelector'],
  [{ disruption: { rebootPolicy: 'Never' } }, 'spec.disruption.rebootPolicy'],
  [{ rollout: { maxUnavailable: 'two' } }, 'spec.rollout.maxUnavailable'],
  [{ rollout: { drainTimeoutSeconds: -1 } }, 'spec.rollout.drainTimeoutSeconds'],
  [{ pullSecretRef: { name: 'pull' } }, 'spec.pullSecretRef.namespace'],
])('%j is refused', (spec, path) => {
  const refusal: Partial<DroverError> = { causes: [expect.stringContaining(path) as unknown as string] };
  expect(() => convert(spec)).toThrow(expect.objectContaining(refusal));
});
