import { type Command, Option } from 'commander';
import { stringify } from 'yaml';
import {
  type ClusterChange,
  type ClusterCheck,
  type ClusterStatus,
  DroverError,
  kubeContextNames,
  messageOf,
  type SetCluster,
  writeKubeContext,
} from '#model';
import { showAcknowledgement, showList } from '../answers.js';
import { clientCommand, type ClientOptions, withMessage } from '../arguments.js';
import { withBootstrap } from '../bootstrap.js';
import { Client, route } from '../client.js';
import { type ClusterOptions, nameForContext, requestOf, withSettings } from '../cluster-options.js';
import { inlineKubeContext, readText } from '../files.js';
import { ago, complain, say, show, table, warn } from '../output.js';
import { serverCheck } from '../server-check.js';
import { forecastLines } from '../views/plan.js';

/** `verb` stands in for the list of changes, where the command's own name says what they are. */
function changeView(
  { cluster: { name }, outcome, changes, plan, forecast = {} }: ClusterChange,
  dryRun = false,
  verb?: string,
): string {
  const what = verb ?? (outcome === 'changed' ? `changed: ${changes.join(', ')}` : outcome);
  const paused = plan.length > 0;
  return [
    `Cluster ${name} ${dryRun ? 'would be ' : ''}${what}.`,
    ...(paused ? [`It ${dryRun ? 'would be' : 'is'} left paused, because:`] : []),
    ...[...plan, ...forecastLines(forecast)].map((line) => `  ${line}`),
    ...(dryRun ? ['Nothing was changed.'] : paused ? [`Go on with "drover cluster resume ${name}".`] : []),
  ].join('\n');
}

function showChange(change: ClusterChange, { output, dryRun }: ClusterOptions, verb?: string): void {
  warn(change.warnings);
  show(output, change, () => changeView(change, dryRun, verb));
}

/** Adds or changes a cluster as the options say. `text` is the kubeconfig, if it has been read. */
async function save(
  client: Client,
  verb: 'add' | 'set',
  name: string,
  options: ClusterOptions,
  text?: string,
) {
  const send = (body: SetCluster) =>
    verb === 'add'
      ? client.send<ClusterChange>('POST', route('clusters'), { body: { name, ...body } })
      : client.send<ClusterChange>('PATCH', route('clusters', name), { body });
  const { kubeconfig: file, context, bootstrap, ...others } = options;
  if (!bootstrap || file === undefined) return send(await requestOf(options, text));

  const settings = await requestOf(others);
  const admin = await inlineKubeContext(file, text ?? (await readText(file)), context);
  return withBootstrap(admin, file, {
    check: await serverCheck(client, verb, name, settings),
    send: (account) => send({ ...settings, kubeconfig: writeKubeContext(account) }),
  });
}

/** One context that fails does not keep the others out. */
async function addAll(client: Client, options: ClusterOptions & { kubeconfig: string }): Promise<void> {
  const text = await readText(options.kubeconfig);
  const contexts = kubeContextNames(text, options.kubeconfig);
  if (contexts.length === 0) throw new DroverError('invalid', `${options.kubeconfig}: has no context.`);
  const items: ClusterChange[] = [];
  for (const context of contexts) {
    try {
      const added = await save(client, 'add', nameForContext(context), { ...options, context }, text);
      warn(added.warnings.map((warning) => `${added.cluster.name}: ${warning}`));
      items.push(added);
    } catch (error) {
      const causes = error instanceof DroverError ? error.causes : [];
      complain([`error: context ${context}: ${messageOf(error)}`, ...causes].join('\n  '));
      process.exitCode = 1;
    }
  }
  show(options.output, { items }, () => items.map((each) => changeView(each, options.dryRun)).join('\n'));
}

async function setPaused(name: string, paused: boolean, options: ClusterOptions): Promise<void> {
  const client = await Client.connect(options.dataDir);
  const [body, verb] = [{ paused, message: options.message }, paused ? 'paused' : 'resumed'];
  showChange(await client.send<ClusterChange>('PATCH', route('clusters', name), { body }), options, verb);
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

function resultOf({ ok, warning }: ClusterCheck['checks'][number]): string {
  if (!ok) return 'FAILED';
  return warning ? 'warning' : 'ok';
}

export function registerCluster(program: Command): void {
  const cluster = program.command('cluster').description('Register and manage clusters.');

  withSettings(
    clientCommand(cluster, 'add [name]', 'Register a cluster.')
      .requiredOption('--kubeconfig <file>', 'its kubeconfig')
      .addOption(
        new Option('--all-contexts', 'in place of a name: add every context, named after it').conflicts(
          'context',
        ),
      ),
  ).action(async (name: string | undefined, options: ClusterOptions & { kubeconfig: string }) => {
    if ((name === undefined) !== (options.allContexts === true))
      throw new DroverError('invalid', 'Give the cluster a name, or else --all-contexts.');
    const client = await Client.connect(options.dataDir);
    if (name === undefined) await addAll(client, options);
    else showChange(await save(client, 'add', name, options), options);
  });

  cluster
    .command('rbac')
    .description("Print Drover's namespace, service account and least-privilege role. It needs no server.")
    .action(async () => {
      const { accountManifests } = await import('#kube');
      say(
        accountManifests()
          .map((manifest) => stringify(manifest))
          .join('---\n')
          .trimEnd(),
      );
    });

  clientCommand(cluster, 'list', 'List the clusters and their health.').action((options: ClientOptions) =>
    showList(options, route('clusters'), clustersView),
  );

  withSettings(
    clientCommand(cluster, 'set <name>', "Change a cluster's labels, limits or credential.").option(
      '--kubeconfig <file>',
      'a new kubeconfig for the same cluster',
    ),
  ).action(async (name: string, options: ClusterOptions) => {
    const client = await Client.connect(options.dataDir);
    showChange(await save(client, 'set', name, options), options);
  });

  clientCommand(
    cluster,
    'check <name>',
    'Test whether Drover can work in a cluster. It changes nothing.',
  ).action(async (name: string, options: ClientOptions) => {
    const check = await (
      await Client.connect(options.dataDir)
    ).get<ClusterCheck>(route('clusters', name, 'check'));
    show(options.output, check, () =>
      table(
        ['CHECK', 'RESULT', 'DETAIL'],
        check.checks.map((each) => [each.name, resultOf(each), each.message]),
      ),
    );
    if (!check.ok) process.exitCode = 1;
  });

  withMessage(clientCommand(cluster, 'pause <name>', 'Admit no node in a cluster.')).action(
    (name: string, options: ClusterOptions) => setPaused(name, true, options),
  );
  withMessage(clientCommand(cluster, 'resume <name>', "Lift a cluster's pause.")).action(
    (name: string, options: ClusterOptions) => setPaused(name, false, options),
  );

  withMessage(
    clientCommand(
      cluster,
      'remove <name>',
      'Forget a cluster. Refused while Drover holds cordons or taints there.',
    ),
  )
    .option('--cleanup', "first undo Drover's cordons, taints, labels and annotations")
    .addOption(new Option('--orphan', 'leave the nodes as they are').conflicts('cleanup'))
    .action((name: string, options: ClusterOptions & { cleanup?: boolean; orphan?: boolean }) => {
      const query = {
        mode: (['cleanup', 'orphan'] as const).find((mode) => options[mode]),
        message: options.message,
      };
      return showAcknowledgement(options, 'DELETE', route('clusters', name), query);
    });
}
