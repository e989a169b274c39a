import { type ApplyResult, type Commit, keyOf, ownerOf, type Resource, type Rollout } from '#model';
import { digest } from '../digest.js';
import type { Fleet } from './fleet.js';
import type { Transaction } from './transaction.js';

export type Result = ApplyResult['results'][number];

export function append(
  transaction: Transaction,
  entry: Pick<Commit, 'action' | 'resource' | 'message' | 'orphan' | 'owner' | 'revision' | 'oneOffUntil'>,
): Commit {
  const { fleet, actor } = transaction;
  const number = fleet.lastCommit + 1;
  const at = Math.max(actor.now, (fleet.log.at(-1)?.at ?? -1) + 1);
  const key = keyOf(entry.resource);
  const kept = entry.action === 'apply' ? fleet.live(key) : fleet.latest.get(key);
  const uid = kept?.uid ?? digest({ key, at, number });
  const commit = {
    ...entry,
    belongsTo: entry.owner === undefined ? ownerOf(kept) : undefined,
    commit: number,
    uid,
    at,
    author: actor.author,
    traceparent: actor.traceparent,
  };
  transaction.put({ commits: { [number]: commit } });
  transaction.audit(entry.action, entry.message ?? '', { key, commit: number });
  return commit;
}

export function startRollout(
  transaction: Transaction,
  { commit, resource }: Commit,
  extra: Partial<Rollout> = {},
): void {
  const key = keyOf(resource);
  const running = transaction.fleet.lineages.get(key)?.find(({ state }) => state === 'running');
  if (running) transaction.putRollout({ ...running, state: 'superseded', endedAt: transaction.actor.now });
  transaction.putRollout({
    commit,
    key,
    head: commit,
    state: 'running',
    waves: {},
    clusters: {},
    waitsFor: [],
    ...extra,
  });
}

export function resultOf(fleet: Fleet, resource: Resource, outcome: Result['outcome']): Result {
  const key = keyOf(resource);
  const [commit, rollout] = [fleet.latest.get(key)?.commit, fleet.lineages.get(key)?.at(-1)?.commit];
  return { kind: resource.kind, name: resource.metadata.name, outcome, commit, rollout };
}

/** A change that did not come from the resource's owner lasts only until the owner applies its manifests again. */
export function ownerWarnings(fleet: Fleet, results: readonly Result[]): string[] {
  return results.flatMap(({ kind, name, outcome, commit }) => {
    const owner = commit && outcome !== 'unchanged' ? fleet.commit(commit).belongsTo : undefined;
    if (owner === undefined) return [];
    return `${kind}/${name} belongs to the owner "${owner}", whose next apply will undo this change unless it is made there too.`;
  });
}
