import type { ActiveChange, Workload } from '#model';
import { listed, plural } from '../words.js';
import type { Draft } from './draft.js';

/** Asks the engine for one round of a drain: list the node's pods, and evict those that `planDrain` names. */
export interface DrainRequest {
  /** When the phase began, which ties each round to it. */
  since: number;
}

/** What the last round found. */
export interface DrainProgress {
  since: number;
  at: number;
  /** Each pod that has yet to leave, with why if the API server said. */
  remaining: { pod: string; why?: string }[];
}

export interface DrainPlan {
  evict: Workload[];
  /** Pods that hold up the drain but are not to be evicted. */
  waitFor: { workload: Workload; why: string }[];
}

/** DaemonSet pods would come straight back, mirror pods cannot be evicted, and finished pods run nothing. */
const stays = ({ controller, mirror, finished }: Workload) =>
  mirror || finished || controller?.kind === 'DaemonSet';

export function planDrain(workloads: readonly Workload[]): DrainPlan {
  const leaving = workloads.filter((workload) => !stays(workload));
  return {
    evict: leaving.filter(({ deleting }) => !deleting),
    // An evicted pod still runs until its grace period is over.
    waitFor: leaving
      .filter(({ deleting }) => deleting)
      .map((workload) => ({ workload, why: 'shutting down' })),
  };
}

export function describeDrain({ remaining }: DrainProgress): string {
  const pods = remaining.map(({ pod, why }) => (why ? `${pod} (${why})` : pod));
  return `${plural(pods.length, 'pod')} yet to leave: ${listed(pods, pods.length)}.`;
}

export const drainProgress = ({ input }: Draft, active: ActiveChange): DrainProgress | undefined =>
  input.drain?.since === active.since ? input.drain : undefined;

/** Follows a drain round by round. It has timed out only if a round after the deadline says so. */
export function followDrain(
  draft: Draft,
  active: ActiveChange,
): 'drained' | 'draining' | { timedOut: string } {
  const progress = drainProgress(draft, active);
  if (progress?.remaining.length === 0) return 'drained';
  if (draft.reached(active.deadline)) {
    if (progress && progress.at >= active.deadline) return { timedOut: describeDrain(progress) };
    if (draft.input.fault) return { timedOut: draft.input.fault };
  }
  // Most pods leave within moments; one that a budget holds is asked about less and less often.
  const pause = progress ? Math.min(5000, Math.max(250, (progress.at - active.since) / 4)) : 0;
  if (!progress || draft.reached(Math.min(progress.at + pause, active.deadline)))
    draft.effects.drain = { since: active.since };
  return 'draining';
}
