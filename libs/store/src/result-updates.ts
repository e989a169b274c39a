import { groupBy, uniq } from 'es-toolkit';
import { type ResultUpdate, type StoredResult, withResultUpdate } from '#model';
import type { Command, Database } from './database.js';
import { groupId, resultsKey, storingGroup } from './result-keys.js';

async function updatingGroup(database: Database, id: string, updates: ResultUpdate[]): Promise<Command[]> {
  const [hash, nodes] = [resultsKey(id), uniq(updates.map(({ node }) => node))];
  const rows = await database.call((redis) => redis.hmget(hash, ...nodes));
  const results = new Map(
    nodes.map((node, index) => [node, rows[index] ? (JSON.parse(rows[index]) as StoredResult) : undefined]),
  );
  for (const update of updates) results.set(update.node, withResultUpdate(results.get(update.node), update));
  const last = updates.findLast(({ changes }) => changes);
  return [
    ...(last ? storingGroup(last.group, last.now) : []),
    ...[...results].map(([node, result]) =>
      result ? ['HSET', hash, node, JSON.stringify(result)] : ['HDEL', hash, node],
    ),
  ];
}

/** The commands that add news to stored results. Only a cluster's owner writes its results, so they stay as they were read. */
export async function updatingResults(database: Database, updates: ResultUpdate[]): Promise<Command[]> {
  const groups = Object.entries(groupBy(updates, ({ group }) => groupId(group)));
  return (await Promise.all(groups.map(([id, news]) => updatingGroup(database, id, news)))).flat();
}
