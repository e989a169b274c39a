import type { Command } from 'commander';
import type { Alert } from '#model';
import { showList } from '../answers.js';
import { clientCommand, type ClientOptions } from '../arguments.js';
import { route } from '../client.js';
import { ago, table } from '../output.js';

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
    .action((options: ClientOptions & { resolved?: boolean }) =>
      showList(options, route('alerts'), alertsView, { resolved: options.resolved }),
    );
}
