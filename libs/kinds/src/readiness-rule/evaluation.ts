import { conditionOf, millis, type Node } from '#model';
import type { Condition, ReadinessRuleSpec } from './spec.js';

export interface ConditionResult {
  type: string;
  requiredStatus: string;
  /** The status that counts, after `defaultStatus` and `maxAge`. */
  status: string;
  met: boolean;
  missing?: true;
  stale?: true;
}

/** When a condition stops counting. One that has never had a time cannot be known to be fresh. */
export function expiryOf(node: Node, { type, maxAge }: Condition): number | undefined {
  const reported = conditionOf(node, type);
  if (!reported || maxAge === undefined) return undefined;
  return (reported.heartbeat ?? reported.since ?? 0) + millis(maxAge);
}

function judge(node: Node, condition: Condition, now: number): ConditionResult {
  const { type, requiredStatus, defaultStatus = 'Unknown' } = condition;
  const reported = conditionOf(node, type);
  const stale = now >= (expiryOf(node, condition) ?? Infinity);
  const status = stale ? 'Unknown' : (reported?.status ?? defaultStatus);
  return {
    type,
    requiredStatus,
    status,
    met: status === requiredStatus,
    ...(!reported && { missing: true }),
    ...(stale && { stale }),
  };
}

export function evaluate(spec: ReadinessRuleSpec, node: Node, now: number) {
  const conditions = spec.conditions.map((condition) => judge(node, condition, now));
  const met = conditions.filter((each) => each.met).length;
  return { conditions, satisfied: spec.conditionPolicy === 'anyOf' ? met > 0 : met === conditions.length };
}
