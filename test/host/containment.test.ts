import { existsSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { RealHost } from '#sandbox';
import { useStack } from '../support/index.js';

const stack = useStack({ clusters: ['lab'], wipe: false });

const NAMESPACES = ['pid', 'mnt', 'net', 'uts', 'ipc', 'cgroup'];
const machineBoot = () => readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim();

test('a test host has its own namespaces and boots, and leaves nothing on the machine', async () => {
  const host = await RealHost.start(stack.clusters.lab.sandbox, { name: 'metal' });
  const groups = host.cgroups.map(({ dir }) => dir);
  try {
    for (const name of NAMESPACES) {
      const theirs = await host.run(`readlink /proc/1/ns/${name}`);
      expect(theirs.trim()).not.toBe(readlinkSync(`/proc/self/ns/${name}`));
    }
    expect(await host.run('ls /sys/class/net; ls /machine')).toBe('lo\n');
    expect(await host.run('grep " /proc/sys " /proc/mounts')).toContain(' ro,');
    expect(readFileSync('/proc/mounts', 'utf8')).not.toContain(host.dir);
    // A cgroup cannot be removed while it has a process, so the absence of these shows that none is left.
    expect(groups.flatMap((dir) => readdirSync(dir))).toContain('cgroup.procs');

    await host.reboot();
    expect(new Set([...(await host.boots()), machineBoot()]).size).toBe(3);
  } finally {
    await host.stop();
  }
  expect([host.dir, ...groups].filter((path) => existsSync(path))).toEqual([]);
});
