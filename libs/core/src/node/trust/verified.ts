import { type NodeReport, own, selectsLabelsAndName } from '#model';
import type { NodeInput } from '../input.js';
import { commitsNaming, isRestricted, labelId, taintIdOf, valueOf } from '../metadata/ids.js';
import type { NodeState, Ownership } from '../state/node-state.js';

/*
 * A kubelet can write its own node's annotations, so it can forge Drover's state. It is believed about its own host,
 * where it is root anyway. It is not believed where that would make Drover do what a kubelet may not: change a taint or
 * a restricted label, or hand it the tasks of a resource that is not meant for it. For those, the state must agree with
 * Drover's last report of the node.
 */

type Verified = NonNullable<NodeReport['verified']>;

const NOTHING_VERIFIED: Verified = { originals: {}, claimed: [], commits: {} };

/**
 * What the state is checked against. There is nothing when a cluster is first read, as after `cluster add`, a restore or
 * an upgrade from the first release. The state is then believed as far as the commits bear it out.
 */
export function lastVerified({ previous, clusterSeen }: NodeInput): Verified | undefined {
  if (previous) return previous.verified;
  return clusterSeen ? NOTHING_VERIFIED : undefined;
}

/**
 * Whether Drover has a reason to think that it took ownership of a label or taint. Ownership without such a reason may
 * stay, since it changes nothing. But it must not hide what others do to the node, or Drover would later undo that as
 * its own work.
 */
export function isExplained(input: NodeInput, id: string, { owners, original }: Ownership): boolean {
  const verified = lastVerified(input);
  if (!verified || verified.claimed.includes(id)) return true;
  const commits = owners.flatMap((owner) => commitsNaming(input, owner, id));
  if (commits.some(({ spec }) => selectsLabelsAndName(spec.nodes, input.node))) return true;
  // Ownership and value changed together, which a kubelet cannot do: the store has lost the report of that write.
  return valueOf(input.node, id) !== original && !verified.unexplained?.includes(id);
}

/** What the next decision is to check the state against. `commits` are those that the node is believed to have started. */
export function verifiedOf(
  input: NodeInput,
  managed: NodeState['managed'],
  commits: Verified['commits'],
): Verified {
  const { node } = input;
  const restricted = Object.entries(managed).filter(([id]) => isRestricted(id));
  const explained = new Map(restricted.filter(([id, ownership]) => isExplained(input, id, ownership)));
  const unexplained = restricted.flatMap(([id]) => (explained.has(id) ? [] : id));

  const present = [...Object.keys(node.labels).map(labelId), ...node.taints.map(taintIdOf)].filter(
    isRestricted,
  );
  const originals: Verified['originals'] = {};
  for (const id of new Set([...present, ...explained.keys()])) {
    const ownership = explained.get(id);
    const value = ownership ? ownership.original : valueOf(node, id);
    if (value !== undefined) originals[id] = value;
  }
  return {
    originals,
    claimed: [...explained.keys()],
    ...(unexplained.length > 0 && { unexplained }),
    commits,
  };
}

/** While the state cannot be read, what Drover knew of its own changes stands, and other people's are still followed. */
export function verifiedWithoutState(input: NodeInput): Verified {
  const { originals, claimed, unexplained, commits } = input.previous?.verified ?? NOTHING_VERIFIED;
  const managed = claimed.map((id) => [id, { owners: [], original: own(originals, id) }] as const);
  return { ...verifiedOf(input, Object.fromEntries(managed), commits), ...(unexplained && { unexplained }) };
}
