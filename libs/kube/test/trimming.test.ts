import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import type { Node } from '#model';
import { endingsOf, shaped, someOf } from '../../model/test/generators.js';
import { trimNode, trimTaskPod, trimWorkload, type WireNode, type WirePod } from '../src/objects.js';

const word = fc.string({ maxLength: 4 });
const few = <Item>(item: fc.Arbitrary<Item>) => fc.array(item, { maxLength: 3 });
const map = fc.dictionary(fc.constantFrom('a', 'example.com/b', 'constructor'), word, {
  maxKeys: 2,
  noNullPrototype: true,
});
const time = fc.integer({ min: 1, max: 4e9 }).map((seconds) => seconds * 1000);
const stamp = (at?: number) => (at === undefined ? null : new Date(at).toISOString().replace('.000', ''));

/** As an API server sends it: what is empty or false is left out, and a time that is not set is null. */
function onTheWire(value: object): unknown {
  const isEmpty = (each: unknown) =>
    each === false || (typeof each === 'object' && each !== null && Object.keys(each).length === 0);
  return JSON.parse(JSON.stringify(value, (_key, each: unknown) => (isEmpty(each) ? undefined : each)));
}

test('a node keeps all that Drover reads, and nothing else', () => {
  const nodes: fc.Arbitrary<Node> = shaped({
    name: word,
    uid: word,
    resourceVersion: word,
    createdAt: time,
    labels: map,
    annotations: map,
    taints: few(
      shaped({ key: word, effect: word }, { value: word, timeAdded: fc.constant('2030-01-01T00:00:00Z') }),
    ),
    unschedulable: fc.boolean(),
    conditions: few(shaped({ type: word, status: word }, { since: time, heartbeat: time })),
    bootId: word,
    info: shaped({}, { kernelVersion: fc.constant('6.8.0'), osImage: fc.constant('Ubuntu 24.04') }),
    volumes: few(word),
  });
  fc.assert(
    fc.property(nodes, (node) => {
      const { createdAt, taints, unschedulable, conditions, bootId, info, volumes, ...metadata } = node;
      const wire = onTheWire({
        metadata: {
          ...metadata,
          creationTimestamp: stamp(createdAt),
          managedFields: [{ manager: 'kubelet' }],
        },
        spec: { taints, unschedulable, podCIDR: '10.0.0.0/24' },
        status: {
          conditions: conditions.map(({ since, heartbeat, ...rest }) => ({
            ...rest,
            reason: 'Because',
            lastTransitionTime: stamp(since),
            lastHeartbeatTime: stamp(heartbeat),
          })),
          nodeInfo: { bootID: bootId, machineID: 'm', kubeletVersion: '', ...info },
          volumesAttached: volumes.map((name) => ({ name, devicePath: '/dev/sdb' })),
          images: [{ names: ['os'] }],
        },
      });
      expect(trimNode(wire as WireNode)).toEqual(node);
    }),
    { seed: 1, numRuns: 150 },
  );
});

test('a task pod ends with its first failed init container, its runner or its eviction, and not before', () => {
  const pods = shaped({
    passed: fc.nat(2),
    unstarted: fc.nat(2),
    now: fc.constantFrom('waiting', 'running', 'terminated'),
    exitCode: fc.constantFrom(0, 1, 137),
    evicted: fc.boolean(),
    message: word,
  });
  const endings = endingsOf(pods, 200, ({ passed, unstarted, now, exitCode, evicted, message }) => {
    const states = [
      ...Array<object>(passed).fill({ terminated: { exitCode: 0, reason: 'Completed', message: 'copied' } }),
      { [now]: { reason: 'Current', message, exitCode } },
      ...Array<object>(unstarted).fill({ waiting: { reason: 'PodInitializing' } }),
    ].map((state) => ({ state }));
    const status = {
      ...(evicted ? { phase: 'Failed', reason: 'Evicted', message: 'No room.' } : { phase: 'Pending' }),
      initContainerStatuses: states.slice(0, -1),
      containerStatuses: states.slice(-1),
    };
    const { ended, waiting } = trimTaskPod(onTheWire({ status }) as WirePod);
    if (now === 'waiting') expect(waiting).toEqual({ reason: 'Current', message });
    else if (unstarted === 0) expect(waiting).toBeUndefined();
    if (now === 'terminated' && (exitCode !== 0 || unstarted === 0))
      expect(ended).toEqual({ exitCode, reason: 'Current', message });
    else {
      const neverStarted = (passed === 0 && now === 'waiting') || undefined;
      expect(ended).toEqual(evicted ? { reason: 'Evicted', message: 'No room.', neverStarted } : undefined);
    }
    return ended?.reason ?? 'under way';
  });
  expect(endings).toEqual(['Current', 'Evicted', 'under way']);
});

const LOST = { terminated: { exitCode: 137, reason: 'ContainerStatusUnknown' } };

test.each([
  ['rejected with no container status', 'OutOfpods', [], true],
  ['rejected with a container that was never found', 'NodeShutdown', [{ state: LOST }], true],
  [
    'that the runtime could not start',
    undefined,
    [{ state: { terminated: { exitCode: 128, reason: 'StartError' } } }],
    true,
  ],
  ['evicted with a container that used to run', 'Evicted', [{ state: LOST, lastState: LOST }], undefined],
  [
    'ended by a shutdown',
    'Terminated',
    [{ state: { terminated: { exitCode: 143, reason: 'Error' } } }],
    undefined,
  ],
])('whether a pod %s has started', (_what, reason, containerStatuses, neverStarted) => {
  const { ended } = trimTaskPod(
    onTheWire({ status: { phase: 'Failed', reason, containerStatuses } }) as WirePod,
  );
  expect([ended !== undefined, ended?.neverStarted]).toEqual([true, neverStarted]);
});

test('a workload keeps what decides how it is drained', () => {
  const VOLUMES = {
    emptyDir: {},
    persistentVolumeClaim: { claimName: 'data' },
    ephemeral: {},
    configMap: {},
  };
  const CLAIMS: Record<string, string> = { persistentVolumeClaim: 'data', ephemeral: 'db-ephemeral' };
  const pods = shaped({
    volumes: few(fc.constantFrom(...Object.entries(VOLUMES))),
    owners: fc.shuffledSubarray(['ReplicaSet', 'ConfigMap', 'Workflow']),
    phase: fc.constantFrom('Pending', 'Running', 'Unknown', 'Succeeded', 'Failed'),
    metadata: someOf({
      labels: map,
      deletionTimestamp: fc.constant('2030-01-01T00:00:00Z'),
      finalizers: few(word),
      annotations: someOf({ 'kubernetes.io/config.mirror': word }),
    }),
  });
  fc.assert(
    fc.property(pods, ({ volumes, owners, phase, metadata }) => {
      const ownerReferences = owners.map((kind) => ({
        apiVersion: 'v1',
        name: 'a',
        kind,
        uid: kind,
        controller: kind === 'ReplicaSet',
      }));
      const workload = trimWorkload({
        metadata: { ...metadata, name: 'db', ownerReferences },
        spec: { containers: [], volumes: volumes.map(([type, source]) => ({ name: type, [type]: source })) },
        status: { phase },
      });
      const types = volumes.map(([type]) => type);
      expect(workload.controller?.kind).toBe(owners.includes('ReplicaSet') ? 'ReplicaSet' : owners[0]);
      expect(workload.labels).toEqual(metadata.labels ?? {});
      expect(workload).toMatchObject({
        emptyDir: types.includes('emptyDir'),
        claims: types.flatMap((type) => CLAIMS[type] ?? []),
        mirror: Object.keys(metadata.annotations ?? {}).length > 0,
        finished: ['Succeeded', 'Failed'].includes(phase),
        deleting: 'deletionTimestamp' in metadata,
        finalizers: metadata.finalizers ?? [],
      });
    }),
    { seed: 1, numRuns: 150 },
  );
});

test.each([
  ['the runner cannot start after it', { exitCode: 0 }, { exitCode: 128, reason: 'StartError' }, 0],
  ['it fails', { exitCode: 9 }, undefined, 9],
  ['it cannot start', { exitCode: 128, reason: 'StartError' }, undefined, undefined],
])("a pod says whether the user's container has run, when %s", (_when, user, runner, expected) => {
  const status = {
    initContainerStatuses: [{ name: 'task', state: { terminated: user } }],
    containerStatuses: [{ name: 'runner', state: { terminated: runner } }],
  };
  expect(trimTaskPod({ status } as WirePod).ended?.userExitCode).toBe(expected);
});
