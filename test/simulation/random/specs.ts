import fc from 'fast-check';
import { withBootc } from '../../../libs/sandbox/src/nodes/bootc.js';
import { PACKAGE_LOG } from '../../../libs/sandbox/src/nodes/packages.js';
import { SCRIPT_LOG } from '../../../libs/sandbox/src/nodes/scripts.js';
import type { Host } from '../world/host.js';
import { readState } from '../../../libs/core/src/index.js';

/** Few names and values, so that resources often meet on one node and one key. */
export const LABELS = ['pool', 'tier'] as const;
export const labelValue = fc.constantFrom('x', 'y');
export const taint = fc.record({
  key: fc.constantFrom('dedicated', 'gpu'),
  value: labelValue,
  effect: fc.constant('NoSchedule'),
});
/** The taints that nodes may join with, and the conditions that readiness rules follow. */
export const GATE = { key: 'example.com/not-ready', effect: 'NoSchedule' };
export const RUNTIME_GATE = { key: 'nodewright.nvidia.com', value: 'runtime-required', effect: 'NoSchedule' };
export const condition = fc.constantFrom('NetworkReady', 'StorageReady');
export const REBOOT_REQUIRED = '/var/run/reboot-required';
/** A file that every host gets when the faults stop. One script fails until then. */
export const HEALED = '/etc/healed';

const sometimes = <Value>(arbitrary: fc.Arbitrary<Value>) =>
  fc.option(arbitrary, { nil: undefined, freq: 2 });
export const rarely = <Value>(arbitrary: fc.Arbitrary<Value>) =>
  fc.oneof({ weight: 3, arbitrary: fc.constant(undefined) }, arbitrary);

const ring = fc.constantFrom('canary', 'prod').map((value) => ({ matchLabels: { ring: value } }));
const nodeSelector = fc
  .record({
    key: fc.constantFrom(...LABELS),
    operator: fc.constantFrom('In', 'NotIn'),
    values: fc.tuple(labelValue),
  })
  .map((requirement) => ({ matchExpressions: [requirement] }));

export const kernel = fc.constantFrom('6.8.0-45', '6.8.0-51');
const byField = fc.oneof(
  kernel.map((version) => ({ key: 'kernelVersion', operator: 'In', values: [version] })),
  fc.constant({ key: 'name', operator: 'NotIn', values: ['n2'] }),
);
const anyNodeSelector = fc.oneof(
  { weight: 2, arbitrary: nodeSelector },
  fc.record({ matchFields: fc.tuple(byField) }),
);

const wave = fc.record({
  clusters: ring,
  soak: sometimes(fc.constantFrom('30s', '5m')),
  approval: rarely(fc.constant(true)),
  maxClusters: rarely(fc.constant(2)),
});

const ramp = rarely(fc.record({ type: fc.constantFrom('fixed', 'linear', 'exponential') }));
const hook = sometimes(fc.constant({ target: 'hook' }));

/** All open at the same minutes, so that a rollout which needs two of them can end. */
export const windows = fc.tuple(
  fc.record({ schedule: fc.constant('*/10 * * * *'), duration: fc.constantFrom('2m', '6m') }),
);

const waveGate = fc.record({
  name: fc.constant('health'),
  webhook: fc.constant({ target: 'gate' }),
  when: fc.constantFrom('before', 'soak', 'both'),
  interval: sometimes(fc.constant('2m')),
});

const controls = fc.record({
  ramp,
  groups: rarely(
    fc.tuple(
      fc.record({ name: fc.constant('some'), nodes: nodeSelector, maxNodes: fc.constantFrom(1, 2), ramp }),
    ),
  ),
  spreadBy: rarely(fc.constantFrom(...LABELS)),
  drain: fc.record({
    waitForPods: sometimes(
      fc.record({ selector: fc.constant('all'), timeout: fc.constant('1m'), cordon: fc.boolean() }),
    ),
    onTimeout: fc.constantFrom('degrade', 'excuse', 'force'),
    excludeFromLoadBalancers: rarely(fc.constant('10s')),
  }),
  onHalt: rarely(fc.constant('rollback')),
});

const basics = fc.record({
  waves: fc
    .array(wave, { maxLength: 2 })
    .map((waves) => waves.map((each, index) => ({ name: `wave-${index}`, ...each }))),
  maxNodes: sometimes(fc.constantFrom(1, 2, '50%')),
  halt: sometimes(
    fc.record({
      degradedPerCluster: fc.constantFrom(1, 2),
      haltedClusters: fc.constantFrom(1, 2),
      degradedInFleet: rarely(fc.constant(2)),
    }),
  ),
  timeouts: fc.constant({ drain: '40s', start: '1m', task: '2m', reboot: '2m', hook: '30s', replace: '3m' }),
  settle: sometimes(fc.constantFrom('0s', '20s')),
  windows: rarely(windows),
  gates: rarely(fc.tuple(waveGate)),
  hooks: rarely(fc.record({ beforeDrain: hook, afterReturn: hook })),
});

const rollout = fc.tuple(basics, rarely(controls)).map(([given, more]) => ({ ...given, ...more }));

const shared = {
  clusters: rarely(ring).map((selector) => selector ?? 'all'),
  nodes: sometimes(anyNodeSelector).map((selector) => selector ?? 'all'),
  priority: rarely(fc.constantFrom(100, 300)),
  rollout,
};

const schedule = rarely(fc.constantFrom('* * * * *', '*/3 * * * *'));

const digest = (digit: string) => `sha256:${digit.repeat(64)}`;
const image = (digit: string) => ({ ref: `registry.example.com/os@${digest(digit)}` });

const flag = rarely(fc.constant(true));
const hostPackage = fc.record({
  image: fc.constant('registry.example.com/agent'),
  version: fc.constantFrom('1.0.0', '1.0.0', '2.0.0'),
  interrupt: sometimes(fc.constantFrom({ type: 'reboot' }, { type: 'service', services: ['containerd'] })),
  configMap: sometimes(fc.record({ mode: labelValue })),
  uninstall: sometimes(fc.record({ enabled: fc.constant(true), apply: flag })),
});

const taskCheck = fc.constantFrom('test -e /etc/a', 'test -e /etc/a', 'true');
const taskWork = fc
  .tuple(
    fc.oneof(
      fc.record({
        script: fc.constantFrom('touch /etc/a', 'touch /etc/a', 'rm /etc/a', `test -e ${HEALED}`),
      }),
      fc.constant({ container: { image: 'registry.example.com/task' } }),
    ),
    fc.record({
      check: sometimes(taskCheck),
      disruption: fc.constantFrom('none', 'cordon', 'drain'),
      reboot: sometimes(fc.constantFrom('always', { ifExists: REBOOT_REQUIRED })),
    }),
  )
  .map(([content, rest]) => ({ ...content, ...rest }));

/** The condition that repairs are for. Every host is cured of it when the faults stop. */
export const SICK = 'KernelDeadlock';
const oneNode = fc
  .constantFrom('n1', 'n2')
  .map((name) => ({ matchFields: [{ key: 'name', operator: 'In', values: [name] }] }));
const replace = fc.record({
  via: fc.constantFrom('deleteNode', { webhook: { target: 'cloud' } }),
  poolLabel: rarely(fc.constant('pool')),
});
const repairSteps = fc
  .tuple(
    fc.array(fc.constantFrom({ script: 'echo mend' }, { reboot: true }, { webhook: { target: 'bmc' } }), {
      minLength: 1,
      maxLength: 2,
    }),
    rarely(replace),
  )
  .map(([steps, last]) => [
    ...steps.map((step) => ({ ...step, timeout: '1m' })),
    ...(last ? [{ replace: last }] : []),
  ]);

/** A last commit of these kinds lets go of every node, or it would keep the other kinds' last commits from them. */
const NO_NODES = { nodes: { matchLabels: { selected: 'never' } } };
const isReleasedBy = (kind: string) => (host: Host, name: string) =>
  !readState(host.node)?.cordon?.by.includes(`${kind}/${name}`);

/** How the seeded simulation exercises one kind. */
export interface KindUnderTest {
  names: string[];
  spec: fc.Arbitrary<object>;
  /** The kind's own fields for a last commit, which goes to every node once faults have stopped. */
  last(name: string): object;
  /**
   * Whether a host has what that commit asks. `before` is how many changes it had had when the faults stopped, and
   * `askedAt` is when the commit's fields were first applied.
   */
  has(host: Host, name: string, since: { before: number; askedAt: number }): boolean;
}

export const kindsUnderTest: Record<string, KindUnderTest> = {
  Reboot: {
    names: ['kernel', 'firmware'],
    spec: fc.record({
      ...shared,
      schedule,
      reason: fc.constantFrom('a', 'b', 'c'),
      onlyIfExists: rarely(fc.constant(REBOOT_REQUIRED)),
    }),
    last: () => ({ reason: 'last' }),
    // A machine that joined after the reboot was asked for needs none.
    has: (host, _name, { before, askedAt }) =>
      host.node.createdAt > askedAt || host.changes.slice(before).includes('reboot'),
  },
  NodeTask: {
    names: ['patch', 'tune'],
    spec: fc
      .tuple(
        fc.record({
          ...shared,
          schedule,
          version: rarely(fc.constant('2')),
          expect: rarely(fc.tuple(byField)),
          newNodes: rarely(fc.constant(false)),
        }),
        fc.oneof({ weight: 5, arbitrary: taskWork }, fc.record({ check: taskCheck })),
      )
      .map(([common, work]) => ({ ...common, ...work })),
    last: (name) => ({ script: `echo last ${name}` }),
    has: (host, name) => host.files.get(SCRIPT_LOG)?.includes(`echo last ${name}`) ?? false,
  },
  NodePatch: {
    names: ['one', 'two'],
    spec: fc.record({
      ...shared,
      labels: fc.dictionary(fc.constantFrom(...LABELS), fc.option(labelValue), {
        minKeys: 1,
        maxKeys: 2,
        noNullPrototype: true,
      }),
      taints: sometimes(fc.tuple(taint)),
    }),
    last: (name) => ({ labels: { [name]: 'last' } }),
    has: (host, name) => host.node.labels[name] === 'last',
  },
  ImagePool: {
    names: ['os', 'rival'],
    spec: fc.record({
      ...shared,
      image: fc.constantFrom('a', 'b', 'c').map(image),
      rebootPolicy: rarely(fc.constant('AllowSoftReboot')),
      maxStaging: sometimes(fc.constant(3)),
    }),
    last: () => ({ image: image('f') }),
    has: (host) => withBootc(host, ({ booted }) => booted.digest === digest('f')),
  },
  PackageSet: {
    names: ['base', 'extra'],
    spec: fc
      .record({
        ...shared,
        packages: fc.record({ agent: hostPackage }),
        reapplyOnReboot: flag,
        gates: fc.nat(5),
      })
      .map(({ gates, ...spec }) => ({
        ...spec,
        runtimeRequired: gates > 2,
        autoTaintNewNodes: gates === 4,
        runtimeRequiredCordonAfter: gates === 5,
      })),
    last: (name) => ({
      packages: { agent: { image: 'registry.example.com/agent', version: `9.0.0-${name}` } },
    }),
    has: (host, name) => host.files.get(PACKAGE_LOG)?.includes(`agent 9.0.0-${name}`) ?? false,
  },
  NodeMaintenance: {
    names: ['rack', 'disk'],
    spec: fc.oneof(
      fc.record({ ...shared, reason: fc.constantFrom('a', 'b') }),
      fc.record({ ...shared, nodes: oneNode, reason: fc.constant('a'), countsAsUnavailable: fc.boolean() }),
    ),
    last: () => ({ ...NO_NODES, reason: 'last' }),
    has: isReleasedBy('NodeMaintenance'),
  },
  Remediation: {
    names: ['kernel', 'down'],
    spec: fc.record({
      ...shared,
      conditions: fc.subarray(
        [
          { type: SICK, status: 'True', for: '10s' },
          { type: 'Ready', status: 'Unknown', for: '40s' },
        ],
        { minLength: 1 },
      ),
      steps: repairSteps,
      cooldown: sometimes(fc.constant('2m')),
      maxUnhealthy: fc.constantFrom(1, '100%'),
      maxUnhealthyInFleet: rarely(fc.constant(2)),
      resumeAfter: fc.constant('1m'),
      dryRun: fc.nat(7).map((draw) => draw === 7),
    }),
    last: () => ({ conditions: [{ type: SICK, status: 'True' }], steps: [{ reboot: true }] }),
    has: isReleasedBy('Remediation'),
  },
  NodeReplacement: {
    names: ['recycle'],
    spec: fc
      .tuple(fc.record({ ...shared, reason: fc.constantFrom('a', 'b') }), replace)
      .map(([common, how]) => ({ ...common, ...how })),
    last: () => ({ via: 'deleteNode', poolLabel: 'on-no-node' }),
    has: (host, name) => readState(host.node)?.active?.key !== `NodeReplacement/${name}`,
  },
  ReadinessRule: {
    names: ['network', 'storage'],
    spec: fc.record({
      ...shared,
      conditions: fc.tuple(
        fc.record({
          type: condition,
          requiredStatus: fc.constant('True'),
          maxAge: rarely(fc.constant('1m')),
        }),
      ),
      taint: fc.oneof(fc.constant(GATE), taint),
      enforcementMode: fc.constantFrom('continuous', 'bootstrap-only'),
      dryRun: rarely(fc.constant(true)),
      for: rarely(fc.constant('20s')),
      maxTainted: rarely(fc.constant(1)),
    }),
    last: (name) => ({
      conditions: [{ type: 'NeverReported', requiredStatus: 'True' }],
      taint: { key: name, effect: 'NoSchedule' },
      enforcementMode: 'continuous',
    }),
    has: (host, name) => host.node.taints.some(({ key }) => key === name),
  },
};
