import { own } from '#model';
import { isNewer, type Package } from './package.js';
import type { PackageSetSpec } from './spec.js';

/** The name under which `status` counts the nodes that have a package, wholly or in part. */
export const onHost = (name: string): string => `${name} on host`;

function packageWarnings(spec: Package, all: PackageSetSpec['packages']): (string | false | undefined)[] {
  const { interrupt, configInterrupts = {}, dependsOn = {}, scripts, uninstall } = spec;
  const interrupts = [interrupt ?? [], Object.values(configInterrupts)].flat();
  const gone = Object.keys(dependsOn).filter((other) => own(all, other)?.uninstall?.apply);
  return [
    interrupts.some(({ type, services }) => type === 'service' && !services?.length) &&
      'a service interrupt lists no services, so it only reloads systemd',
    interrupts.some(({ type, services }) => type !== 'service' && services?.length) &&
      '"services" has no effect in an interrupt of another type than service',
    gone.length > 0 &&
      !uninstall?.apply &&
      `it stays installed although it depends on ${gone.join(', ')}, which is to be uninstalled`,
    scripts &&
      uninstall?.enabled &&
      !scripts.uninstall &&
      'it has no uninstall script, so uninstalling only forgets it',
    scripts?.['post-interrupt'] !== undefined &&
      interrupts.length === 0 &&
      'it has no interrupt, so its post-interrupt script never runs',
  ];
}

export function warnings(spec: PackageSetSpec): string[] {
  const idle = (['autoTaintNewNodes', 'runtimeRequiredCordonAfter'] as const)
    .filter((field) => spec[field] && !spec.runtimeRequired)
    .map((field) => `${field} has no effect without runtimeRequired`);
  const ofPackages = Object.entries(spec.packages).flatMap(([name, each]) =>
    packageWarnings(each, spec.packages).flatMap((warning) =>
      warning ? [`package ${name}: ${warning}`] : [],
    ),
  );
  return [...idle, ...ofPackages];
}

/** A package that can be uninstalled must be, before the spec that says how is dropped. */
export function refusals(
  before: PackageSetSpec,
  after: PackageSetSpec,
  counts: Readonly<Record<string, number>>,
): string[] {
  return Object.entries(before.packages).flatMap(([name, old]) => {
    const kept = own(after.packages, name);
    if (!old.uninstall?.enabled || (kept && !isNewer(old.version, kept.version))) return [];
    const nodes = own(counts, onHost(name)) ?? 0;
    if (nodes === 0 && (!kept || old.uninstall.apply)) return [];
    const remedy = old.uninstall.apply
      ? 'Wait for its uninstall to finish'
      : 'Set its uninstall.apply first, and wait for that to finish';
    const held = nodes > 0 ? `, and is on ${nodes} of the nodes` : '';
    return [
      `Package ${name} cannot be ${kept ? 'downgraded' : 'removed'}: it has uninstall.enabled${held}. ${remedy}.`,
    ];
  });
}
