import { type ApplyResult, DroverError, keyOf, type Resource, type Rollout } from '#model';
import { authorizeAhead } from '../access/authorize.js';
import { clustersOf } from '../rollout/waves.js';
import type { Fleet } from './fleet.js';
import { append, resultOf, startRollout } from './log.js';
import type { Transaction } from './transaction.js';
import { remove } from './undo.js';

/*
 * A one-off is the resource behind `drover run`. It goes first on every node, so one that stayed halted or waiting would
 * hold up every other change there. Drover therefore deletes it itself, whatever becomes of whoever started it.
 */

export function startOneOff(
  transaction: Transaction,
  resource: Resource,
  { timeout, message }: { timeout: number; message?: string },
): ApplyResult {
  authorizeAhead(transaction, { action: 'apply', resource });
  const oneOffUntil = transaction.actor.now + timeout;
  // Hurried, its wave ends without an approval even if no node was selected.
  startRollout(transaction, append(transaction, { action: 'apply', resource, message, oneOffUntil }), {
    hurried: true,
  });
  const { fleet } = transaction;
  if (clustersOf(fleet, fleet.current(keyOf(resource))).length === 0)
    throw new DroverError(
      'invalid',
      'No registered cluster is selected. "drover cluster list" shows their labels.',
    );
  return { results: [resultOf(fleet, resource, 'created')], warnings: [] };
}

/** When a resource is to be deleted at the latest, if it is a one-off that is still there. */
export const oneOffDeadline = (fleet: Fleet, key: string): number | undefined => fleet.live(key)?.oneOffUntil;

function whyOver({ state, halt }: Rollout, isLate: boolean): string | undefined {
  if (halt) return 'The run has halted.';
  if (state === 'ended') return 'The run has ended.';
  if (state === 'aborted') return 'The run was aborted.';
  return isLate ? 'The run has reached its timeout.' : undefined;
}

export function removeIfOver(transaction: Transaction, key: string): void {
  const { fleet, actor } = transaction;
  const deadline = oneOffDeadline(fleet, key);
  const message = deadline === undefined ? undefined : whyOver(fleet.current(key), actor.now >= deadline);
  if (message) remove(transaction, key, { message });
}
