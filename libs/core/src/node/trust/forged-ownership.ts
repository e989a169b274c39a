import { omit } from 'es-toolkit';
import { type NodeReport, own, selectsLabelsAndName, STATE_ANNOTATION } from '#model';
import type { Revision } from '../../fleet/fleet.js';
import type { NodeInput } from '../input.js';
import { commitsNaming, isRestricted, splitId, valueOf } from '../metadata/ids.js';
import type { NodeState, Ownership } from '../state/node-state.js';
import { isExplained, lastVerified } from './verified.js';

/* Drover removes or restores what the state says that it manages. Forged, that would let a kubelet shed any taint. */

function couldOwn(input: NodeInput, state: NodeState, owner: string, id: string): boolean {
  const desired = input.desired.resources.get(owner);
  const record = own(state.records, owner);
  // If the store has lost the commit, there is no spec to compare with.
  if (!desired || (record && !desired.revisions.some(({ at }) => at === record.at))) return true;
  return commitsNaming(input, owner, id).length > 0;
}

/** A readiness taint is adopted wherever it is found, so it has no value to restore. */
function isAdopted(input: NodeInput, id: string, { owners, original }: Ownership): boolean {
  const adopts = ({ kind, spec }: Revision) =>
    kind.taints !== undefined && selectsLabelsAndName(spec.nodes, input.node);
  return original === undefined && owners.some((owner) => commitsNaming(input, owner, id).some(adopts));
}

function isGenuine(input: NodeInput, state: NodeState, id: string, ownership: Ownership): boolean {
  if (ownership.owners.length === 0) return false;
  if (!isRestricted(id)) return true;
  if (!ownership.owners.every((owner) => couldOwn(input, state, owner, id))) return false;
  const verified = lastVerified(input);
  if (!verified || isAdopted(input, id, ownership)) return true;
  const original = isExplained(input, id, ownership) ? own(verified.originals, id) : valueOf(input.node, id);
  return ownership.original === original;
}

/** The state without the managed metadata that Drover cannot have set, and a warning if there is any. */
export function withoutForgedOwnership(
  input: NodeInput,
  stored: NodeState,
): { state: NodeState; warnings: NodeReport['warnings'] } {
  const forged = Object.entries(stored.managed)
    .filter(([id, ownership]) => !isGenuine(input, stored, id, ownership))
    .map(([id]) => id);
  const [first] = forged;
  if (first === undefined) return { state: stored, warnings: [] };
  const { type, key } = splitId(first);
  const others = forged.length > 1 ? ` and ${forged.length - 1} more` : '';
  const message = `Its ${STATE_ANNOTATION} annotation claims the ${type} ${key.slice(0, 400)}${others}, which Drover has no record of setting. That is ignored; check who writes the annotation.`;
  return { state: { ...stored, managed: omit(stored.managed, forged) }, warnings: [{ message }] };
}
