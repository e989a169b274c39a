import { z } from 'zod';
import { type Conversion, type Converter, NODEWRIGHT_PREFIXES } from '#kinds';
import { Duration, fields, LabelSelector, millis, Name, requirements } from '#model';
import { convertPackage, PackageName, packageOf } from './nodewright-package.js';
import { metadataOf, type ObjectMeta, objectOf } from './object.js';

const flag = z.boolean().optional();

const specOf = (kind: string) =>
  fields({
    nodeSelectors: LabelSelector.optional(),
    priority: z.int().min(1).optional(),
    sequencing: z.enum(['node', 'all']).optional(),
    serial: flag,
    pause: flag,
    interruptionBudget: fields({
      percent: z.int().min(0).max(100).nullish(),
      count: z.int().min(0).nullish(),
    }).nullish(),
    deploymentPolicy: Name.optional(),
    deploymentPolicyOptions: fields({ resetBatchStateOnCompletion: flag }).nullish(),
    podNonInterruptLabels: LabelSelector.optional(),
    additionalTolerations: z.array(z.looseObject({})).nullish(),
    runtimeRequired: flag,
    autoTaintNewNodes: flag,
    runtimeRequiredCordonAfter: flag,
    drainConfig: fields({
      disableEviction: flag.nullable(),
      deleteEmptyDirData: flag.nullable(),
      force: flag.nullable(),
      ignoreDaemonSets: flag.nullable(),
      timeout: Duration.nullish(),
      gracePeriod: Duration.nullish(),
    }).nullish(),
    packages: z.record(PackageName, packageOf(kind)).nullish(),
  }).superRefine(({ interruptionBudget, deploymentPolicy, packages }, context) => {
    const refuse = (path: string[], message: string) => context.addIssue({ code: 'custom', path, message });
    const budgets = [interruptionBudget?.percent, interruptionBudget?.count].filter(
      (each) => typeof each === 'number',
    );
    if (budgets.length > 1) refuse(['interruptionBudget'], 'has both percent and count');
    if (budgets.length > 0 && deploymentPolicy)
      refuse(['interruptionBudget'], 'cannot go with deploymentPolicy');
    for (const [key, { name = key }] of Object.entries(packages ?? {}))
      if (name !== key) refuse(['packages', key, 'name'], `must be "${key}", or be left out`);
  });
type Spec = z.infer<ReturnType<typeof specOf>>;

const unlessEmpty = (selector: LabelSelector = {}) =>
  requirements(selector).length > 0 ? selector : undefined;

/** NodeWright rounds a budget of 0 up to one node. */
function budgetOf({ interruptionBudget }: Spec): number | string | undefined {
  const { count, percent } = interruptionBudget ?? {};
  if (typeof percent === 'number') return percent > 0 ? `${percent}%` : 1;
  return typeof count === 'number' ? Math.max(1, count) : undefined;
}

function rolloutOf(spec: Spec, held: boolean): object {
  const { deleteEmptyDirData, force, timeout, gracePeriod } = spec.drainConfig ?? {};
  const selector = unlessEmpty(spec.podNonInterruptLabels);
  const drain = {
    ...(selector && { waitForPods: { selector } }),
    ...(gracePeriod && { gracePeriod }),
    ...(deleteEmptyDirData === false && { emptyDir: 'block' }),
    ...(force === false && { unmanaged: 'block' }),
  };
  return {
    ...(spec.deploymentPolicy ? { policy: spec.deploymentPolicy } : { maxNodes: budgetOf(spec) ?? '100%' }),
    ...(Object.keys(drain).length > 0 && { drain }),
    ...(timeout && millis(timeout) > 0 && { timeouts: { drain: timeout } }),
    ...(held && { paused: true }),
  };
}

function warningsOf(spec: Spec): string[] {
  const { disableEviction, ignoreDaemonSets, timeout } = spec.drainConfig ?? {};
  return [
    !unlessEmpty(spec.nodeSelectors) && 'nodeSelectors is empty, and so selects every node',
    !spec.deploymentPolicy &&
      budgetOf(spec) === undefined &&
      "interruptionBudget is not set, so all nodes of a cluster may be worked on at once; only cordons are limited, by the cluster's maxUnavailable",
    spec.sequencing === 'all' &&
      'sequencing has no effect: each node goes on to the next set as soon as it has finished this one',
    spec.serial !== undefined && 'serial has no effect: a node always runs one package at a time',
    spec.pause !== undefined && 'pause has no effect; use "drover pause"',
    spec.deploymentPolicyOptions &&
      'deploymentPolicyOptions has no effect: every commit starts its ramp afresh',
    spec.additionalTolerations?.length &&
      'additionalTolerations has no effect: task pods tolerate every taint, so tainted nodes are worked on too',
    unlessEmpty(spec.podNonInterruptLabels) &&
      'podNonInterruptLabels: a node waits for these pods uncordoned, and is excused until they end if that takes over 24h',
    disableEviction &&
      'drainConfig.disableEviction has no effect: pods are evicted, within their disruption budgets',
    ignoreDaemonSets === false && 'drainConfig.ignoreDaemonSets has no effect: DaemonSet pods always stay',
    timeout &&
      millis(timeout) === 0 &&
      'drainConfig.timeout of 0 has no effect: every drain has a deadline, 30m by default',
  ].flatMap((warning) => (warning ? [`spec.${warning}`] : []));
}

function convert({ metadata, spec }: { metadata: ObjectMeta; spec: Spec }): Conversion {
  const { priority, runtimeRequired, autoTaintNewNodes, runtimeRequiredCordonAfter } = spec;
  const packages = Object.entries(spec.packages ?? {}).map(([key, each]) => ({
    key,
    ...convertPackage(key, each),
  }));
  // Someone stopped this resource on purpose, and importing it must not set it going.
  const switches = NODEWRIGHT_PREFIXES.flatMap((prefix) => [`${prefix}/pause`, `${prefix}/disable`]);
  const held = switches.find((key) => metadata.annotations?.[key] === 'true');
  return {
    resource: {
      kind: 'PackageSet',
      metadata: metadataOf(metadata),
      spec: {
        nodes: unlessEmpty(spec.nodeSelectors) ?? 'all',
        priority,
        rollout: rolloutOf(spec, held !== undefined),
        packages: Object.fromEntries(packages.map(({ key, spec: converted }) => [key, converted])),
        runtimeRequired,
        autoTaintNewNodes,
        runtimeRequiredCordonAfter,
      },
    },
    warnings: [
      ...(held
        ? [`the annotation ${held} pauses its rollout, and later changes to its nodes wait behind it`]
        : []),
      ...warningsOf(spec),
      ...packages.flatMap(({ warnings }) => warnings),
    ],
  };
}

const converterOf = (group: string, kind: string): Converter => ({
  apiVersion: `${group}/v1alpha1`,
  kind,
  schema: objectOf(specOf(kind)).transform(convert),
});

export const skyhook = converterOf('skyhook.nvidia.com', 'Skyhook');
export const nodeWright = converterOf('nodewright.nvidia.com', 'NodeWright');
