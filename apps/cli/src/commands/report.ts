import type { Command } from 'commander';
import { z } from 'zod';
import { csvHeading, csvRows, type NodeResult, resourceKey, resultColumns, type RolloutStatus } from '#model';
import { clientCommand, type ClientOptions, commitNumber, parsedBy, resourceIn } from '../arguments.js';
import { Client, route, unlessNotFound } from '../client.js';
import { type Format, show, showCsv } from '../output.js';
import { warnOfUnreachable } from '../unreachable-clusters.js';
import { reportView } from '../views/results.js';

interface ReportOptions extends Omit<ClientOptions, 'output'> {
  output: Format | 'csv';
  commit?: number;
  run?: number;
}

async function report(resource: string, { output, commit, run, ...server }: ReportOptions): Promise<void> {
  const [kind, name] = resourceIn(resource);
  const key = resourceKey(kind, name);
  const client = await Client.connect(server);
  const items = await client.list<NodeResult>(route('rollouts', kind, name, 'results'), { commit, run });
  const columns = resultColumns(key);
  if (output === 'csv') showCsv(csvHeading(columns), csvRows(columns, items));
  else show(output, { items }, () => reportView(key, items));
  // Results outlive their rollout.
  const status = await client
    .get<RolloutStatus>(route('rollouts', kind, name), { commit: run ? items[0]?.commit : commit })
    .catch(unlessNotFound);
  warnOfUnreachable(status);
}

export function registerReport(program: Command): void {
  clientCommand(
    program,
    'report <kind/name>',
    'Show what a commit came to on each node, deleted ones included.',
    ['csv'],
  )
    .option('--commit <number>', 'an earlier commit', commitNumber)
    .option('--run <number>', 'an earlier run of a schedule', parsedBy(z.int('must be a run number').min(1)))
    .action(report);
}
