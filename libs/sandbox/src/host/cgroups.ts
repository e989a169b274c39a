import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { DroverError } from '#model';

const ROOT = '/sys/fs/cgroup';

export interface Cgroup {
  /** The host's own group, on the machine. */
  dir: string;
  /** What it is mounted with: a version 1 hierarchy's controllers. */
  controllers: string;
  /** The hierarchy's folder under /sys/fs/cgroup. */
  folder: string;
}

/** Names a child of this process's group in each hierarchy, so that the host stays under the limits set on us. */
export async function planCgroups(name: string): Promise<Cgroup[]> {
  const mounts = (await readFile('/proc/mounts', 'utf8')).split('\n').map((line) => line.split(' '));
  const groups = (await readFile('/proc/self/cgroup', 'utf8')).split('\n').flatMap((line) => {
    const [, controllers = '', path = ''] = line.split(':');
    const [first = ''] = controllers.split(',');
    const point = mounts.find(
      ([, , type, options]) => type === 'cgroup' && options?.split(',').includes(first),
    );
    const folder = point?.[1] && basename(point[1]);
    return folder ? [{ dir: join(ROOT, folder, path, name), controllers, folder }] : [];
  });
  if (groups.length > 0) return groups;
  throw new DroverError(
    'unavailable',
    'A test host needs a machine with cgroup v1 hierarchies, and this has none.',
  );
}

export async function createCgroups(groups: Cgroup[]): Promise<void> {
  for (const { dir, controllers } of groups) {
    await mkdir(dir);
    // A new cpuset is empty, and takes no process until it has processors and memory.
    if (controllers.split(',').includes('cpuset'))
      for (const file of ['cpuset.cpus', 'cpuset.mems'])
        await writeFile(join(dir, file), await readFile(join(dirname(dir), file)));
  }
}
