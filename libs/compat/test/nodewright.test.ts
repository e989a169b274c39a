import { expect, test } from '@jest/globals';
import { read, refusalOf } from './reading.js';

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

test('a paused resource waits for approval', () => {
  const { resource, warnings } = read(
    resourceOf({}, 'Skyhook', { annotations: { 'skyhook.nvidia.com/pause': 'true' } }),
  );
  expect(resource?.spec.rollout).toMatchObject({ waves: [{ clusters: 'all', approval: true }] });
  expect(warnings).toEqual([expect.stringContaining('drover approve')]);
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
