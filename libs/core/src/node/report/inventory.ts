import { type InventoryRow, InventoryState, type Node, type NodeReport } from '#model';
import { isGated } from '../../cluster/node-index.js';

const IS_IN: Record<InventoryState, (report: NodeReport) => boolean> = {
  cordoned: ({ cordoned }) => cordoned,
  'not-ready': ({ ready }) => !ready,
  gated: isGated,
  degraded: ({ standings }) => standings.some(({ phase }) => phase === 'Degraded'),
};

/** Most nodes are in no state, and share this. */
const NO_STATES: readonly InventoryState[] = [];

export function inventoryRow({ createdAt, labels, info }: Node, report: NodeReport): InventoryRow {
  const states = InventoryState.options.filter((state) => IS_IN[state](report));
  return { createdAt, labels, info, states: states.length > 0 ? states : NO_STATES };
}
