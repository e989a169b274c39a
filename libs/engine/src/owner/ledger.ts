import { Mutex } from 'async-mutex';
import {
  type ClusterOrders,
  departure,
  type NodeDecision,
  reportId,
  reviewDeparted,
  Tally,
  unwrittenMoves,
} from '#core';
import type { Grant, JournalEntry, NodeReport, Transition } from '#model';
import type { ClusterRecords, Lease, RecordChanges } from '#store';
import { changeTraceId, type NodeIdentity } from '#telemetry';

const noChanges = (): RecordChanges => ({
  reports: new Map(),
  launched: new Map(),
  spentGrants: new Set(),
  journal: [],
});

/** The owner's account of its cluster: the tally in memory, and the same in Redis for the API and the next owner. */
export class Ledger {
  readonly tally = new Tally();
  private readonly launches: Map<string, string>;
  private readonly flushing = new Mutex();
  private changes = noChanges();
  private traces: [NodeIdentity, Transition][] = [];
  private failure?: Error;

  constructor(
    private readonly lease: Lease,
    records: ClusterRecords,
    /** Hears of each transition once, after it is stored. */
    private readonly journalled: (node: NodeIdentity, transition: Transition) => void,
  ) {
    this.launches = records.launched;
    for (const report of records.reports.values()) this.tally.set(report);
    for (const grant of records.grants.values()) {
      this.tally.grant(grant);
      if (!this.tally.grants.has(grant.node)) this.changes.spentGrants.add(grant.node);
    }
  }

  launched(node: string): string | undefined {
    return this.launches.get(node);
  }

  setLaunched(node: string, pod: string | undefined): void {
    if (pod === this.launches.get(node)) return;
    if (pod) this.launches.set(node, pod);
    else this.launches.delete(node);
    this.changes.launched.set(node, pod);
  }

  private journal(report: NodeReport, entry: JournalEntry, transition: Transition): void {
    const node = { cluster: this.lease.cluster, name: report.name, uid: report.uid };
    this.changes.journal.push({ ...entry, cluster: node.cluster, traceId: changeTraceId(node, transition) });
    this.traces.push([node, transition]);
  }

  private journalMoves(before: NodeReport | undefined, after: NodeReport, { orders }: ClusterOrders): void {
    for (const entry of unwrittenMoves(before, after, Date.now())) {
      const { key = '', commit, from, to, time, reason } = entry;
      const revision = orders.get(key)?.revisions.find((each) => each.commit === commit);
      if (revision && from && to)
        this.journal(after, entry, {
          key,
          uid: revision.uid,
          commit: revision.commit,
          at: revision.at,
          from,
          to,
          time,
          since: before?.standings.find((standing) => standing.commit === commit)?.since,
          reason,
          message: entry.message,
        });
    }
  }

  private put(id: string, report: NodeReport | undefined): void {
    const granted = this.tally.grants.has(id);
    if (report) this.tally.set(report);
    else this.tally.delete(id);
    this.changes.reports.set(id, report);
    if (granted && !this.tally.grants.has(id)) this.changes.spentGrants.add(id);
  }

  /** Takes a node's report. Returns whether it differs from the last. */
  take({ report, transitions }: NodeDecision, orders: ClusterOrders): boolean {
    const before = this.tally.reports.get(report.name);
    if (JSON.stringify(before) === JSON.stringify(report)) return false;
    // The stored report carries the last sequence number journalled, so a write is journalled once across any crash.
    for (const transition of before?.seq === report.seq ? [] : transitions) {
      const { key, commit, from, to, time, reason, message } = transition;
      this.journal(
        report,
        { type: 'node', time, node: report.name, key, commit, from, to, reason, message },
        transition,
      );
    }
    this.journalMoves(before, report, orders);
    this.put(report.name, report);
    return true;
  }

  depart(last: NodeReport, orders: ClusterOrders): void {
    const gone = departure(last);
    this.journalMoves(last, gone, orders);
    this.put(last.name, undefined);
    this.setLaunched(last.name, undefined);
    if (gone.standings.length > 0) this.put(reportId(gone), gone);
  }

  reviewDeparted(gone: NodeReport, orders: ClusterOrders): void {
    const reviewed = reviewDeparted(gone, orders);
    if (JSON.stringify(reviewed) === JSON.stringify(gone)) return;
    if (reviewed) this.journalMoves(gone, reviewed, orders);
    this.put(reportId(gone), reviewed);
  }

  /** Returns whether they were given. A grant is in Redis before any node job can see it. */
  grant(grants: readonly Grant[], stamp: string): Promise<boolean> {
    return this.write(async () => {
      if (!(await this.lease.grant(grants, { stamp }))) return false;
      for (const grant of grants) {
        this.tally.grant(grant);
        if (this.tally.grants.has(grant.node)) this.changes.spentGrants.delete(grant.node);
        else this.changes.spentGrants.add(grant.node);
      }
      return true;
    });
  }

  /** Resolves once all that the ledger has been told is in Redis. Callers at the same time share a write. */
  flush(): Promise<void> {
    return this.write(async () => {
      const { changes, traces } = this;
      if (changes.reports.size + changes.launched.size + changes.spentGrants.size === 0) return;
      [this.changes, this.traces] = [noChanges(), []];
      await this.lease.record(changes);
      for (const [node, transition] of traces) this.journalled(node, transition);
    });
  }

  /** After a write that may or may not have landed, memory and Redis may differ, and only a new owner can tell. */
  private write<Result>(work: () => Promise<Result>): Promise<Result> {
    return this.flushing.runExclusive(async () => {
      if (this.failure) throw this.failure;
      try {
        return await work();
      } catch (error) {
        this.failure = error as Error;
        throw error;
      }
    });
  }
}
