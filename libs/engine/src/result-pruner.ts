import { Mutex } from 'async-mutex';
import { isInForce } from '#core';
import { messageOf } from '#model';
import { clock, type Database, type ResultStore, takeTurn } from '#store';
import type { Log } from '#telemetry';
import type { Control } from './control.js';

export interface ResultPrunerContext {
  database: Database;
  control: Control;
  results: ResultStore;
  /** In milliseconds. */
  retention: number;
  log: Log;
}

const HOUR = 3_600_000;

/** Drops results once they have not been in force for the retention: their commit, cluster or node has gone. */
export class ResultPruner {
  private readonly running = new Mutex();
  private readonly interval: number;
  private dueAt = 0;

  constructor(private readonly context: ResultPrunerContext) {
    this.interval = Math.min(HOUR, context.retention / 4);
  }

  /** Every replica calls this often, and in each interval one of them acts. What a failure leaves is for the next run. */
  async run(): Promise<void> {
    const { database, log } = this.context;
    if (this.running.isLocked() || clock.now() < this.dueAt) return;
    this.dueAt = clock.now() + this.interval;
    await this.running
      .runExclusive(async () => {
        if (await takeTurn(database, 'results', this.interval)) await this.prune();
      })
      .catch((error: unknown) => log.warn(`Old results could not be dropped: ${messageOf(error)}`));
  }

  /** Resolves once no write of its own is under way. */
  close(): Promise<void> {
    this.dueAt = Infinity;
    return this.running.waitForUnlock();
  }

  private async prune(): Promise<void> {
    const { control, results, retention } = this.context;
    const [fleet, now] = [await control.refresh(), clock.now()];
    // What was in force at the last run may have stayed so until this one.
    const cutoff = now - retention - this.interval;
    for (const key of fleet.keysInForce) {
      for (const rollout of fleet.followed(key)) {
        const groups = (await results.groupsOf(fleet.revision(rollout))).filter((each) =>
          isInForce(fleet, each),
        );
        await results.touch(groups, now);
        for (const group of groups)
          if (group.at < cutoff) await results.dropDeletedBefore(group, now - retention);
      }
    }
    await results.dropUntouchedSince(cutoff);
  }
}
