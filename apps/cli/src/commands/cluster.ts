import { type Command, Option } from 'commander';
import {
  type Acknowledgement,
  type ClusterChange,
  type ClusterCheck,
  clusterFields,
  type ClusterStatus,
  Count,
  DroverError,
  type SetCluster,
  writeKubeContext,
} from '#model';
import { clientCommand, type ClientOptions, parsedBy, repeated } from '../arguments.js';
import { Client, route } from '../client.js';
import { inlineKubeContext, readText } from '../files.js';
import { ago, show, table, warn } from '../output.js';

interface ClusterOptions
  extends ClientOptions, Pick<SetCluster, 'maxUnavailable' | 'concurrency' | 'qps' | 'runnerImage'> {
  kubeconfig?: string;
  context?: string;
  label?: string[];
}

const withSettings = (command: Command): Command =>
  command
    .option('--context <name>', 'the context of the kubeconfig to use (default: its current one)')
    .option(
      '--label <key=value>',
      'a label for selectors and waves; repeatable, and KEY- removes one',
      repeated,
    )
    .option(
      '--max-unavailable <count>',
      'nodes that may be cordoned or not Ready at once (default 10%)',
      parsedBy(Count),
    )
    .option('--concurrency <number>', 'node jobs at once (default 32)', parsedBy(clusterFields.concurrency))
    .option(
      '--qps <number>',
      'requests a second to the API server (default 200)',
      parsedBy(clusterFields.qps),
    )
    .option('--runner-image <image>', "the image of this cluster's task pods");

function labelIn(text: string): [string, string | null] {
  const equals = text.indexOf('=');
  if (equals > 0) return [text.slice(0, equals), text.slice(equals + 1)];
  if (text.endsWith('-')) return [text.slice(0, -1), null];
  throw new DroverError('invalid', `--label ${text} is not of the form KEY=VALUE.`);
}

async function requestOf({
  kubeconfig,
  context,
  label,
  maxUnavailable,
  concurrency,
  qps,
  runnerImage,
}: ClusterOptions): Promise<SetCluster> {
  if (context !== undefined && kubeconfig === undefined)
    throw new DroverError('invalid', '--context goes with --kubeconfig.');
  const inline =
    kubeconfig === undefined
      ? undefined
      : await inlineKubeContext(kubeconfig, await readText(kubeconfig), context);
  return {
    kubeconfig: inline && writeKubeContext(inline),
    labels: label && Object.fromEntries(label.map(labelIn)),
    maxUnavailable,
    concurrency,
    qps,
    runnerImage,
  };
}

function showChange(change: ClusterChange, { output }: ClientOptions, outcome: string): void {
  const { name } = change.cluster;
  const paused = [
    'It is left paused, because:',
    ...change.plan.map((line) => `  ${line}`),
    `Go on with "drover cluster resume ${name}".`,
  ];
  warn(change.warnings);
  show(output, change, () =>
    [`Cluster ${name} ${outcome}.`, ...(change.plan.length > 0 ? paused : [])].join('\n'),
  );
}

async function change(
  name: string,
  body: SetCluster,
  options: ClientOptions,
  outcome: string,
): Promise<void> {
  const client = await Client.connect(options.dataDir);
  showChange(await client.send<ClusterChange>('PATCH', route('clusters', name), { body }), options, outcome);
}

function clustersView(clusters: ClusterStatus[]): string {
  if (clusters.length === 0)
    return 'There is no cluster. Add one with "drover cluster add NAME --kubeconfig FILE".';
  const rows = clusters.map((cluster) => [
    cluster.name,
    [cluster.health, cluster.paused && 'Paused', cluster.leaving && 'Leaving'].filter(Boolean).join(','),
    cluster.nodes,
    `${cluster.unavailable} (max ${cluster.maxUnavailable})`,
    ago(cluster.lastSeen),
    Object.entries(cluster.labels)
      .map(([key, value]) => `${key}=${value}`)
      .join(','),
  ]);
  const notes = clusters.flatMap(({ name, health, reason = '', warnings }) => [
    ...(health === 'Unreachable' ? [`${name} is unreachable: ${reason}`] : []),
    ...warnings.map((warning) => `warning: ${name}: ${warning}`),
  ]);
  return [table(['NAME', 'HEALTH', 'NODES', 'UNAVAILABLE', 'LAST SEEN', 'LABELS'], rows), ...notes].join(
    '\n',
  );
}

export function registerCluster(program: Command): void {
  const cluster = program.command('cluster').description('Register and manage clusters.');

  withSettings(
    clientCommand(cluster, 'add <name>', 'Register a cluster.').requiredOption(
      '--kubeconfig <file>',
      'its kubeconfig',
    ),
  ).action(async (name: string, options: ClusterOptions) => {
    const body = { name, ...(await requestOf(options)) };
    const client = await Client.connect(options.dataDir);
    showChange(await client.send<ClusterChange>('POST', route('clusters'), { body }), options, 'added');
  });

  clientCommand(cluster, 'list', 'List the clusters and their health.').action(
    async (options: ClientOptions) => {
      const items = await (await Client.connect(options.dataDir)).list<ClusterStatus>(route('clusters'));
      show(options.output, { items }, () => clustersView(items));
    },
  );

  withSettings(
    clientCommand(cluster, 'set <name>', "Change a cluster's labels, limits or credential.").option(
      '--kubeconfig <file>',
      'a new kubeconfig for the same cluster',
    ),
  ).action(async (name: string, options: ClusterOptions) =>
    change(name, await requestOf(options), options, 'changed'),
  );

  clientCommand(cluster, 'check <name>', "Test a cluster's identity and Drover's permissions there.").action(
    async (name: string, options: ClientOptions) => {
      const check = await (
        await Client.connect(options.dataDir)
      ).get<ClusterCheck>(route('clusters', name, 'check'));
      show(options.output, check, () =>
        table(
          ['CHECK', 'RESULT', 'DETAIL'],
          check.checks.map((each) => [each.name, each.ok ? 'ok' : 'FAILED', each.message]),
        ),
      );
      if (!check.ok) process.exitCode = 1;
    },
  );

  clientCommand(cluster, 'pause <name>', 'Admit no node in a cluster.').action(
    (name: string, options: ClientOptions) => change(name, { paused: true }, options, 'paused'),
  );
  clientCommand(cluster, 'resume <name>', "Lift a cluster's pause.").action(
    (name: string, options: ClientOptions) => change(name, { paused: false }, options, 'resumed'),
  );

  clientCommand(
    cluster,
    'remove <name>',
    'Forget a cluster. Refused while Drover holds cordons or taints there.',
  )
    .option('--cleanup', "first undo Drover's cordons, taints, labels and annotations")
    .addOption(new Option('--orphan', 'leave the nodes as they are').conflicts('cleanup'))
    .action(async (name: string, options: ClientOptions & { cleanup?: boolean; orphan?: boolean }) => {
      const query = { mode: (['cleanup', 'orphan'] as const).find((mode) => options[mode]) };
      const answer = await (
        await Client.connect(options.dataDir)
      ).send<Acknowledgement>('DELETE', route('clusters', name), { query });
      show(options.output, answer, () => answer.message);
    });
}
