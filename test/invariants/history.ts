import type { Count, Node } from '#model';

/** A pod as far as the checker cares: one of Drover's tasks, or a workload that a drain must move. */
export interface RecordedPod {
  name: string;
  node: string;
  /** The `drover.dev/task` label. Workloads have none. */
  task?: string;
}

/** Something that an API server stored, or that a host did. Nothing here is Drover's own account. */
export type Happening =
  | { type: 'node' | 'node-deleted'; node: Node }
  | { type: 'pod' | 'pod-deleted'; pod: RecordedPod }
  /** A task changed a host. Work that a guard or a receipt turned away is not recorded. */
  | { type: 'host'; node: string; intent: string; action: string; reboots: boolean }
  /** What users have allowed from here on. A limit that is never stated is not checked. */
  | { type: 'limits'; maxUnavailable: Count; maxNodes: Record<string, Count> };

export type Recorded = Happening & { time: number };

/** One cluster's history, in the order in which it was stored. */
export type History = readonly Recorded[];
