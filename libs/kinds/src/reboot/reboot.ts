import { z } from 'zod';
import type { Change, Kind, NodeContext, Step, StepResult } from '#core';
import { changeFields, failureOf, fields } from '#model';
import { pathExists, pathProbeStep, REBOOT_STEP } from '../reboot-steps.js';
import { startOfRun } from '../start-of-run.js';

const RebootSpec = fields({
  ...changeFields,
  reason: z.string().max(200).default('').describe('A new reason asks for another reboot.'),
  onlyIfExists: z
    .string()
    .max(512)
    .regex(/^\/[^\0]*$/, 'must be an absolute path on the host')
    .optional()
    .describe('Reboot only the hosts that have this path, such as /var/run/reboot-required.'),
});
type RebootSpec = z.infer<typeof RebootSpec>;

const ObservedReboot = z.object({
  /** The reason for which the node has rebooted, or which it joined too late to need. */
  served: z.string().optional(),
  /** What a probe found for this reason and path, and in which boot. */
  probe: z
    .object({ reason: z.string(), path: z.string(), bootId: z.string(), exists: z.boolean() })
    .optional(),
});
type ObservedReboot = z.infer<typeof ObservedReboot>;
type Context = NodeContext<RebootSpec, ObservedReboot>;

/** When this reason was first committed. Editing a selector does not ask afresh. */
const askedAt = ({ at, spec, previous }: Change<RebootSpec>): number =>
  previous?.spec.reason === spec.reason ? askedAt(previous) : at;

const joinedAfterRequest = ({ change, node }: Context) =>
  change.spec.onlyIfExists === undefined && node.createdAt > askedAt(change);

const JOINED_LATER = { exempt: true, message: 'It joined after the reboot was asked for.' };

function nextStep(context: Context): Step | undefined {
  const { change, demand, observed, node } = context;
  const { reason, onlyIfExists: path } = change.spec;
  if (demand !== 'wanted' || observed?.served === reason || joinedAfterRequest(context)) return undefined;
  if (path === undefined) return REBOOT_STEP;
  const probe =
    observed?.probe?.reason === reason && observed.probe.path === path ? observed.probe : undefined;
  if (probe?.exists === false) return undefined;
  // If the host has rebooted since the probe, that may have been all it needed.
  return probe?.bootId === node.bootId ? REBOOT_STEP : pathProbeStep(path);
}

function afterStep(context: Context, memo: unknown, details: unknown): StepResult<ObservedReboot> {
  const { change, observed = {}, node } = context;
  const { reason, onlyIfExists: path = '' } = change.spec;
  // One reboot serves a reason even if the path is still there, so a check that never clears cannot loop.
  if (memo === 'reboot') return { observed: { served: reason } };
  const exists = pathExists(details);
  if (exists === undefined)
    return { observed, failure: failureOf('TaskFailed', `The probe did not say whether ${path} exists.`) };
  return { observed: { ...observed, probe: { reason, path, bootId: node.bootId, exists } } };
}

/** A node that joined later is recorded as served, or it would be rebooted if the store were lost and the spec applied again. */
function afterChange(context: Context): ObservedReboot | undefined {
  const { demand, change, observed } = context;
  if (demand === 'deleted') return undefined;
  return demand === 'wanted' && joinedAfterRequest(context) ? { served: change.spec.reason } : observed;
}

export const reboot: Kind<RebootSpec, ObservedReboot> = {
  name: 'Reboot',
  spec: RebootSpec,
  work: { nextStep, afterStep, irreversible: true, sameForEverySpec: true },
  state: { schema: ObservedReboot, afterChange },
  describe: (context) => (joinedAfterRequest(context) ? JOINED_LATER : {}),
  history: {
    commitsNeeded: (change, all) => startOfRun(change, all, ({ reason }) => reason === change.spec.reason),
  },
};
