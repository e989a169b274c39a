import type { WirePod } from '#kube';
import type { PathProbeInput, TaskRequest, TaskVerdict } from '#model';
import { BOOTC_ACTIONS, type BootcOutcome } from './bootc.js';
import { PACKAGE_ACTIONS } from './packages.js';
import { SCRIPT_ACTIONS } from './scripts.js';

/** How a task ends: with a verdict, with only an exit code as when its container is killed, or by a reboot. */
export type TaskEnd =
  { verdict: Omit<TaskVerdict, 'v'> } | { exitCode: number } | { reboot: true; soft?: boolean };

/** What an action can see and change of a simulated host. */
interface HostState {
  readonly name: string;
  readonly bootId: string;
  readonly files: Map<string, string>;
}

/** Stands in for one of the runner's actions. Add one with `cluster.nodes.actions.set(name, action)`. */
export type TaskAction = (request: TaskRequest, host: HostState, pod: WirePod) => TaskEnd | Promise<TaskEnd>;

const endOf = ({ changed, reboots, ...verdict }: BootcOutcome): TaskEnd =>
  reboots ? { reboot: true, soft: reboots === 'soft' } : { verdict };

export const BUILT_IN_ACTIONS: Record<string, TaskAction> = {
  ...Object.fromEntries(
    Object.entries({ ...BOOTC_ACTIONS, ...PACKAGE_ACTIONS, ...SCRIPT_ACTIONS }).map(
      ([name, act]): [string, TaskAction] => [name, (request, host) => endOf(act(host, request))],
    ),
  ),
  // Like the runner, it reboots only the boot in which the intent was written.
  reboot: ({ bootId }, host) => (bootId === host.bootId ? { reboot: true } : { verdict: { ok: true } }),
  'reboot-probe': () => ({ verdict: { ok: true } }),
  'probe-path': ({ input }, host) => ({
    verdict: { ok: true, details: { exists: host.files.has((input as PathProbeInput).path) } },
  }),
};

/** A simulated fault spares these, so that it strikes the work itself, once the node is drained. */
export const isRebootProbe = ({ action }: TaskRequest): boolean =>
  ['reboot-probe', 'bootc-probe', 'script-probe'].includes(action);
