import type { PathProbeInput, TaskRequest, TaskVerdict } from '#model';
import { BOOTC_ACTIONS } from '../../../libs/sandbox/src/nodes/bootc.js';
import { PACKAGE_ACTIONS } from '../../../libs/sandbox/src/nodes/packages.js';
import { SCRIPT_ACTIONS } from '../../../libs/sandbox/src/nodes/scripts.js';

export interface ActionResult extends Omit<TaskVerdict, 'v'> {
  /** The host was changed. That is recorded, and a receipt keeps it from happening again under the same intent. */
  changed?: boolean;
  /** The host goes down, and takes the pod with it. */
  reboots?: 'hard' | 'soft';
}

/** What the runner does on a simulated host. `host.files` is the place for anything that must last. */
export type Action = (
  host: { bootId: string; files: Map<string, string> },
  request: TaskRequest,
) => ActionResult;

/** By a step's `action`. A kind that brings a new action adds it here. */
export const actions: Record<string, Action> = {
  ...BOOTC_ACTIONS,
  ...PACKAGE_ACTIONS,
  ...SCRIPT_ACTIONS,
  reboot: (host, { bootId }) =>
    host.bootId === bootId ? { ok: true, changed: true, reboots: 'hard' } : { ok: true },
  'reboot-probe': () => ({ ok: true }),
  'probe-path': (host, { input }) => ({
    ok: true,
    details: { exists: host.files.has((input as PathProbeInput).path) },
  }),
};
