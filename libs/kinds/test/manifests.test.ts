import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { kindNamed, readManifests, type ReadOptions } from '#kinds';
import { DroverError } from '#model';

const HEAD = 'apiVersion: drover.dev/v1\nkind: Reboot\nmetadata: {name: kernel}\nspec:\n';
const REBOOT = `${HEAD}  clusters: all\n  nodes: all\n`;
const PATCH = REBOOT.replace('Reboot', 'NodePatch');

const read = (text: string, options?: ReadOptions) => readManifests([{ name: 'f.yaml', text }], options);

function causesOf(...texts: string[]): readonly string[] {
  try {
    readManifests(texts.map((text, index) => ({ name: `${'fgh'.charAt(index)}.yaml`, text })));
    return [];
  } catch (error) {
    if (!(error instanceof DroverError)) throw error;
    return error.causes.length > 0 ? error.causes : [error.message];
  }
}

test.each([
  [`${REBOOT}  reasn: x`, 'f.yaml:7: spec.reasn: unknown field "reasn"; did you mean "reason"?'],
  [
    `${REBOOT}  rollout:\n    waves:\n      - name: a\n        clusters: all\n        sook: 1h`,
    'f.yaml:11: spec.rollout.waves[0].sook: unknown field "sook"; did you mean "soak"?',
  ],
  [
    `${HEAD}  clusters: all\n  nodes:\n    matchLabel: {a: b}`,
    'f.yaml:7: spec.nodes.matchLabel: unknown field "matchLabel"; did you mean "matchLabels"?',
  ],
  [`${HEAD}  clusters: all`, 'f.yaml:4: spec.nodes: must be a label selector, or the word "all"'],
  [`${HEAD}  clusters: all\n  nodes: {}`, 'f.yaml:6: spec.nodes: is empty; write "all" to select everything'],
  [
    `${REBOOT}  rollout: {settle: 60}`,
    'f.yaml:7: spec.rollout.settle: must be a duration such as 90s, 1h30m or 7d',
  ],
  [
    `${REBOOT}  rollout: {maxNodes: 0}`,
    'f.yaml:7: spec.rollout.maxNodes: must be a whole number from 1, or a percentage from 1% to 100%',
  ],
  [
    `${REBOOT}  rollout:\n    waves:\n      - {name: a, clusters: all}\n      - {name: a, clusters: all}`,
    'f.yaml:10: spec.rollout.waves[1]: "a" is listed twice',
  ],
  [`${REBOOT}  onlyIfExists: relative`, 'f.yaml:7: spec.onlyIfExists: must be an absolute path on the host'],
  [REBOOT.replace('Reboot', 'Rebot'), 'f.yaml:2: kind: unknown kind "Rebot"; did you mean "Reboot"?'],
  [
    REBOOT.replace('/v1', '/v2'),
    'f.yaml:1: apiVersion: Drover does not read Reboot of "drover.dev/v2"; its own kinds are of drover.dev/v1',
  ],
  [REBOOT.replace('{name: kernel}', '{}'), 'f.yaml:3: metadata.name: is required'],
  [PATCH, 'f.yaml:4: spec: sets no label, annotation or taint'],
  [
    `${PATCH}  labels: {gpu: true}`,
    'f.yaml:7: spec.labels.gpu: must be text; put quotes around numbers, true and false',
  ],
  ['just words', 'f.yaml:1: must be a manifest, with apiVersion, kind, metadata and spec'],
  ['# nothing', 'There is no manifest in f.yaml.'],
])('a fault is named with its file and line (%#)', (text, cause) => {
  expect(causesOf(text)).toEqual([cause]);
});

test("a patch may not set Drover's own keys", () => {
  expect(causesOf(`${PATCH}  annotations: {drover.dev/state: x}`)).toEqual([
    expect.stringMatching(/^f\.yaml:7: .* is reserved/),
  ]);
});

test('every fault of every file is named, and so is a resource that is defined twice', () => {
  expect(causesOf(`${REBOOT}---\n${PATCH}  lables: {}\n  tants: []`, REBOOT)).toEqual([
    expect.stringMatching(/^f\.yaml:14: .*"labels"/),
    expect.stringMatching(/^f\.yaml:15: .*"taints"/),
    'g.yaml:3: metadata.name: Reboot/kernel is also defined at f.yaml:1',
  ]);
});

test('a field with one letter missing is traced to its line and its name', () => {
  const field = fc.constantFrom('waves', 'maxNodes', 'timeouts', 'settle');
  fc.assert(
    fc.property(field, fc.nat(4), fc.nat(5), (name, index, comments) => {
      const typed = name.slice(0, index) + name.slice(index + 1);
      expect(causesOf(`${'# note\n'.repeat(comments)}${REBOOT}  rollout:\n    ${typed}: 1`)).toEqual([
        `f.yaml:${8 + comments}: spec.rollout.${typed}: unknown field "${typed}"; did you mean "${name}"?`,
      ]);
    }),
    { seed: 1, numRuns: 50 },
  );
});

test('what was read can be read again, alone, as an array or as a List, with the status that `get` adds', () => {
  const { resources } = read(`${REBOOT}---\n${PATCH}  labels: {a: null}`);
  const items = resources.map((resource) => ({ ...resource, status: { commit: 1 } }));
  for (const form of [items, { kind: 'List', items }])
    expect(read(JSON.stringify(form)).resources).toEqual(resources);
  expect(read(JSON.stringify(items[0])).resources).toEqual([resources[0]]);
});

test('--clusters serves only manifests that have no such field', () => {
  const clusters = { matchLabels: { env: 'lab' } };
  const specs = [REBOOT, `${HEAD}  nodes: all`].map(
    (text) => read(text, { clusters }).resources[0]?.spec.clusters,
  );
  expect(specs).toEqual(['all', clusters]);
});

test('a NoExecute taint draws a warning', () => {
  expect(read(`${PATCH}  taints: [{key: a, effect: NoExecute}]`).warnings).toEqual([
    expect.stringMatching(/^NodePatch\/kernel: the NoExecute taint a/),
  ]);
});

test('a kind may be named in any case, and in the plural', () => {
  expect(['reboots', 'NODEPATCHES', 'rolloutpolicies', 'cluster'].map(kindNamed)).toEqual([
    'Reboot',
    'NodePatch',
    'RolloutPolicy',
    'Cluster',
  ]);
  expect(() => kindNamed('Rebot')).toThrow('did you mean "Reboot"?');
});
