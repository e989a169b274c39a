import { conditionOf, type Node, type NodeCondition } from '#model';

/**
 * Notes on each condition when Drover saw its times change. A reporter stamps them by its own clock, which may be
 * hours out, so only this says how fresh a condition is. `watching` is false for a list
 * that follows a start or an outage.
 */
export function withHeartbeatsSeen(
  node: Node,
  before: Node | undefined,
  now: number,
  watching: boolean,
): Node {
  const seen = ({ type, status, since, heartbeat }: NodeCondition): NodeCondition => {
    const last = before?.uid === node.uid ? conditionOf(before, type) : undefined;
    const unchanged = last && (last.heartbeat ?? last.since) === (heartbeat ?? since);
    const { seenAt, foundAtStart } = unchanged ? last : { seenAt: now, foundAtStart: !watching || undefined };
    return { type, status, since, heartbeat, seenAt, foundAtStart };
  };
  return { ...node, conditions: node.conditions.map(seen) };
}
