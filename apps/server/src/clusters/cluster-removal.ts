import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import { dropCluster, type Fleet, unreachable, withWhy } from '#core';
import { type Caller, Connector, Control, releaseCluster } from '#engine';
import { DroverError, type RemoveCluster } from '#model';
import { clock, ReportStore } from '#store';

const CLEANUP_WAIT = 30_000;
const FIRST_LIST_WAIT = 5000;

/** Removes clusters. It refuses to leave Drover's cordons, taints or running work behind, unless the mode is `orphan`. */
@Injectable()
export class ClusterRemoval {
  constructor(
    private readonly control: Control,
    private readonly reports: ReportStore,
    private readonly connector: Connector,
  ) {}

  async remove(caller: Caller, name: string, { mode, message }: RemoveCluster): Promise<void> {
    if (mode === 'cleanup') await this.cleanUp(caller, name, message);
    else if (mode !== 'orphan') await this.requireNodesListed(name);
    const before = await this.control.transact(caller, async (transaction) => {
      const { fleet } = transaction;
      fleet.cluster(name);
      const { claimed = 0, active = 0 } = (await this.reports.clusters()).get(name) ?? {};
      if (mode !== 'orphan' && claimed + active > 0) {
        throw new DroverError(
          'conflict',
          `Drover holds cordons or taints on ${claimed} of the nodes of ${name}, and is at work on ${active}. Add --cleanup to undo them first, or --orphan to leave them.`,
        );
      }
      dropCluster(transaction, name);
      transaction.audit('cluster remove', withWhy(mode ?? '', message), { cluster: name });
      return fleet;
    });
    await this.reports.forget(name);
    // An unreachable cluster keeps this installation's claim. The next installation to add it then needs --take-over.
    await this.releaseClaim(before, name).catch(() => undefined);
  }

  /** Tells the cluster's owner to undo its cordons and taints, and waits until it has. */
  private async cleanUp(caller: Caller, name: string, message = ''): Promise<void> {
    await this.control.transact(caller, (transaction) => {
      transaction.put({ clusters: { [name]: { ...transaction.fleet.cluster(name), leaving: true } } });
      transaction.audit('cluster cleanup', message, { cluster: name });
    });
    for (const until = clock.now() + CLEANUP_WAIT; clock.now() < until;) {
      await sleep(200);
      const report = (await this.reports.clusters()).get(name);
      if (report?.leaving && !unreachable(report, clock.now()) && report.claimed + report.active === 0)
        return;
    }
    throw new DroverError(
      'conflict',
      `Cluster ${name} is not clean yet; "drover nodes --cluster ${name}" shows why. Clean-up goes on, so run this again, or call it off with "drover cluster resume ${name}".`,
    );
  }

  /**
   * Until a cluster's nodes have been listed, as after a restore, its report counts no cordons or taints even
   * if there are some.
   */
  private async requireNodesListed(name: string): Promise<void> {
    (await this.control.refresh()).cluster(name);
    for (const until = clock.now() + FIRST_LIST_WAIT; clock.now() < until;) {
      if ((await this.reports.clusters()).get(name)?.seenAt !== undefined) return;
      await sleep(200);
    }
    throw new DroverError(
      'conflict',
      `Drover has not seen the nodes of ${name}, so it cannot tell what it holds there. Add --orphan to remove the cluster anyway.`,
    );
  }

  private async releaseClaim(fleet: Fleet, name: string): Promise<void> {
    const context = this.connector.contextOf(fleet, fleet.cluster(name));
    await this.connector.visit(name, context, (api) => releaseCluster(api.connection, fleet));
  }
}
