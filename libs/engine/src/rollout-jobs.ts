import { decideRollout, same } from '#core';
import type { ReportStore } from '#store';
import type { Control } from './control.js';
import type { JobQueue, QueueFactory } from './queues.js';

/** Wake-ups this close together share a job, which reads every cluster's summary whichever of them asked. */
const GATHER = 15;

/** Moves rollouts through their waves. Any replica may run any of these jobs, since each is one compare-and-set. */
export class RolloutJobs {
  private readonly queue: JobQueue;
  private readonly due = new Set<string>();
  private timer?: NodeJS.Timeout;

  constructor(
    private readonly control: Control,
    private readonly reports: ReportStore,
    openQueue: QueueFactory,
  ) {
    this.queue = openQueue({ name: 'rollouts', concurrency: 1, run: ({ name }) => this.run(name) });
  }

  wake(key: string): void {
    this.due.add(key);
    this.timer ??= setTimeout(() => {
      for (const name of this.due) this.queue.add({ type: 'rollout', name });
      this.due.clear();
      this.timer = undefined;
    }, GATHER);
  }

  /** Soaks end and clusters fall silent with no event, so running rollouts are also looked at on every tick. */
  wakeRunning(): void {
    for (const [key, lineage] of this.control.fleet.lineages)
      if (lineage.at(-1)?.state === 'running') this.wake(key);
  }

  async run(key: string): Promise<void> {
    await this.control.transact({ author: 'drover' }, async (transaction) => {
      if (!transaction.fleet.lineages.has(key)) return;
      const reports = await this.reports.clusters();
      for (const stored of transaction.fleet.followed(key)) {
        const { rollout, journal } = decideRollout(transaction.fleet, stored, reports, Date.now());
        if (!same(stored, rollout)) transaction.putRollout(rollout);
        transaction.journal.push(...journal);
      }
    });
  }

  close(): void {
    clearTimeout(this.timer);
    this.queue.close();
  }
}
