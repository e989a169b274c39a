import type { PackageInterrupt, PackageRunInput, TaskRequest, TaskVerdict } from '#model';

/** The file in which a simulated host lists the package stages and interrupts that it has been through. */
export const PACKAGE_LOG = '/var/log/packages';

interface Disk {
  files: Map<string, string>;
}

function log({ files }: Disk, lines: string[]) {
  files.set(PACKAGE_LOG, (files.get(PACKAGE_LOG) ?? '') + lines.map((line) => `${line}\n`).join(''));
  return { ok: true, changed: true };
}

/** Stand-ins for the runner's package actions. No image is pulled and no script is run. */
export const PACKAGE_ACTIONS: Record<
  string,
  (host: Disk, request: TaskRequest) => Omit<TaskVerdict, 'v'> & { changed?: boolean }
> = {
  'package-probe': () => ({ ok: true }),
  'package-check': ({ files }) =>
    files.has(PACKAGE_LOG) ? { ok: true } : { ok: false, message: 'No package is installed.', exitCode: 1 },
  'package-run': (host, { input }) => {
    const { packages, stages } = input as PackageRunInput;
    const title = (index: number) => `${packages[index]?.name ?? ''} ${packages[index]?.version ?? ''}`;
    return log(
      host,
      stages.map((run) => `${title(run.package)} ${run.stage}`),
    );
  },
  'package-interrupt': (host, { input }) => {
    const interrupt = input as PackageInterrupt;
    return log(host, [
      [interrupt.type, ...(interrupt.type === 'service' ? interrupt.services : [])].join(' '),
    ]);
  },
};
