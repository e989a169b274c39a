import type { Change } from '#core';
import type { Node } from '#model';
import type { ReadinessRuleSpec } from './spec.js';

const MARKER = 'readiness.k8s.io/bootstrap-completed-';

function everEnforced(change: Change<ReadinessRuleSpec> | undefined): boolean {
  if (!change) return false;
  return !change.spec.dryRun || everEnforced(change.previous ?? change.predecessor);
}

/**
 * Whether the Node Readiness Controller had finished with the node. Its annotations are never removed, so only the
 * first rule of a name believes them: one that is deleted and made again starts afresh.
 */
export function completedUpstream(
  { name, spec, predecessor }: Change<ReadinessRuleSpec>,
  node: Node,
): boolean {
  const { adopt } = spec;
  if (!adopt || everEnforced(predecessor)) return false;
  // A rule has another UID in each cluster, so the name in the value has to serve too.
  const naming = JSON.stringify({ 'rule-name': name });
  return Object.entries(node.annotations).some(
    ([key, value]) =>
      key.startsWith(MARKER) && ([name, adopt.uid].includes(key.slice(MARKER.length)) || value === naming),
  );
}
