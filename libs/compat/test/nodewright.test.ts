import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { InlineRollout, resolveCount } from '#model';
import { shaped, someOf } from '../../model/test/generators.js';
import { read, refusalOf } from './reading.js';
import { converted, endingsOfDamage, isEmpty, manifestsOf, selector } from './upstream.js';

const tuning = { version: '1.2', image: 'registry.test:5000/tuning' };
const nodeSelectors = { matchLabels: { pool: 'gpu' } };
const resourceOf = (spec: object, kind = 'NodeWright', metadata: object = {}) => ({
  apiVersion: `${kind.toLowerCase()}.nvidia.com/v1alpha1`,
  kind,
  metadata: { name: 'gpu', ...metadata },
  spec: { nodeSelectors, interruptionBudget: { count: 2 }, packages: { tuning }, ...spec },
});
const withPackage = (fields: object) => ({ packages: { tuning: { ...tuning, ...fields } } });
const rolloutOf = (spec: object) => read(resourceOf(spec)).resource?.spec.rollout;

test.each(['Skyhook', 'NodeWright'])('a %s becomes a PackageSet', (kind) => {
  const zeros = { cpuRequest: '0', cpuLimit: '0', memoryRequest: '0', memoryLimit: '0' };
  const spec = { priority: 5, runtimeRequired: true, ...withPackage({ name: 'tuning', resources: zeros }) };
  const { resource, warnings } = read(resourceOf(spec, kind));
  expect(resource).toMatchObject({
    kind: 'PackageSet',
    spec: { nodes: nodeSelectors, priority: 5, runtimeRequired: true },
  });
  expect([resource?.spec.packages, warnings]).toEqual([{ tuning }, []]);
});

test('budgets and drain settings go to the rollout block', () => {
  const budgets = [{ count: 0 }, { percent: 0 }, { percent: 33, count: null }, {}];
  expect(budgets.map((interruptionBudget) => rolloutOf({ interruptionBudget }))).toEqual(
    [1, 1, '33%', '100%'].map((maxNodes) => ({ maxNodes })),
  );
  const selector = { matchLabels: { job: 'training' } };
  const drainConfig = { force: false, deleteEmptyDirData: false, timeout: '10m', gracePeriod: '30s' };
  expect(
    rolloutOf({
      interruptionBudget: null,
      deploymentPolicy: 'slow',
      podNonInterruptLabels: selector,
      drainConfig,
    }),
  ).toEqual({
    policy: 'slow',
    drain: { waitForPods: { selector }, gracePeriod: '30s', emptyDir: 'block', unmanaged: 'block' },
    timeouts: { drain: '10m' },
  });
  expect(rolloutOf({ podNonInterruptLabels: {} })).toEqual({ maxNodes: 2 });
});

test('a paused resource stays paused', () => {
  const { resource, warnings } = read(
    resourceOf({}, 'Skyhook', { annotations: { 'skyhook.nvidia.com/pause': 'true' } }),
  );
  expect(resource?.spec.rollout).toMatchObject({ paused: true });
  expect(warnings).toEqual([expect.stringContaining('pauses its rollout')]);
});

test('a tag in the image is dropped from a Skyhook, and refused in a NodeWright', () => {
  const spec = withPackage({ image: `${tuning.image}:bogus` });
  const { resource, warnings } = read(resourceOf(spec, 'Skyhook'));
  expect([resource?.spec.packages, warnings]).toEqual([
    { tuning },
    [expect.stringContaining('":bogus" has no effect')],
  ]);
  expect(refusalOf(resourceOf(spec))).toContain('must have no tag');
});

test.each([
  [{ nodeSelectors: {} }, 'selects every node'],
  [{ sequencing: 'all' }, 'sequencing has no effect'],
  [{ serial: true }, 'serial has no effect'],
  [{ pause: true }, 'pause has no effect'],
  [
    { deploymentPolicyOptions: { resetBatchStateOnCompletion: false } },
    'deploymentPolicyOptions has no effect',
  ],
  [{ additionalTolerations: [{ operator: 'Exists' }] }, 'additionalTolerations has no effect'],
  [{ drainConfig: { disableEviction: true } }, 'disableEviction has no effect'],
  [{ drainConfig: { ignoreDaemonSets: false } }, 'ignoreDaemonSets has no effect'],
  [{ drainConfig: { timeout: '0s' } }, 'timeout of 0 has no effect'],
  [{ autoTaintNewNodes: true }, 'no effect without runtimeRequired'],
  [withPackage({ agentImageOverride: 'agent:1' }), 'agentImageOverride has no effect'],
  [withPackage({ stageTimeout: '0' }), 'stageTimeout of 0 has no effect'],
])('%j gives a warning', (spec, message) => {
  expect(read(resourceOf(spec)).warnings).toEqual([expect.stringContaining(message)]);
});

test.each([
  [{ interruptionBudget: { count: 1, percent: 1 } }, 'has both percent and count'],
  [{ deploymentPolicy: 'slow' }, 'cannot go with deploymentPolicy'],
  [{ priority: 0 }, 'spec.priority'],
  [{ packages: { tuning2: tuning } }, 'with a letter at each end'],
  [withPackage({ name: 'other' }), 'must be "tuning"'],
  [withPackage({ dependsOn: { missing: '1' } }), 'spec.packages.tuning.dependsOn.missing'],
  [withPackage({ scripts: { apply: 'true' } }), 'unknown field "scripts"'],
])('%j is refused', (spec, message) => {
  expect(refusalOf(resourceOf(spec))).toContain(message);
});

const duration = fc.constantFrom('0', '0s', '90s', '1h0m0s');
const unlessZero = (text?: string | null) => (text && !text.startsWith('0') ? text : undefined);
const repository = fc.constantFrom(
  'tuning',
  'example.com/team/tuning',
  'registry.test:5000/tuning',
  '[::1]:5000/a/b',
);
const packages = shaped(
  { version: fc.constantFrom('1', 'v1.2', '1.2.3-rc.1+b5'), image: repository },
  {
    containerSHA: fc.constant(`sha256:${'a'.repeat(64)}`),
    interrupt: fc.constantFrom({ type: 'reboot' }, { type: 'service', services: ['kubelet'] }),
    configMap: someOf({ 'a.conf': fc.string({ unit: 'grapheme' }) }),
    env: fc.array(shaped({ name: fc.constant('MODE'), value: fc.string() }), { maxLength: 1 }),
    resources: fc.constant({ cpuRequest: '500m', cpuLimit: 1, memoryRequest: '256Mi', memoryLimit: '1Gi' }),
    gracefulShutdown: duration,
    stageTimeout: duration,
    uninstall: shaped({ enabled: fc.constant(true) }, { apply: fc.boolean() }),
    agentImageOverride: fc.constant('agent:1'),
  },
);
const specs = shaped(
  {
    packages: fc.dictionary(fc.constantFrom('tuning', 'gpu-driver', 'constructor'), packages, {
      maxKeys: 2,
      noNullPrototype: true,
    }),
  },
  {
    nodeSelectors: selector,
    podNonInterruptLabels: selector,
    priority: fc.integer({ min: 1, max: 500 }),
    runtimeRequired: fc.boolean(),
    autoTaintNewNodes: fc.boolean(),
    runtimeRequiredCordonAfter: fc.boolean(),
    interruptionBudget: fc.oneof<fc.Arbitrary<{ count?: number; percent?: number }>[]>(
      someOf({ count: fc.nat(9) }),
      someOf({ percent: fc.nat(100) }),
    ),
    drainConfig: someOf({
      force: fc.option(fc.boolean()),
      deleteEmptyDirData: fc.option(fc.boolean()),
      timeout: fc.option(duration),
      gracePeriod: fc.option(duration),
    }),
  },
);
const sets = fc.oneof(
  manifestsOf('skyhook.nvidia.com/v1alpha1', 'Skyhook', specs),
  manifestsOf('nodewright.nvidia.com/v1alpha1', 'NodeWright', specs),
);

test('any resource becomes a PackageSet with its nodes, packages, budget and drain', () => {
  fc.assert(
    fc.property(sets, (set) => {
      const {
        packages: given,
        nodeSelectors: nodes,
        podNonInterruptLabels: pods,
        interruptionBudget,
        drainConfig,
        ...same
      } = set.spec;
      const { resource, warnings } = converted(set);
      expect(resource?.spec).toMatchObject({ ...same, nodes: isEmpty(nodes) ? 'all' : nodes });
      expect(warnings.includes('selects every node')).toBe(isEmpty(nodes));
      const kept = Object.entries(given).map(([name, { agentImageOverride, ...each }]) => {
        expect(warnings.includes(`packages.${name}.agentImageOverride`)).toBe(
          agentImageOverride !== undefined,
        );
        return [name, { ...each, stageTimeout: unlessZero(each.stageTimeout) }] as const;
      });
      expect(resource?.spec.packages).toEqual(Object.fromEntries(kept));

      const { maxNodes = 0, drain = {}, timeouts } = InlineRollout.parse(resource?.spec.rollout);
      const { count, percent = 100 } = interruptionBudget ?? {};
      expect(resolveCount(maxNodes, 1000)).toBe(Math.max(1, count ?? percent * 10));
      expect(timeouts?.drain).toBe(unlessZero(drainConfig?.timeout));
      expect(drain).toEqual({
        waitForPods: isEmpty(pods) ? undefined : { selector: pods },
        gracePeriod: drainConfig?.gracePeriod ?? undefined,
        emptyDir: drainConfig?.deleteEmptyDirData === false ? 'block' : undefined,
        unmanaged: drainConfig?.force === false ? 'block' : undefined,
      });
    }),
    { seed: 1, numRuns: 40 },
  );
});

test("a Skyhook's image loses any tag and digest, and never its registry's port", () => {
  const ending = fc
    .tuple(fc.constantFrom('', ':1.2', ':5000'), fc.constantFrom('', `@sha256:${'a'.repeat(64)}`))
    .map((parts) => parts.join(''));
  fc.assert(
    fc.property(repository, ending, (image, dropped) => {
      const { resource, warnings } = read(resourceOf(withPackage({ image: image + dropped }), 'Skyhook'));
      expect(resource?.spec.packages).toEqual({ tuning: { ...tuning, image } });
      expect(warnings).toEqual(dropped ? [expect.stringContaining(`"${dropped}" has no effect`)] : []);
    }),
    { seed: 1, numRuns: 40 },
  );
});

test('a damaged resource is read, or refused with its place in the file', () => {
  expect(endingsOfDamage(sets)).toEqual(['read', 'refused']);
});
