import type { Fleet } from '../fleet/fleet.js';
import type { ClusterReports } from './waves.js';

/**
 * How a resource's nodes were last counted. A cluster that has yet to report on the newest commit answers with the one
 * before, so that an edit which must be refused cannot slip in right behind another.
 */
export function lastCounts(fleet: Fleet, key: string, reports: ClusterReports): Record<string, number> {
  const counts: Record<string, number> = {};
  for (const { name } of fleet.clusters) {
    const summaries = fleet.lineages.get(key)?.map(({ commit }) => reports.get(name)?.rollouts[commit]);
    for (const [counted, nodes] of Object.entries(summaries?.findLast(Boolean)?.counts ?? {}))
      counts[counted] = (counts[counted] ?? 0) + nodes;
  }
  return counts;
}
