import { apply, type Fleet, type Transaction } from '#core';
import { type ImagePoolSpec, parseReference } from '#kinds';
import { type Commit, DroverError, keyOf, type Resource } from '#model';
import type { Resolution } from './registry-client.js';

export type Lookup = Resolution | DroverError;

export interface Pinned {
  resource: Resource;
  /** Why the pool's target is not what its tag now stands for, if it is not. */
  notice?: string;
}

/** The log holds only specs that their kind accepted. */
export const poolSpec = (resource: Resource) => resource.spec as ImagePoolSpec;

export const followsTag = (resource: Resource): boolean =>
  resource.kind === 'ImagePool' && parseReference(poolSpec(resource).image.ref).digest === undefined;

const withImage = (resource: Resource, image: ImagePoolSpec['image']): Resource => ({
  ...resource,
  spec: { ...resource.spec, image },
});

/** The commit under which the pool last rolled this digest out, if that was rolled back. */
function rolledBackAs(fleet: Fleet, key: string, digest: string): number | undefined {
  const last = fleet.lineages.get(key)?.findLast(({ commit }) => {
    const { action, resource } = fleet.commit(commit);
    const { image } = poolSpec(resource);
    return action !== 'delete' && (parseReference(image.ref).digest ?? image.digest) === digest;
  });
  return last?.rolledBack ? last.commit : undefined;
}

/** An ImagePool as it is to be committed. `lookup` is of its tag, if it follows one. */
export function pin(fleet: Fleet, resource: Resource, lookup: Lookup | undefined, force = false): Pinned {
  const key = keyOf(resource);
  const { ref } = poolSpec(resource).image;
  // A digest that came with the manifest, as from `drover get`, may belong to the reference before an edit.
  if (!lookup) return { resource: withImage(resource, { ref }) };

  const live = fleet.live(key);
  const kept = live && poolSpec(live.resource).image;
  const keep = (code: DroverError['code'], why: string): Pinned => {
    if (kept?.ref !== ref) throw new DroverError(code, `${key}: ${why} Nothing was changed.`);
    return { resource: withImage(resource, kept), notice: `${why} The target stays ${kept.digest ?? ''}.` };
  };
  if (lookup instanceof DroverError)
    return keep(lookup.code, `${ref} could not be resolved: ${lookup.message}.`);
  const rolledBack = force ? undefined : rolledBackAs(fleet, key, lookup.digest);
  if (rolledBack === undefined) return { resource: withImage(resource, { ref, ...lookup }) };
  return keep(
    'conflict',
    `${ref} is ${lookup.digest}, which was rolled back as commit ${rolledBack}. Apply with --force to roll it out again.`,
  );
}

/** Shows a notice in the status of the pool's rollout, or clears it. Only a change is written. */
export function notify(transaction: Transaction, key: string, notice: string | undefined): void {
  const rollout = transaction.fleet.current(key);
  if (rollout.notice === notice) return;
  transaction.putRollout({ ...rollout, notice });
  transaction.journal.push({
    type: 'rollout',
    time: transaction.actor.now,
    key,
    commit: rollout.commit,
    reason: notice ? 'TagNotFollowed' : 'TagFollowed',
    message: notice,
  });
}

/** Acts on a periodic look-up of the tag that `looked` names. */
export function followTag(transaction: Transaction, looked: Commit, lookup: Lookup): void {
  const { fleet } = transaction;
  const key = keyOf(looked.resource);
  // Whoever committed during the look-up knew better.
  if (fleet.live(key)?.commit !== looked.commit) return;
  const { resource, notice } = pin(fleet, looked.resource, lookup);
  const { ref, digest = '' } = poolSpec(resource).image;
  if (digest === poolSpec(looked.resource).image.digest) {
    notify(transaction, key, notice);
  } else if (fleet.current(key).pausedBy) {
    // A new commit starts a new rollout, which would end the pause.
    notify(
      transaction,
      key,
      `${ref} has moved to ${digest}, which is committed once the rollout is resumed.`,
    );
  } else {
    apply(transaction, [resource], { message: `${ref} moved to ${digest}` });
  }
}
