import type { Revision } from '../../fleet/fleet.js';
import type { Demand } from '../../kind/context.js';
import { recordedProbe } from '../../preflight/probe.js';
import type { Update } from '../next-state.js';
import type { ResourceState } from '../resource/resource-state.js';
import type { StartTerms } from '../state/active-change.js';
import { timedOutReboot } from '../state/change-record.js';
import { commitIdOf } from '../state/commit-id.js';
import { advance } from './advance.js';
import { RunningChange } from './running-change.js';
import { afterTask } from './task/result.js';

interface Start extends Pick<StartTerms, 'slot' | 'mayNotEvict'> {
  from: 'Pending' | 'Degraded';
  demand: Demand;
}

function starting(resource: ResourceState, revision: Revision, start: Start): RunningChange {
  const { next, key, ownsCordon } = resource;
  const { from, demand, slot, mayNotEvict } = start;
  // A probe's result is good for one cordon.
  const probe = slot?.mayCordon ? recordedProbe(next, revision) : undefined;
  return new RunningChange(
    slot?.mayCordon ? resource.in(next.with({ probe: undefined })) : resource,
    revision,
    {
      key,
      ...commitIdOf(revision),
      content: revision.content,
      demand,
      terms: {
        slot,
        mayNotEvict,
        inheritedCordon: ownsCordon,
        startedNotReady: !next.ready && next.isJoining,
      },
      progress: { touched: false, probe, agreedHooks: [] },
      phase: { name: 'Starting', from },
    },
  );
}

/** Makes a commit the node's active change, and advances it. */
export function beginChange(
  resource: ResourceState,
  revision: Revision,
  terms: Pick<StartTerms, 'slot' | 'mayNotEvict'>,
): Update {
  return advance(
    starting(resource, revision, { from: 'Pending', demand: resource.demand(revision), ...terms }),
  );
}

/** A node that comes back after it was given up on is verified like any other. It has no slot, so it can do no more. */
export function resumeAfterLateReturn(resource: ResourceState, revision: Revision): Update {
  // What the host did stands, even if its rollout was abandoned meanwhile.
  const demand = resource.wantedBy(revision) ? 'wanted' : resource.demand(revision);
  const change = starting(resource, revision, { from: 'Degraded', demand, mayNotEvict: false }).touch();
  const reboot = timedOutReboot(resource.record);
  if (!reboot) return advance(change);
  const outcome = afterTask(change, reboot.intent);
  return 'continueWith' in outcome ? advance(outcome.continueWith) : outcome;
}
