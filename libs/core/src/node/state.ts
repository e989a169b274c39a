import { type Node, NodeState, STATE_ANNOTATION } from '#model';

export const blankState = (): NodeState => ({ v: 1, seq: 0, records: {}, claims: {} });

/** The node's state, or nothing if the annotation is damaged or of a newer format. */
export function readState(node: Node): NodeState | undefined {
  const text = node.annotations[STATE_ANNOTATION];
  if (text === undefined) return blankState();
  try {
    return NodeState.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}

/** Leaves out what is empty, because the annotation travels with every watch event in the cluster. */
export function encodeState(state: NodeState): string {
  const isEmpty = (value: unknown) =>
    typeof value === 'object' && value !== null && Object.keys(value).length === 0;
  return JSON.stringify(Object.fromEntries(Object.entries(state).filter(([, value]) => !isEmpty(value))));
}
