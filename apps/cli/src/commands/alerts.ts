import type { Command } from 'commander';
import type { Alert } from '#model';
import { clientCommand, type ClientOptions } from '../arguments.js';
import { Client, route } from '../client.js';
import { ago, show, table } from '../output.js';

function alertsView(alerts: Alert[]): string {
  if (alerts.length === 0) return 'No alert is firing.';
  return table(
    ['ALERT', 'SEVERITY', 'FIRED', 'SUMMARY'],
    alerts.map(({ name, severity, firedAt, resolvedAt, summary }) => [
      name,
      resolvedAt === undefined ? severity : `resolved ${ago(resolvedAt)}`,
      ago(firedAt),
      summary,
    ]),
  );
}

export function registerAlerts(program: Command): void {
  clientCommand(program, 'alerts', 'List the alerts that are firing.')
    .option('--resolved', 'also the last that have resolved')
    .action(async ({ resolved, output, dataDir }: ClientOptions & { resolved?: boolean }) => {
      const items = await (await Client.connect(dataDir)).list<Alert>(route('alerts'), { resolved });
      show(output, { items }, () => alertsView(items));
    });
}
