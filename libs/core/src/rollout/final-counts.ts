import { pickBy } from 'es-toolkit';
import type { ClusterProgress, Rollout, RolloutSummary } from '#model';
import type { Fleet } from '../fleet/fleet.js';
import { type ClusterReports, progressIn } from './waves.js';

/** What a rollout keeps of a cluster's summary as it ends. */
export function finalCounts(summary: RolloutSummary | undefined): Pick<ClusterProgress, 'nodes' | 'notDone'> {
  if (!summary) return {};
  const { total, done, ...others } = summary.nodes;
  const notDone = pickBy({ ...others, short: summary.short }, (count) => count > 0);
  return { nodes: total, notDone: done < total ? notDone : undefined };
}

function summaryFrom({ turn, nodes: total = 0, notDone = {} }: ClusterProgress): RolloutSummary {
  const { pending = 0, active = 0, degraded = 0, excused = 0, short = 0 } = notDone;
  const done = total - pending - active - degraded - excused;
  return {
    turn,
    nodes: { total, pending, active, done, degraded, excused },
    open: 0,
    done,
    short,
    failures: [],
    blamed: 0,
    problems: [],
    counts: {},
    warnings: [],
    waitsFor: [],
  };
}

/**
 * A cluster leaves an ended rollout out of its summary once a later commit has taken its place, or, for a deletion, once
 * none of its nodes has anything left of the resource. This puts back what that summary said, for the rollout's status.
 */
export function withFinalCounts(fleet: Fleet, rollout: Rollout, reports: ClusterReports): ClusterReports {
  if (rollout.state !== 'ended') return reports;
  const isReplaced = rollout !== fleet.current(rollout.key);
  if (!isReplaced && fleet.revision(rollout).action !== 'delete') return reports;
  const lineage = fleet.lineage(rollout.key);
  const completed = new Map(reports);
  for (const [cluster, report] of reports) {
    const progress = progressIn(rollout, cluster);
    // A summary that has any commit of a deleted resource is either about the deletion, or from before it.
    if (!isReplaced && lineage.some(({ commit }) => report.rollouts[commit])) continue;
    // A deletion's unfinished nodes would keep it in the summary, so they have finished since.
    const summary = summaryFrom(isReplaced ? progress : { ...progress, notDone: undefined });
    completed.set(cluster, { ...report, rollouts: { ...report.rollouts, [rollout.commit]: summary } });
  }
  return completed;
}

/** The resources whose rollouts can still move or raise an alert: all but those deleted that no cluster reports on. */
export function reportedKeys(fleet: Fleet, reports: ClusterReports): string[] {
  const keys = new Set(fleet.keysInForce);
  for (const { rollouts } of reports.values()) {
    for (const commit of Object.keys(rollouts)) {
      const key = fleet.state.rollouts.get(commit)?.key;
      if (key !== undefined && fleet.lineages.has(key)) keys.add(key);
    }
  }
  return [...keys];
}
