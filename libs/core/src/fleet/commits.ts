import {
  type ApplyResult,
  type ClusterSpec,
  type Commit,
  DroverError,
  keyOf,
  policyNamedBy,
  type Resource,
  resourceKey,
  type RollbackOptions,
  type Rollout,
  type RolloutSettings,
  selects,
  waveNames,
} from '#model';
import { digest, same } from '../digest.js';
import { putCluster } from './clusters.js';
import { contentOf, type Fleet, specOf } from './fleet.js';
import type { Transaction } from './transaction.js';

type Result = ApplyResult['results'][number];

export interface ApplyOptions {
  message?: string;
  force?: boolean;
  owner?: string;
  revision?: string;
  /** Delete the owner's resources that are not among these. */
  prune?: boolean;
  /** The names in the server's settings that gates and hooks may use. */
  targets?: readonly string[];
  /** How each resource's nodes are counted now, for kinds that refuse some edits. */
  counts?: (key: string) => Readonly<Record<string, number>>;
}

function append(
  transaction: Transaction,
  entry: Pick<Commit, 'action' | 'resource' | 'message' | 'orphan' | 'owner' | 'revision'>,
): Commit {
  const { fleet, actor } = transaction;
  const number = fleet.state.commits.size + 1;
  const at = Math.max(actor.now, number > 1 ? fleet.commit(number - 1).at + 1 : 0);
  const key = keyOf(entry.resource);
  const kept = entry.action === 'apply' ? fleet.live(key) : fleet.latest.get(key);
  const uid = kept?.uid ?? digest({ key, at, number });
  const commit = {
    ...entry,
    owner: entry.owner ?? kept?.owner,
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

const provenance = ({ message, owner, revision }: ApplyOptions) => ({ message, owner, revision });

function startRollout(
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

function resultOf(fleet: Fleet, resource: Resource, outcome: Result['outcome']): Result {
  const key = keyOf(resource);
  const [commit, rollout] = [fleet.latest.get(key)?.commit, fleet.lineages.get(key)?.at(-1)?.commit];
  return { kind: resource.kind, name: resource.metadata.name, outcome, commit, rollout };
}

function requirePolicy(fleet: Fleet, resource: Resource): void {
  const rollout = policyNamedBy(specOf(resource).rollout);
  if (rollout === undefined || fleet.live(resourceKey('RolloutPolicy', rollout))) return;
  throw new DroverError(
    'invalid',
    `${keyOf(resource)} names the RolloutPolicy "${rollout}", which does not exist. Apply it first, or with it.`,
  );
}

/** Refuses a `rollout` block that could not do what it says. */
function checkSettings(fleet: Fleet, resource: Resource, targets: readonly string[] | undefined): void {
  const given = resource.kind === 'RolloutPolicy' ? resource.spec : specOf(resource).rollout;
  const { gates = [], hooks = {}, onHalt }: RolloutSettings = typeof given === 'object' ? given : {};
  const used = [
    ...gates.flatMap(({ prometheus, webhook }) => prometheus ?? webhook ?? []),
    ...Object.values(hooks),
  ];
  const unknown = targets && used.find(({ target }) => !targets.includes(target));
  if (unknown) {
    throw new DroverError(
      'invalid',
      `${keyOf(resource)} names the target "${unknown.target}", which the server's DROVER_TARGETS lacks (it has: ${targets.join(', ') || 'none'}).`,
    );
  }
  if (onHalt === 'rollback' && fleet.kinds.get(resource.kind)?.irreversible) {
    throw new DroverError(
      'invalid',
      `${keyOf(resource)} has onHalt: rollback, but a ${resource.kind} cannot be undone.`,
    );
  }
}

/** A gate and its waves can come from two manifests, and one that names no real wave would never be checked. */
function requireGatedWaves(fleet: Fleet, applied: ReadonlySet<string>): void {
  for (const key of fleet.lineages.keys()) {
    const rollout = fleet.current(key);
    const named = policyNamedBy(fleet.headSpec(rollout).rollout);
    if (!named || !fleet.live(key) || !(applied.has(key) || applied.has(resourceKey('RolloutPolicy', named))))
      continue;
    const { gates, waves } = fleet.policy(rollout);
    const names = waveNames(waves);
    for (const gate of gates) {
      const unknown = gate.waves?.find((name) => !names.includes(name));
      if (unknown === undefined) continue;
      throw new DroverError(
        'invalid',
        `${key} has the gate "${gate.name}" for the wave "${unknown}", but with RolloutPolicy/${named} its waves are ${names.join(', ')}.`,
      );
    }
  }
}

function applyCluster(
  transaction: Transaction,
  resource: Resource,
  options: ApplyOptions,
  warnings: string[],
): Result['outcome'] {
  const { name, labels = {} } = resource.metadata;
  const before = transaction.fleet.state.clusters.get(name);
  if (!before) {
    throw new DroverError(
      'invalid',
      `Cluster/${name} is not registered. A manifest holds no credential, so run "drover cluster add" first.`,
    );
  }
  const spec = resource.spec as ClusterSpec;
  const { windows, freezes } = spec;
  const after = { ...before, ...spec, windows, freezes, labels, paused: spec.paused ?? before.paused };
  if (same(before, after)) return 'unchanged';
  append(transaction, { action: 'apply', resource, ...provenance(options) });
  const plan = putCluster(transaction, after);
  if (plan.length > 0)
    warnings.push(
      `Cluster/${name} is left paused: ${plan.join('; ')}. Go on with "drover cluster resume ${name}".`,
    );
  return 'changed';
}

function checkEdit(fleet: Fleet, resource: Resource, before: Commit, options: ApplyOptions): void {
  const key = keyOf(resource);
  const content = contentOf(resource);
  const earlier = fleet.lineages.get(key)?.findLast((rollout) => {
    const revision = fleet.revision(rollout);
    return revision.content === content && revision.action !== 'delete';
  });
  if (earlier?.rolledBack && !options.force) {
    throw new DroverError(
      'conflict',
      `${key}: this spec was commit ${earlier.commit}, which was rolled back. Add --force to roll it out again.`,
    );
  }
  if (before.action === 'delete') return;
  const refusals = fleet.kinds
    .get(resource.kind)
    ?.refusals?.(specOf(before.resource), specOf(resource), options.counts?.(key) ?? {});
  if (refusals?.length) throw new DroverError('invalid', `${key} cannot be changed this way.`, refusals);
}

function applyResource(
  transaction: Transaction,
  resource: Resource,
  options: ApplyOptions,
): Result['outcome'] {
  const { fleet } = transaction;
  const key = keyOf(resource);
  const [latest, before] = [fleet.latest.get(key), fleet.live(key)];
  const changesHands = options.owner !== undefined && options.owner !== before?.owner;
  if (changesHands && before?.owner !== undefined && !options.force) {
    throw new DroverError(
      'conflict',
      `${key} belongs to the owner "${before.owner}". Add --force to take it over.`,
    );
  }
  if (before && !changesHands && same(before.resource, resource)) return 'unchanged';
  checkSettings(fleet, resource, options.targets);
  const rolls = fleet.kinds.has(resource.kind);
  const sameContent = before && contentOf(before.resource) === contentOf(resource);
  if (rolls && latest && !sameContent) checkEdit(fleet, resource, latest, options);
  const commit = append(transaction, { action: 'apply', resource, ...provenance(options) });
  if (rolls && sameContent) transaction.putRollout({ ...fleet.current(key), head: commit.commit });
  else if (rolls) startRollout(transaction, commit);
  return before ? 'changed' : 'created';
}

function prune(
  transaction: Transaction,
  kept: ReadonlySet<string>,
  options: ApplyOptions,
  warnings: string[],
): Result[] {
  if (options.owner === undefined)
    throw new DroverError('invalid', 'Pruning needs an owner, which says whose resources may be deleted.');
  const { fleet } = transaction;
  const owned = [...fleet.latest.keys()].filter(
    (key) => !kept.has(key) && fleet.live(key)?.owner === options.owner && !key.startsWith('Cluster/'),
  );
  // Policies go last, once what used them has gone. A deletion that is still rolling out keeps its policy.
  return owned
    .sort((a, b) => Number(fleet.lineages.has(b)) - Number(fleet.lineages.has(a)))
    .flatMap((key) => {
      const users = usersOf(transaction.fleet, key);
      if (users.length === 0) return [remove(transaction, key, provenance(options))];
      warnings.push(`${key} is not pruned yet, because ${users.join(', ')} still uses it.`);
      return [];
    });
}

/** Commits each changed resource, in the order given. The resources have passed their kinds' schemas. */
export function apply(
  transaction: Transaction,
  resources: readonly Resource[],
  options: ApplyOptions = {},
): ApplyResult {
  const warnings: string[] = [];
  const results = resources.map((resource) => {
    const outcome =
      resource.kind === 'Cluster'
        ? applyCluster(transaction, resource, options, warnings)
        : applyResource(transaction, resource, options);
    return resultOf(transaction.fleet, resource, outcome);
  });
  const { fleet } = transaction;
  for (const resource of resources.filter(({ kind }) => fleet.kinds.has(kind))) {
    requirePolicy(fleet, resource);
    if (!fleet.clusters.some(({ labels }) => selects(specOf(resource).clusters, labels))) {
      warnings.push(`${keyOf(resource)} selects no registered cluster.`);
    }
  }
  const applied = new Set(resources.map(keyOf));
  if (options.prune) results.push(...prune(transaction, applied, options, warnings));
  requireGatedWaves(transaction.fleet, applied);
  return { results, warnings };
}

/** The resources that name this one as their RolloutPolicy. */
function usersOf(fleet: Fleet, policy: string): string[] {
  return [...fleet.lineages.keys()].filter((key) => {
    const rollout = fleet.current(key);
    const named = resourceKey('RolloutPolicy', policyNamedBy(fleet.headSpec(rollout).rollout) ?? '');
    return named === policy && (fleet.live(key) ?? rollout.state === 'running');
  });
}

export function remove(
  transaction: Transaction,
  key: string,
  options: Pick<Commit, 'message' | 'orphan' | 'revision'> = {},
): Result {
  const { fleet } = transaction;
  if (key.startsWith('Cluster/'))
    throw new DroverError('invalid', 'A cluster is removed with "drover cluster remove".');
  // A deletion that was aborted may be asked for again.
  const before =
    fleet.lineages.get(key)?.at(-1)?.state === 'aborted' ? fleet.latest.get(key) : fleet.live(key);
  if (!before) throw new DroverError('not-found', `${key} does not exist.`);
  const { resource } = before;
  const users = usersOf(fleet, key);
  if (users.length > 0) throw new DroverError('conflict', `${key} is in use by ${users.join(', ')}.`);
  const commit = append(transaction, {
    action: 'delete',
    resource,
    message: options.message,
    orphan: options.orphan,
    revision: options.revision,
  });
  if (fleet.kinds.has(resource.kind)) startRollout(transaction, commit);
  return resultOf(transaction.fleet, resource, 'deleted');
}

function rollbackTarget(fleet: Fleet, key: string, to?: number): Commit {
  const current = fleet.revision(fleet.current(key));
  const differs = (commit: Commit) =>
    current.action === 'delete' || contentOf(commit.resource) !== current.content;
  const usable = (commit: Commit) =>
    keyOf(commit.resource) === key && commit.uid === current.uid && commit.action !== 'delete';
  if (to !== undefined) {
    const commit = fleet.commit(to);
    if (!usable(commit))
      throw new DroverError(
        'invalid',
        `Commit ${to} is not a spec of ${key}. "drover log ${key}" lists them.`,
      );
    if (!differs(commit)) throw new DroverError('conflict', `${key} already has the spec of commit ${to}.`);
    return commit;
  }
  const good = (fleet.lineages.get(key) ?? [])
    .filter(({ state, rolledBack }) => state === 'ended' && !rolledBack)
    .map(({ head }) => fleet.commit(head))
    .findLast((commit) => usable(commit) && differs(commit));
  if (good) return good;
  throw new DroverError(
    'conflict',
    `${key} has no earlier good commit. Name one with --to, or undo it with "drover delete ${key}".`,
  );
}

/** Commits an earlier spec again, under the same UID. */
export function rollback(transaction: Transaction, key: string, options: RollbackOptions = {}): Result {
  const { fleet } = transaction;
  const { kind } = fleet.revision(fleet.current(key));
  if (kind.irreversible)
    throw new DroverError('invalid', `A ${kind.name} cannot be undone. Stop it with "drover abort ${key}".`);
  const target = rollbackTarget(fleet, key, options.to);
  requirePolicy(fleet, target.resource);
  for (const rollout of fleet.lineages.get(key) ?? []) {
    if (rollout.commit > target.commit) transaction.putRollout({ ...rollout, rolledBack: true });
  }
  const message = options.message ?? `back to commit ${target.commit}`;
  startRollout(transaction, append(transaction, { action: 'rollback', resource: target.resource, message }), {
    hurried: options.now,
  });
  return resultOf(transaction.fleet, target.resource, 'rolled back');
}
