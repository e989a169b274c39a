import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';

/** A cgroup cannot be removed until its last process has gone, which takes a moment after the host's init dies. */
const SWEEP = `
read -r _
for group in "$@"; do
  tries=0
  while [ -d "$group" ] && ! find "$group" -depth -type d -exec rmdir {} + 2>/dev/null; do
    tries=$((tries + 1))
    [ $tries -lt 600 ] || { echo "$group is still in use" >&2; exit 1; }
    sleep 0.1
  done
done
rm -rf --one-file-system "$0"
`;

/**
 * Arranges for a host's folder and cgroups to be removed when the returned function is called, or when this process
 * ends in any way. Its mounts and namespaces need no such care: they end with its processes.
 */
export function hireJanitor(dir: string, cgroups: string[]): () => Promise<void> {
  const janitor = spawn('/bin/sh', ['-c', SWEEP, dir, ...cgroups], {
    detached: true,
    stdio: ['pipe', 'ignore', 'pipe'],
  });
  const ended = Promise.all([text(janitor.stderr), once(janitor, 'exit')]);
  return async () => {
    janitor.stdin.end();
    const [complaint] = await ended;
    if (janitor.exitCode !== 0) throw new Error(`The test host was not cleaned up: ${complaint}`);
  };
}
