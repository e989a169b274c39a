import { z } from 'zod';
import type { Count } from './fields.js';
import { Check, NodePhase } from './node-state.js';

/** Where one node stands in one rollout. */
export const ChangeStatus = z.object({
  key: z.string(),
  commit: z.int(),
  phase: NodePhase,
  reason: z.string().optional(),
  message: z.string().optional(),
  since: z.int().optional(),
  deadline: z.int().optional(),
  /** The node was present when its cluster was released, so the wave waits for it. */
  member: z.boolean(),
  touched: z.boolean().optional(),
  group: z.string().optional(),
  zone: z.string().optional(),
  /** Names this failure, as `node#seq`. */
  failure: z.string().optional(),
  /** The failure halts nothing: a new node was catching up, or the work is unplanned. */
  forgiven: z.boolean().optional(),
  /** It failed this resource before, and is being tried again or awaits a corrected commit. */
  recovering: z.boolean().optional(),
  /** The commit does not select the node, and at most undoes an earlier one there. */
  unselected: z.boolean().optional(),
  /** The node has a condition that the resource repairs, and nothing that Drover knows of explains it. */
  unhealthy: z.boolean().optional(),
  /** The node was in trouble before this work began, so its deletion is not blamed on the work. */
  unplanned: z.boolean().optional(),
  /** The node's replacement has been asked for, so its deletion is expected. */
  replacing: z.boolean().optional(),
  /** The commit that the node must take first. */
  behind: z.int().optional(),
  /** That commit is not yet released to this cluster, so this rollout waits for that one's waves. */
  behindWave: z.boolean().optional(),
  /** The node is Done although the commit's work was not meant for it. `message` says why. */
  exempt: z.boolean().optional(),
  check: Check.optional(),
  /** Where the node stands with the last `drover verify`. */
  verification: z.enum(['waiting', 'passed', 'failed', 'unchecked']).optional(),
  /** The kind's own account of the node. */
  detail: z.record(z.string(), z.unknown()).optional(),
  /** Names under which the kind counts this node in the rollout's status. */
  counts: z.array(z.string()).optional(),
});
export type ChangeStatus = z.infer<typeof ChangeStatus>;

/** The pool of slots that `maxNodes` limits. A kind may name others, which have limits of their own. */
export const WORK_POOL = 'work';
/** The pool for readiness taints that have a limit, such as `maxTainted`. Its name is stored in grants. */
export const TAINT_POOL = 'gate';
/** The pool for the pods of `drover verify`. They change nothing, so no window or halt stops them. */
export const CHECK_POOL = 'checks';

/** A node's share of a budget, which it holds or asks for. */
export interface Slot {
  key: string;
  commit: number;
  /** The name of the pool. */
  lane: string;
  cordon: boolean;
  /** The change is of a kind that works on the host. Whatever its next step is, an edit or a reboot can give it another. */
  hostWork?: boolean;
  /** Its cordon does not count against `maxUnavailable`. */
  uncounted?: boolean;
  group?: string;
  zone?: string;
}

export interface SlotRequest extends Slot {
  /** The node is in service, so cordoning it takes room under `maxUnavailable`. */
  needsRoom: boolean;
  /** A step that is still ahead runs a task pod, so the API server must be known to admit it. */
  runsPods?: boolean;
  /** Lower goes first. */
  rank: number;
  /** The node's pods have yet to be looked at, so its rank is not known and it cannot be admitted. */
  unranked?: boolean;
  /** It completes work that is in flight, so a closed window does not stop it. */
  finishing?: boolean;
  /** The node has just joined, and catching up evicts no pod, so a closed window does not stop it. */
  joined?: boolean;
  /** The node is leaving maintenance and is still cordoned, so a closed window does not stop it. A freeze does. */
  returning?: boolean;
  /** The size of a pool other than `work`. */
  limit?: Count;
  /** For a readiness taint, which does not queue, and so goes on even while its rollout is blocked. */
  gate?: boolean;
}

/**
 * Permission for one node to take a slot. It holds only while the node's state has the sequence number `seq`, and every
 * write tests that state. So a grant is spent or void after one write, and no late write can use it again.
 */
export interface Grant extends SlotRequest {
  node: string;
  uid: string;
  seq: number;
  /** Its room has gone since it was given, so the node is to spend it unused. */
  withdrawn?: boolean;
}

/** All that the cluster job needs to know of one node. It is stored, so its fields keep their names. */
export interface NodeReport {
  name: string;
  uid: string;
  seq: number;
  ready: boolean;
  cordoned: boolean;
  controlPlane: boolean;
  /** Not yet in service, and so outside both budgets. */
  isNew: boolean;
  neverReady: boolean;
  /** The cordon and taints that Drover holds there. */
  claims: string[];
  /** Its status in each rollout that concerns it. */
  standings: ChangeStatus[];
  /** The slots that it has. */
  holds: Slot[];
  requests: SlotRequest[];
  warnings: { key?: string; message: string }[];
  /** Drover's own copy of what it must not take a kubelet's word for. The first release kept none. */
  verified?: {
    /** By claim id: each label and taint that a kubelet may not change, as it would be without Drover. */
    originals: Record<string, string>;
    /** The ids of those that Drover has changed. */
    claimed: string[];
    /** The ids of claims in the node's state that Drover has no reason to think it made. */
    unexplained?: string[];
    /** By resource: the `at` of the commit that the node has started. */
    commits: Record<string, number>;
  };
  /** The API server refuses every write of the node's state, so it cannot take a slot. */
  unwritable?: boolean;
  /** The failures of deleted nodes that had this name, which stand until they are accepted, retried or skipped. */
  inherited?: ChangeStatus[];
  /** The node is deleted. Its report stays for as long as a rollout must account for it. */
  gone?: boolean;
  /** It is deleted, and keeps its place in the budgets until a new node has taken it. */
  awaitsReplacement?: boolean;
  /** Set while it is in maintenance. If it is `uncounted`, it uses no room under `maxUnavailable`. */
  maintenance?: { uncounted?: boolean };
}

export const NodeCounts = z.object({
  total: z.int(),
  pending: z.int(),
  active: z.int(),
  done: z.int(),
  degraded: z.int(),
  excused: z.int(),
});
export type NodeCounts = z.infer<typeof NodeCounts>;

/** How the finished nodes have fared with the `drover verify` that was asked for at `requestedAt`. */
export const VerificationCounts = z.object({
  requestedAt: z.int(),
  waiting: z.int(),
  passed: z.int(),
  failed: z.int(),
  unchecked: z
    .int()
    .describe('They are down, ignored or in a paused cluster, or their check could not be run.'),
});
export type VerificationCounts = z.infer<typeof VerificationCounts>;

export interface Problem {
  node: string;
  phase: NodePhase;
  reason: string;
  message: string;
}

/** One cluster's account of one rollout. */
export interface RolloutSummary {
  turn: number;
  nodes: NodeCounts;
  /** Of the wave's own nodes: those unfinished, those Done, and those degraded or excused other than on purpose. */
  open: number;
  done: number;
  short: number;
  /** The failure of every node that `retry` would try again, as `node#seq`. */
  failures: string[];
  /** How many of them count toward a halt. */
  blamed: number;
  /** The first degraded and excused nodes. */
  problems: Problem[];
  counts: Record<string, number>;
  warnings: string[];
  waitsFor: number[];
  /** Why pending nodes are not being admitted. */
  waiting?: string;
  /** By the digest of a queue: why its nodes are not, where that is something else. */
  waitingIn?: Record<string, string>;
  /** Why no node may start, if a resource in `after` is not complete in the cluster. */
  after?: string;
  /** They wait for the calendar. */
  closed?: boolean;
  /** How many nodes the commit selects. */
  selected?: number;
  /** The first nodes that have failed, and are not degraded only because they are being tried again. */
  recovering?: string[];
  /** Why nodes still lack a commit that has finished in the cluster. */
  leftBehind?: string;
  /** Why failing nodes are left without their taint. */
  capped?: string;
  verification?: VerificationCounts;
  /** For a resource that repairs nodes: how many have one of its conditions. */
  unhealthy?: number;
  /** Why the cluster has reached its halt. */
  halt?: string;
}

/** The commits that a cluster's nodes depend on, and that compaction must therefore keep. */
export interface CommitsInUse {
  commits: number[];
  /** Every earlier commit of the same resource is needed too. */
  withHistory: number[];
}

export interface ClusterSummary {
  /** Why the cluster's view is not current, if it is not. */
  unreachable?: string;
  nodes: number;
  unavailable: number;
  maxUnavailable: number;
  /** How many nodes hold a cordon or taint of Drover's. */
  claimed: number;
  active: number;
  /** The nodes that have had a readiness taint the longest. */
  gated?: string[];
  /** How many nodes are in maintenance, and those that have been so the longest. */
  maintenance?: { count: number; nodes: string[] };
  /** How many deleted nodes wait for a new one. */
  awaitingReplacement?: number;
  leaving?: boolean;
  rollouts: Record<string, RolloutSummary>;
  /** The first release did not report this. */
  inUse?: CommitsInUse;
  warnings: string[];
}

/** A summary with the times at which its owner last vouched for it and last had a current view of the cluster. */
export interface ClusterReport extends ClusterSummary {
  reportedAt: number;
  seenAt?: number;
}

export const JournalEntry = z.object({
  time: z.int(),
  type: z.enum(['node', 'rollout', 'audit']),
  cluster: z.string().optional(),
  node: z.string().optional(),
  key: z.string().optional(),
  commit: z.int().optional(),
  from: NodePhase.optional(),
  to: NodePhase.optional(),
  reason: z.string().optional(),
  message: z.string().optional(),
  actor: z.string().optional(),
  traceId: z.string().optional(),
});
export type JournalEntry = z.infer<typeof JournalEntry>;
