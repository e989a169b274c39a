import { expect, test } from '@jest/globals';
import { converters } from '#compat';
import { readManifests } from '#kinds';

const DEFAULT = { budget: { percent: 100 }, strategy: { fixed: {} } };

function convert(spec: object, group = 'skyhook') {
  const manifest = {
    apiVersion: `${group}.nvidia.com/v1alpha1`,
    kind: 'DeploymentPolicy',
    metadata: { name: 'pace' },
    spec,
  };
  return readManifests([{ name: 'policy.json', text: JSON.stringify(manifest) }], { converters });
}

const compartment = (name: string, budget: object, strategy?: object) => ({
  name,
  selector: { matchLabels: { [name]: 'yes' } },
  budget,
  strategy,
});

test.each(['skyhook', 'nodewright'])(
  'the default of a %s policy becomes the budget and ramp, and needs no --clusters',
  (group) => {
    expect(convert({ default: DEFAULT }, group)).toMatchObject({
      resources: [{ kind: 'RolloutPolicy', spec: { maxNodes: '100%', ramp: { type: 'fixed', initial: 1 } } }],
      warnings: [],
    });
  },
);

test('compartments become groups, ordered so that a node in several goes to the safest', () => {
  const compartments = [
    compartment('plain', { count: 1 }),
    compartment('fast', { percent: 50 }, { exponential: { initialBatch: 2 } }),
    compartment('wide', { count: 9 }, { linear: { delta: 3 } }),
    compartment('narrow', { count: 2 }, { linear: {} }),
  ];
  expect(convert({ default: DEFAULT, compartments }).resources[0]?.spec.groups).toEqual([
    {
      name: 'narrow',
      nodes: { matchLabels: { narrow: 'yes' } },
      maxNodes: 2,
      ramp: { type: 'linear', initial: 1, step: 1 },
    },
    {
      name: 'wide',
      nodes: { matchLabels: { wide: 'yes' } },
      maxNodes: 9,
      ramp: { type: 'linear', initial: 1, step: 3 },
    },
    {
      name: 'fast',
      nodes: { matchLabels: { fast: 'yes' } },
      maxNodes: '50%',
      ramp: { type: 'exponential', initial: 2, step: 2 },
    },
    { name: 'plain', nodes: { matchLabels: { plain: 'yes' } }, maxNodes: 1 },
  ]);
});

test('the lowest failureThreshold becomes the halt, and every field that works otherwise here is named', () => {
  const strategy = { fixed: { initialBatch: 5, failureThreshold: 2, batchThreshold: 90, safetyLimit: 40 } };
  const { resources, warnings } = convert({
    default: { ...DEFAULT, strategy: { fixed: { failureThreshold: 3 } } },
    compartments: [compartment('gpu', { count: 2 }, strategy)],
    resetBatchStateOnCompletion: false,
  });
  expect(resources[0]?.spec.halt).toEqual({ degradedPerCluster: 2 });
  for (const field of [
    'past their budget',
    'failureThreshold',
    'batchThreshold',
    'safetyLimit',
    'resetBatchStateOnCompletion',
  ])
    expect(warnings.join()).toContain(field);
});

test.each([
  [[compartment('a', { count: 1 }), { ...compartment('b', { count: 1 }), name: 'a' }], 'is listed twice'],
  [[compartment('a', { count: 1 }), { ...compartment('a', { count: 1 }), name: 'b' }], 'is listed twice'],
  [[{ ...compartment('a', { count: 1 }), name: '__default__' }], 'is reserved'],
  [[compartment('a', { count: 1, percent: 5 })], 'exactly one of percent and count'],
  [[compartment('a', { count: 1 }, { fixed: {}, linear: {} })], 'exactly one of fixed'],
])('%j is refused', (compartments, words) => {
  expect(() => convert({ default: DEFAULT, compartments })).toThrow(
    expect.objectContaining({ causes: [expect.stringContaining(words)] }),
  );
});
