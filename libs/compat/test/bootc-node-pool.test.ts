import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { ImagePoolSpec, readManifests } from '#kinds';
import { type DroverError, InlineRollout, resolveCount } from '#model';
import { converters } from '../src/index.js';
import { endingsOf, shaped, someOf } from '../../model/test/generators.js';
import { converted, endingsOfDamage, isEmpty, manifestsOf, selector } from './upstream.js';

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
  const pool = convert({ rollout });
  expect(pool.spec?.rollout).toEqual(expected);
  expect(pool.warnings).toHaveLength(warnings);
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

const seconds = fc.oneof(fc.nat(2), fc.nat(2 ** 31 - 1));
const pools = manifestsOf(
  'node.bootc.dev/v1alpha1',
  'BootcNodePool',
  shaped(
    {
      nodeSelector: selector,
      image: shaped({ ref: fc.constantFrom(image.ref, `localhost:5000/a/os@sha256:${'0'.repeat(64)}`) }),
    },
    {
      rollout: someOf({
        maxUnavailable: fc.oneof(
          fc.nat(3),
          fc.nat(150).map((percent) => `${percent}%`),
        ),
        paused: fc.boolean(),
        drainTimeoutSeconds: seconds,
        rebootTimeoutSeconds: seconds,
      }),
      disruption: someOf({ rebootPolicy: fc.constantFrom('RebootOnly', 'AllowSoftReboot') }),
      pullSecretRef: fc.constant({ name: 'pull', namespace: 'bootc' }),
    },
  ),
);

test('any pool becomes an ImagePool with its nodes, image and deadlines, and one that was stopped stays so', () => {
  const deadline = (given = 0) => (given > 0 ? `${Math.min(given, 365 * 86_400)}s` : undefined);
  const endings = endingsOf(pools, 50, (pool) => {
    const { rollout = {}, disruption, ...given } = pool.spec;
    const { resource, warnings } = converted(pool);
    const { rollout: pace, ...spec } = ImagePoolSpec.parse(resource?.spec);
    expect(spec).toEqual({
      clusters: 'all',
      nodes: isEmpty(given.nodeSelector) ? 'all' : given.nodeSelector,
      image: given.image,
      pullSecretRef: given.pullSecretRef,
      rebootPolicy: disruption?.rebootPolicy ?? 'RebootOnly',
      maxStaging: '25%',
      priority: 200,
    });
    expect(warnings.includes('every node')).toBe(isEmpty(given.nodeSelector));

    const { maxNodes, paused = false, timeouts } = InlineRollout.parse(pace);
    const { maxUnavailable = 1 } = rollout;
    const none = maxUnavailable === 0 || maxUnavailable === '0%';
    expect(paused).toBe(none || rollout.paused === true);
    if (!none)
      expect(resolveCount(maxNodes ?? 0, 1000)).toBe(Math.min(1000, resolveCount(maxUnavailable, 1000)));
    expect([timeouts?.drain, timeouts?.reboot]).toEqual(
      [rollout.drainTimeoutSeconds, rollout.rebootTimeoutSeconds].map(deadline),
    );
    return none ? 'no slots' : 'slots';
  });
  expect(endings).toEqual(['no slots', 'slots']);
});

test('a damaged pool is read, or refused with its place in the file', () => {
  expect(endingsOfDamage(pools)).toEqual(['read', 'refused']);
});
