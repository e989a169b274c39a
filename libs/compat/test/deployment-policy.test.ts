import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { converters } from '#compat';
import { readManifests } from '#kinds';
import { RolloutSettings } from '#model';
import { shaped, someOf } from '../../model/test/generators.js';
import { converted, endingsOfDamage, manifestsOf } from './upstream.js';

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

const from = (min: number, max: number) => fc.integer({ min, max });
const batch = {
  initialBatch: from(1, 9),
  batchThreshold: from(1, 100),
  failureThreshold: fc.option(from(1, 9)),
  safetyLimit: from(1, 100),
};
type Batch = {
  initialBatch?: number;
  failureThreshold?: number | null;
  delta?: number;
  growthFactor?: number;
};
interface Paced {
  budget: { count?: number; percent?: number };
  strategy?: Record<string, Batch>;
}
const budgets = fc.oneof(shaped({ count: from(1, 200) }), shaped({ percent: from(1, 100) }));
const strategies: fc.Arbitrary<Record<string, Batch>> = fc.oneof(
  shaped({ fixed: someOf(batch) }),
  shaped({ linear: someOf({ ...batch, delta: from(1, 5) }) }),
  shaped({ exponential: someOf({ ...batch, growthFactor: from(2, 5) }) }),
);
const policies = manifestsOf(
  'skyhook.nvidia.com/v1alpha1',
  'DeploymentPolicy',
  shaped({
    default: shaped({ budget: budgets, strategy: strategies }),
    compartments: fc
      .uniqueArray(
        shaped({ name: fc.constantFrom('a', 'b', 'c', 'd', 'e'), budget: budgets }, { strategy: strategies }),
        { maxLength: 4, selector: ({ name }) => name },
      )
      .map((all) => all.map((each) => ({ ...each, selector: { matchLabels: { [each.name]: 'yes' } } }))),
  }),
);

function paceOf({ budget, strategy = {} }: Paced) {
  const [ramp] = Object.entries(strategy).map(
    ([type, { initialBatch = 1, delta = 1, growthFactor = 2 }]) => ({
      type,
      initial: initialBatch,
      step: { linear: delta, exponential: growthFactor }[type],
    }),
  );
  return { maxNodes: budget.count ?? `${budget.percent ?? 0}%`, ramp };
}

test('any policy keeps every budget and ramp, and halts at its lowest threshold', () => {
  fc.assert(
    fc.property(policies, (policy) => {
      const { default: rest, compartments } = policy.spec;
      const { groups = [], halt, ...pace } = RolloutSettings.parse(converted(policy).resource?.spec);
      expect(pace).toEqual(paceOf(rest));
      expect(groups).toHaveLength(compartments.length);
      for (const each of compartments)
        expect(groups).toContainEqual({ name: each.name, nodes: each.selector, ...paceOf(each) });
      const thresholds = [rest, ...compartments].flatMap(({ strategy = {} }) =>
        Object.values(strategy).flatMap((each) => each.failureThreshold ?? []),
      );
      expect(halt).toEqual({ degradedPerCluster: thresholds.sort((a, b) => a - b)[0] ?? 1 });
    }),
    { seed: 1, numRuns: 30 },
  );
});

test('no group comes before a safer one, in whatever order the compartments are written', () => {
  const groupsOf = (spec: object) => RolloutSettings.parse(convert(spec).resources[0]?.spec).groups ?? [];
  fc.assert(
    fc.property(policies, ({ spec }) => {
      const groups = groupsOf(spec);
      expect(groupsOf({ ...spec, compartments: spec.compartments.toReversed() })).toEqual(groups);
      const risks = groups.map(({ ramp, maxNodes = 0 }) =>
        [
          ramp ? { fixed: 0, linear: 1, exponential: 2 }[ramp.type] : 3,
          typeof maxNodes,
          String(maxNodes).padStart(4, '0'),
        ].join(),
      );
      expect(risks).toEqual(risks.toSorted());
    }),
    { seed: 1, numRuns: 30 },
  );
});

test('a damaged policy is read, or refused with its place in the file', () => {
  expect(endingsOfDamage(policies)).toEqual(['read', 'refused']);
});
