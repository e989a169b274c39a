import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { readState } from '#core';
import { HANDOVER_ANNOTATION, type Node } from '#model';
import type { Host } from '../world/host.js';
import {
  drainLog,
  failAt,
  KEY,
  oneHost,
  packageSet,
  REBOOT,
  restart,
  rollOut,
  tasks,
} from './package-stage.js';
import { cordoned, fleetOf, manifest, peak, phaseOf, where } from './stage.js';

const gate = { key: 'nodewright.nvidia.com', value: 'runtime-required', effect: 'NoSchedule' };
const gated = ({ node }: { node: Node }) => node.taints.length > 0;
const APPLIED = ['a 1.0.0 apply', 'a 1.0.0 config'];

describe('reapplyOnReboot', () => {
  const reapply = { reapplyOnReboot: true };

  test("runs once after an outside reboot, never reboots, and ignores the set's own reboot", () => {
    const { world, host } = oneHost();
    const stages = [...APPLIED, 'a 1.0.0 post-interrupt'];
    expect(rollOut(world, packageSet({ a: REBOOT }, reapply))).toEqual(stages);
    host.reboot();
    expect(peak(world, cordoned)).toBe(0);
    expect([drainLog(host), host.reboots, tasks(world).slice(4)]).toEqual([stages, 1, ['package']]);
  });

  test('is off by default, and does not count reboots from before it was set', () => {
    const { world, host } = oneHost();
    rollOut(world, packageSet({ a: {} }));
    host.reboot();
    world.settle();
    expect(rollOut(world, packageSet({ a: {} }, reapply))).toEqual([]);
  });

  test.each([{}, { interrupt: restart('cron') }])('comes before the uncordon after a Reboot (%j)', (a) => {
    const { world, host } = oneHost();
    const stages = rollOut(world, packageSet({ a }, reapply));
    world.apply(manifest('Reboot/kernel'));
    world.runUntil(() => host.reboots > 0);
    world.runUntil(() => !cordoned(host));
    expect([drainLog(host), world.standing('eu/n1', 'Reboot/kernel')?.phase]).toEqual([stages, 'Done']);
  });

  test('a deleted set is uninstalled once from a host that has rebooted meanwhile', () => {
    const { world, host } = oneHost();
    rollOut(world, packageSet({ a: { uninstall: { enabled: true } } }, reapply));
    world.apply(manifest('Reboot/kernel'));
    world.delete(KEY);
    world.run('10m');
    expect([drainLog(host), world.status(KEY).phase]).toEqual([['a 1.0.0 uninstall'], 'Complete']);
  });

  test('two sets that each reboot come to rest', () => {
    const { world, host } = oneHost();
    rollOut(
      world,
      packageSet({ a: REBOOT }, reapply) + packageSet({ b: REBOOT }, reapply, 'PackageSet/more'),
    );
    expect([host.reboots, cordoned(host), world.status('PackageSet/more').phase]).toEqual([
      2,
      false,
      'Complete',
    ]);
  });

  test('a reboot between a task and the record of its end is not lost', () => {
    const { world, host } = oneHost();
    world.apply(packageSet({ a: {} }, reapply));
    world.run('2s');
    world.setReachable('eu', false);
    world.run('10s');
    host.reboot();
    world.run('1m');
    expect(drainLog(host)).toEqual(APPLIED);
    world.setReachable('eu', true);
    world.settle();
    expect(drainLog(host)).toEqual(APPLIED);
  });

  test('stores the boot ID only with the reset and the gate, however writes are refused or lost', () => {
    const property = fc.property(fc.array(fc.nat(300), { minLength: 1, maxLength: 10 }), (times) => {
      const { world, host } = oneHost();
      rollOut(world, packageSet({ a: {} }, { ...reapply, runtimeRequired: true, autoTaintNewNodes: true }));
      let turn = 0;
      const draw = () => times[turn++ % times.length] ?? 0;
      Object.assign(world.weather, {
        latency: () => draw() + 1,
        losesReply: () => turn < 30 && draw() % 2 === 0,
      });
      host.bootTime = 1;
      host.reboot();
      // Each of these fails the tests of a write that is on its way.
      for (const time of [0, ...times]) {
        world.run(time + 1);
        host.cordon(!cordoned(host));
      }
      world.settle();
      const knowsBoot = (node: Node) => JSON.stringify(readState(node)?.records).includes(host.bootId);
      const first = world.api('eu').history.find((event) => event.type === 'node' && knowsBoot(event.node));
      expect(first?.type === 'node' && gated(first)).toBe(true);
      expect([drainLog(host), gated(host)]).toEqual([APPLIED, false]);
    });
    fc.assert(property, { seed: 4, numRuns: 25 });
  });
});

describe('runtimeRequired', () => {
  const required = { runtimeRequired: true };

  test.each(['nodewright.nvidia.com', 'skyhook.nvidia.com'])(
    'lifts the %s gate when every set is done on that node',
    (key) => {
      const { world } = oneHost();
      rollOut(world, packageSet({ a: {} }, required) + packageSet({ b: {} }, required, 'PackageSet/more'));
      const [good, bad] = [
        world.join('eu/good', { taints: [{ ...gate, key }] }),
        world.join('eu/bad', { taints: [gate] }),
      ];
      const repair = failAt(bad, 'apply');
      world.runUntil(() => !gated(good));
      expect([drainLog(good).length, gated(bad), world.status(KEY).phase]).toEqual([
        4,
        true,
        expect.not.stringMatching('Halted'),
      ]);
      repair();
      world.settle();
      expect(gated(bad)).toBe(false);
    },
  );

  test('a gate that no such set selects stays', () => {
    const { world, host } = oneHost();
    host.taint(gate);
    rollOut(
      world,
      packageSet({ a: {} }) +
        packageSet({ b: {} }, { ...required, nodes: where({ gpu: 'yes' }) }, 'PackageSet/gpu'),
    );
    expect([world.status(KEY).nodes.done, gated(host)]).toEqual([1, true]);
  });

  test('gated nodes that were never Ready take work, outside the budgets', () => {
    const { world } = oneHost();
    rollOut(world, packageSet({ a: { interrupt: restart('containerd') } }, required));
    const joined = ['x', 'y', 'z'].map((name) => world.join(`eu/${name}`, { ready: false, taints: [gate] }));
    expect(peak(world, cordoned)).toBe(3);
    expect(joined.map((host) => [drainLog(host).length, gated(host)])).toEqual(joined.map(() => [4, false]));
  });

  test('autoTaintNewNodes gates a node that joins after the commit, once, and no older one', () => {
    const { world, host } = oneHost();
    const text = (version: string) =>
      packageSet({ a: { version } }, { ...required, autoTaintNewNodes: true });
    world.apply(text('1'));
    expect(peak(world, gated)).toBe(0);
    const joined = world.join('eu/n2');
    world.run(1);
    expect([gated(host), joined.node.taints]).toEqual([false, [gate]]);
    world.settle();
    world.apply(text('2'));
    expect(peak(world, gated)).toBe(0);
  });

  test('nodes that joined ungated long before Drover reached them keep to the budgets', () => {
    const world = fleetOf({});
    world.apply(packageSet({ a: REBOOT }, { ...required, autoTaintNewNodes: true }));
    world.run('48h');
    world.addCluster('eu', { nodes: 3 });
    world.setCluster('eu', { paused: false });
    expect([peak(world, cordoned), world.hosts(gated), world.status(KEY).nodes.done]).toEqual([1, [], 3]);
  });
});

describe('runtimeRequiredCordonAfter', () => {
  const handover = { runtimeRequired: true, runtimeRequiredCordonAfter: true, reapplyOnReboot: true };
  const handed = (host: Host) => [cordoned(host), host.node.annotations[HANDOVER_ANNOTATION]];

  function handedOver() {
    const { world, host } = oneHost();
    host.taint(gate);
    world.apply(
      packageSet({ a: REBOOT }, handover) +
        packageSet({ b: {} }, { runtimeRequired: true }, 'PackageSet/more'),
    );
    world.runUntil(() => !gated(host));
    return { world, host };
  }

  test('cordons in the write that lifts the gate, and outlives interrupts, reboots and resets', () => {
    const { world, host } = handedOver();
    expect(handed(host)).toEqual([true, 'true']);
    world.apply(packageSet({ a: { ...REBOOT, version: '2' } }, handover) + manifest('Reboot/kernel'));
    expect(peak(world, (each) => !cordoned(each))).toBe(0);
    host.reboot();
    expect(peak(world, (each) => !cordoned(each))).toBe(0);
    expect([host.reboots, handed(host), phaseOf(host)]).toEqual([3, [true, 'true'], undefined]);
  });

  test.each([true, false])(
    'is released by someone else and does not come back (annotation cleared too: %s)',
    (both) => {
      const { world, host } = handedOver();
      host.edit(({ annotations: { [HANDOVER_ANNOTATION]: _, ...annotations } }) => ({
        unschedulable: false,
        ...(both && { annotations }),
      }));
      world.settle();
      expect(handed(host)).toEqual([false, undefined]);
      rollOut(world, packageSet({ a: { ...REBOOT, version: '2' } }, handover));
      expect([host.reboots, handed(host)]).toEqual([2, [false, undefined]]);
    },
  );

  test('does nothing without runtimeRequired, or where the gate is already gone', () => {
    const { world, host } = oneHost();
    rollOut(world, packageSet({ a: {} }, handover));
    expect(handed(host)).toEqual([false, undefined]);
    rollOut(world, packageSet({ a: {} }, { runtimeRequiredCordonAfter: true }));
    host.taint(gate);
    world.settle();
    expect([gated(host), handed(host)]).toEqual([true, [false, undefined]]);
  });
});
