import type { Change, Gate } from '#core';
import { own } from '#model';
import { carries, JOINING_FOR } from '../gates.js';
import { NODEWRIGHT_PREFIXES } from './adoption.js';
import { type Context, factsOf } from './facts.js';
import type { PackageSetSpec } from './spec.js';

const TAINTS = NODEWRIGHT_PREFIXES.map((key) => ({
  key,
  value: 'runtime-required',
  effect: 'NoSchedule' as const,
}));

/** Since when the set has gated new nodes. Editing its packages does not let off a node that joined before the edit. */
function gatingSince(change: Change<PackageSetSpec> | undefined): number {
  if (!change?.spec.runtimeRequired || !change.spec.autoTaintNewNodes) return Infinity;
  return Math.min(change.at, gatingSince(change.previous));
}

export function gates(context: Context, done: boolean): Gate[] {
  const { change, node, now } = context;
  const { runtimeRequired, autoTaintNewNodes, runtimeRequiredCordonAfter: handover, packages } = change.spec;
  if (!runtimeRequired) return [];
  if (done) return TAINTS.map((taint) => ({ taint, state: 'open', handover }));

  const facts = factsOf(context);
  const joining = !facts?.served;
  const undone = Object.keys(packages).some((name) => own(facts?.packages, name)?.reapplies);
  const gated = TAINTS.some((taint) => carries(node, taint));
  const closes =
    !gated && ((joining && node.createdAt > gatingSince(change)) || (undone && autoTaintNewNodes));
  // A node that has been open to pods for a while has workloads, and stays within the budgets.
  const entry = joining && (gated || now < node.createdAt + JOINING_FOR);
  return TAINTS.map((taint, index) => ({ taint, state: closes && index === 0 ? 'closed' : 'held', entry }));
}
