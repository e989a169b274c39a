import { expect } from '@jest/globals';
import fc from 'fast-check';
import { converters } from '#compat';
import { readManifests } from '#kinds';
import { DroverError, type Labels, type LabelSelector, type Resource } from '#model';
import { damaged, endingsOf, shaped, someOf } from '../../model/test/generators.js';
import { read } from './reading.js';

const key = fc.constantFrom('pool', 'example.com/zone', 'constructor');
const value = fc.constantFrom('a', 'b.c', '1');
export const labels: fc.Arbitrary<Labels> = fc.dictionary(key, value, { maxKeys: 2, noNullPrototype: true });

const requirement = fc.oneof(
  shaped({
    key,
    operator: fc.constantFrom('In', 'NotIn'),
    values: fc.array(value, { minLength: 1, maxLength: 2 }),
  }),
  shaped({ key, operator: fc.constantFrom('Exists', 'DoesNotExist') }),
);

export const selector: fc.Arbitrary<LabelSelector> = someOf({
  matchLabels: labels,
  matchExpressions: fc.array(requirement, { maxLength: 2 }),
});

export const isEmpty = ({ matchLabels = {}, matchExpressions = [] }: LabelSelector = {}): boolean =>
  Object.keys(matchLabels).length + matchExpressions.length === 0;

const metadata = shaped(
  { name: fc.constantFrom('gpu', 'a.b-1', 'constructor') },
  {
    labels,
    annotations: someOf({
      'example.com/owner': fc.string(),
      'kubectl.kubernetes.io/last-applied-configuration': fc.constant('{}'),
    }),
    uid: fc.uuid(),
    resourceVersion: fc.constant('7'),
    finalizers: fc.constant(['example.com/cleanup']),
  },
);

/** Manifests as a user writes them, or as an API server returns them. */
export const manifestsOf = <Spec>(apiVersion: string, kind: string, spec: fc.Arbitrary<Spec>) =>
  shaped(
    { apiVersion: fc.constant(apiVersion), kind: fc.constant(kind), metadata, spec },
    { status: fc.constant({ observedGeneration: 1 }) },
  );

/** Converts, and checks what holds for every kind: the user's metadata alone is kept, and the result applies as it is. */
export function converted(manifest: { metadata: Resource['metadata'] }): {
  resource?: Resource;
  warnings: string;
} {
  const { resource, warnings } = read(manifest);
  const { name, labels: given, annotations } = manifest.metadata;
  const owner = annotations?.['example.com/owner'];
  expect(resource?.metadata).toEqual({
    name,
    labels: given,
    annotations: owner === undefined ? undefined : { 'example.com/owner': owner },
  });
  expect(readManifests([{ name: 'native.json', text: JSON.stringify(resource) }]).resources).toEqual([
    resource,
  ]);
  return { resource, warnings: warnings.join('\n') };
}

/** How damaged manifests end. Any error but a DroverError that names the file fails the test. */
export const endingsOfDamage = (manifests: fc.Arbitrary<object>): string[] =>
  endingsOf(damaged(manifests), 80, (text) => {
    try {
      readManifests([{ name: 'given.json', text }], { converters, clusters: 'all' });
      return 'read';
    } catch (error) {
      if (!(error instanceof DroverError)) throw error;
      expect([error.code, error.causes[0] ?? error.message]).toEqual([
        'invalid',
        expect.stringContaining('given.json'),
      ]);
      return 'refused';
    }
  });
