import {
  conditionOf,
  type Grant,
  isReady,
  type Node,
  type NodePhase,
  type Transition,
  type TransitionReason,
} from '#model';
import { both, type FollowUp } from './effects.js';
import type { NodeInput } from './input.js';
import { type Selection, selectionsOf } from './resource/selection.js';
import type { ChangeRecord } from './state/change-record.js';
import type { CommitId } from './state/commit-id.js';
import type { NodeState } from './state/node-state.js';

/** A node that has never been Ready counts as new for this long. */
const NEW_FOR = 15 * 60_000;
/** A kubelet stamps its first condition just before it registers. This allows for its clock. */
const REGISTRATION_SLACK = 2000;

function hasNeverBeenReady({ node, previous }: NodeInput): boolean {
  if (isReady(node)) return false;
  if (previous?.uid === node.uid) return previous.neverReady;
  const since = conditionOf(node, 'Ready')?.since;
  return since === undefined || since <= node.createdAt + REGISTRATION_SLACK;
}

/** What stays the same throughout one decision. */
interface Given {
  input: NodeInput;
  stored: NodeState;
  ready: boolean;
  neverReady: boolean;
  selections: ReadonlyMap<string, Selection>;
}

/**
 * What a node will be once the decision that is being made is written. It is immutable: each part of the decision
 * takes one and returns another.
 */
export class NextState {
  private constructor(
    private readonly given: Given,
    readonly state: NodeState,
    /** The node's `spec.unschedulable`. */
    readonly cordoned: boolean,
    /** What this decision adds to the journal. */
    readonly transitions: readonly Transition[],
  ) {}

  /** The node as it is, with nothing decided yet. */
  static from(input: NodeInput, stored: NodeState): NextState {
    const given = {
      input,
      stored,
      ready: isReady(input.node),
      neverReady: hasNeverBeenReady(input),
      selections: selectionsOf(input, stored),
    };
    return new NextState(given, stored, input.node.unschedulable, []);
  }

  get input(): NodeInput {
    return this.given.input;
  }

  get node(): Node {
    return this.given.input.node;
  }

  get now(): number {
    return this.given.input.now;
  }

  /** The state that is on the node now. */
  get stored(): NodeState {
    return this.given.stored;
  }

  get ready(): boolean {
    return this.given.ready;
  }

  get neverReady(): boolean {
    return this.given.neverReady;
  }

  /** By key, for each resource that the cluster is told of. */
  get selections(): ReadonlyMap<string, Selection> {
    return this.given.selections;
  }

  /** The node's grant, unless a write has spent it. */
  get grant(): Grant | undefined {
    const { grant } = this.input;
    return grant?.uid === this.node.uid && grant.seq === this.stored.seq ? grant : undefined;
  }

  /** The node still has a readiness taint that it registered with, or the cordon that replaced it. */
  get isJoining(): boolean {
    return this.state.joinedWith.length > 0;
  }

  /** When the node stops being new through time alone, if that is what keeps it so. */
  get newUntil(): number | undefined {
    const until = this.node.createdAt + NEW_FOR;
    return !this.isJoining && this.neverReady && this.now < until ? until : undefined;
  }

  /** A new node has run no workloads yet, and so is outside the budgets. */
  get isNew(): boolean {
    return this.isJoining || this.newUntil !== undefined;
  }

  with(changes: Partial<NodeState>, cordoned = this.cordoned): NextState {
    return new NextState(this.given, { ...this.state, ...changes }, cordoned, this.transitions);
  }

  /** Pass `undefined` to remove the record. */
  withRecord(key: string, record: ChangeRecord | undefined): NextState {
    const records = { ...this.state.records };
    if (record) records[key] = record;
    else delete records[key];
    return this.with({ records });
  }

  withTransition(
    { key, uid, commit, at }: CommitId & { key: string },
    from: NodePhase,
    to: NodePhase,
    details: Pick<Transition, 'since' | 'message' | 'touched' | 'rebooted'> & {
      reason?: TransitionReason;
    } = {},
  ): NextState {
    const transition = { key, uid, commit, at, from, to, time: this.now, ...details };
    return new NextState(this.given, this.state, this.cordoned, [...this.transitions, transition]);
  }

  ownsCordon(key: string): boolean {
    return this.state.cordon?.owners.includes(key) ?? false;
  }

  /** Cordons the node for a resource. If someone else has already cordoned it, the cordon stays theirs. */
  withCordonFor(key: string): NextState {
    if (this.ownsCordon(key)) return this;
    const { owners = [], placedByDrover = !this.cordoned } = this.state.cordon ?? {};
    return this.with({ cordon: { owners: [...owners, key], placedByDrover } }, true);
  }

  /** The node is uncordoned when the last owner lets go, and only if it was Drover that cordoned it. */
  withoutCordonFor(key: string): NextState {
    const { cordon } = this.state;
    if (!cordon?.owners.includes(key)) return this;
    const owners = cordon.owners.filter((owner) => owner !== key);
    if (owners.length > 0) return this.with({ cordon: { ...cordon, owners } });
    return this.with({ cordon: undefined }, cordon.placedByDrover ? false : this.cordoned);
  }

  /** From here on the cordon is someone else's to lift, so no change of Drover's will. */
  withCordonHandedOver(): NextState {
    const { cordon } = this.state;
    return this.with({ cordon: cordon && { ...cordon, placedByDrover: false } }, true);
  }
}

/** What one part of a decision returns. */
export interface Update extends FollowUp {
  next: NextState;
}

/** Runs parts of a decision one after the other. Each sees what the ones before it did. */
export function inSequence(next: NextState, parts: Iterable<(next: NextState) => Update>): Update {
  let all: Update = { next };
  for (const part of parts) {
    const update = part(all.next);
    all = { next: update.next, ...both(all, update) };
  }
  return all;
}
