import {
  type Labels,
  type RoleBinding,
  scopeOf,
  requirements,
  type Role,
  type Rollout,
  type Selector,
  selects,
  selectsCluster,
} from '#model';
import type { Fleet } from '../fleet/fleet.js';

/** Stands for every value that neither selector names. No label can have it. */
const OTHER = '*';

/** Whether `outer` selects every cluster that `inner` could, however clusters come to be labelled. */
export function implies(inner: Selector, outer: Selector): boolean {
  return requirements(outer).every((wanted) => {
    const given = requirements(inner).filter(({ key }) => key === wanted.key);
    const values = [OTHER, ...[wanted, ...given].flatMap(({ values: named = [] }) => named)];
    return [{}, ...values.map((value) => ({ [wanted.key]: value }))].every(
      (labels) =>
        !selects({ matchExpressions: given }, labels) || selects({ matchExpressions: [wanted] }, labels),
    );
  });
}

/** The clusters in which someone has a role: those that any of these selectors selects. */
export class Scope {
  constructor(private readonly selectors: readonly Selector[]) {}

  /** Drover itself acts without permits, and everywhere. */
  static of(permits: readonly RoleBinding[] | undefined, role: Role): Scope {
    return new Scope(permits ? scopeOf(permits, role) : ['all']);
  }

  get whole(): boolean {
    return this.selectors.includes('all');
  }

  has(cluster: { name: string; labels: Labels }): boolean {
    return this.selectors.some((selector) => selectsCluster(selector, cluster));
  }

  covers(selector: Selector): boolean {
    return this.selectors.some((outer) => implies(selector, outer));
  }

  coversRollout(fleet: Fleet, rollout: Rollout): boolean {
    return fleet.clusterSelectors(rollout).every((selector) => this.covers(selector));
  }
}
