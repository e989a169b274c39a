import { Child } from '../child.js';
import type { Cgroup } from './cgroups.js';
import { machineProgram } from './file-tree.js';

/** No namespace confines what these allow, so nothing in the host has them, privileged pods included. */
const WITHHELD = ['sys_module', 'sys_time', 'sys_rawio', 'syslog', 'mac_admin'];

const JOIN_CGROUPS = `
set -e
while [ "$1" != -- ]; do echo $$ > "$1/cgroup.procs"; shift; done
shift
exec "$@"
`;

/** Runs as process 1 of the new namespaces, in the host's root folder, and leaves nothing else of the machine in sight. */
const ENTER_ROOT = `
set -eu
[ $$ = 1 ] || { echo 'not in a PID namespace of its own' >&2; exit 1; }
mount --bind "$0" "$0"
cd "$0"
rm -rf run tmp
mkdir -p run/sandbox tmp dev proc sys root machine

mount -t tmpfs -o mode=755 dev dev
for device in null:3 zero:5 full:7 random:8 urandom:9; do mknod -m 666 "dev/\${device%:*}" c 1 "\${device#*:}"; done
ln -s null dev/kmsg
ln -s /proc/self/fd dev/fd
ln -s fd/1 dev/stdout
ln -s fd/2 dev/stderr

mount -t proc proc proc
[ ! -e proc/sysrq-trigger ] || mount --bind dev/null proc/sysrq-trigger
mount --bind proc/sys proc/sys
# These belong to the host's own network namespace, so a test can really set them, and a reboot resets them.
mount --bind proc/sys/net/ipv4 proc/sys/net/ipv4
mount -o remount,bind,ro proc/sys
# The kubelet insists on the first three values. The machine's own are not ours to change.
pretend() { echo "$2" > "run/sandbox/\${1##*/}"; mount --bind "run/sandbox/\${1##*/}" "proc/sys/$1"; }
pretend kernel/panic 10
pretend kernel/panic_on_oops 1
pretend vm/overcommit_memory 1
pretend kernel/random/boot_id "$(cat proc/sys/kernel/random/uuid)"

mount -t sysfs -o ro sysfs sys
mount -t tmpfs -o mode=755 cgroups sys/fs/cgroup
for hierarchy in "$@"; do
  group="sys/fs/cgroup/\${hierarchy%:*}"
  mkdir "$group"
  mount -t cgroup -o "\${hierarchy#*:}" cgroup "$group"
  # A real reboot leaves no container's cgroup behind, and the kubelet would wait seconds on each.
  [ ! -d "$group/k8s.io" ] || find "$group/k8s.io" -depth -type d -exec rmdir {} + || true
done

pivot_root . machine
cd /
/usr/bin/umount -l /machine
/usr/bin/mount --make-rshared /
exec /sbin/init
`;

/** One boot of the host in `root`. The child ends by a signal when the host reboots, and killing it cuts the power. */
export async function boot(root: string, cgroups: Cgroup[]): Promise<Child> {
  const namespaces = ['--pid', '--mount', '--uts', '--ipc', '--net', '--cgroup', '--propagation=private'];
  return new Child(
    '/bin/sh',
    [
      ...['-c', JOIN_CGROUPS, 'sh', ...cgroups.map(({ dir }) => dir), '--'],
      ...[await machineProgram('setpriv'), `--bounding-set=${WITHHELD.map((name) => `-${name}`).join()}`],
      ...[await machineProgram('unshare'), ...namespaces, '--fork', '--kill-child'],
      ...['/bin/sh', '-c', ENTER_ROOT, root],
      ...cgroups.map(({ folder, controllers }) => `${folder}:${controllers}`),
    ],
    { env: { PATH: '/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin', HOME: '/root' } },
  );
}
