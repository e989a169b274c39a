import type { Command } from 'commander';
import {
  type Acknowledgement,
  DroverError,
  Duration,
  type NodeStatus,
  resourceKey,
  type RolloutStatus,
  type VerificationCounts,
} from '#model';
import {
  clientCommand,
  type ClientOptions,
  commitNumber,
  parsedBy,
  resourceIn,
  withMessage,
} from '../arguments.js';
import { Client, route } from '../client.js';
import { PARTIAL, TIMED_OUT } from '../exit-codes.js';
import { complain, show, table, warn } from '../output.js';
import { pollStatus } from '../poll.js';
import { warnOfUnreachable } from '../unreachable-clusters.js';

/** The finished nodes that have not passed the last verification. */
async function notPassed(client: Client, resource: string) {
  const nodes = await client.list<NodeStatus>(route('nodes'), { resource, phase: 'Done' });
  return nodes.flatMap(({ cluster, name: node, changes }) => {
    const { verification = 'passed' } = changes.find(({ key }) => key === resource) ?? {};
    return verification === 'passed' ? [] : [{ cluster, node, result: verification }];
  });
}

function verificationView(counts: VerificationCounts, nodes: Awaited<ReturnType<typeof notPassed>>): string {
  const others = (['unchecked', 'waiting'] as const).flatMap((name) =>
    counts[name] ? `${counts[name]} ${name}` : [],
  );
  const rows = nodes.map(({ cluster, node, result }) => [`${cluster}/${node}`, result]);
  return [
    `${[`${counts.passed} passed`, `${counts.failed} failed`, ...others].join(', ')}.`,
    ...(rows.length > 0
      ? [table(['NODE', 'RESULT'], rows), `"drover task-logs CLUSTER/NODE" shows what a check printed.`]
      : []),
  ].join('\n\n');
}

async function verify(
  resource: string,
  {
    output,
    commit,
    message,
    timeout,
    ...server
  }: ClientOptions & { commit?: number; message?: string; timeout?: string },
): Promise<void> {
  const [kind, name] = resourceIn(resource);
  const key = resourceKey(kind, name);
  const client = await Client.connect(server);
  const path = route('rollouts', kind, name, 'verify');
  complain((await client.send<Acknowledgement>('POST', path, { body: { commit, message } })).message);

  // If the output is closed meanwhile, the command ends there, and must not pass for a success.
  process.exitCode = 1;
  let status: RolloutStatus | undefined;
  for await ([status] of pollStatus(client, [{ kind, name }], timeout))
    if (!status?.verification?.waiting) break;
  const [counts, unfinished] = [status?.verification, status && status.nodes.total - status.nodes.done];
  if (!counts)
    throw new DroverError('conflict', `${key} was changed meanwhile, or no cluster has reported on it.`);
  const { passed, failed, unchecked, waiting } = counts;
  if (passed + failed + unchecked + waiting === 0)
    throw new DroverError('conflict', `No node has finished ${key}, so nothing was checked.`);
  const nodes = failed + unchecked + waiting > 0 ? await notPassed(client, key) : [];
  show(output, { ...counts, nodes }, () => verificationView(counts, nodes));
  if (unfinished)
    warn([
      `Only nodes that are Done are checked, and that leaves out ${unfinished}. "drover status ${key}" says why.`,
    ]);
  if (waiting > 0) complain(`Stopped waiting after ${timeout ?? ''}. The checks go on.`);
  if (warnOfUnreachable(status) || failed + unchecked > 0) process.exitCode = PARTIAL;
  else process.exitCode = waiting > 0 ? TIMED_OUT : 0;
}

export function registerVerify(program: Command): void {
  withMessage(
    clientCommand(
      program,
      'verify <kind/name>',
      'Run only the checks again on finished nodes. Exits 3 if one fails or cannot be checked.',
    ),
  )
    .option('--commit <number>', 'refuse unless this is still the commit being rolled out', commitNumber)
    .option('--timeout <duration>', 'exit 4 after this long', parsedBy(Duration))
    .action(verify);
}
