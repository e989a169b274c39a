import type { BootcHost, BootcInput, Deployment } from '#model';
import { TaskFailure } from '../failure.js';
import { requireCommand } from '../host.js';
import type { Task } from '../task.js';

/** What is read of `bootc status`. Older releases leave fields out. The service checks the types of what it is sent. */
interface Status {
  status?: Partial<Record<'booted' | 'staged' | 'rollback', Entry | null>> & { rollbackQueued?: boolean };
}

interface Entry {
  image?: { image?: { image?: string }; imageDigest?: string; version?: string | null } | null;
  incompatible?: boolean;
  downloadOnly?: boolean;
  softRebootCapable?: boolean;
}

const unsupported = (message: string) => new TaskFailure(message, 'HostUnsupported');

function deployment(entry: Entry | null | undefined): Deployment | undefined {
  const { image, imageDigest: digest, version } = entry?.image ?? {};
  if (!entry || !image?.image || !digest) return undefined;
  return {
    image: image.image,
    digest,
    // It is a label of the image, and can be any text of any length.
    version: version?.replace(/[^\x20-\x7e]/g, '?').slice(0, 64),
    ...(entry.downloadOnly && { locked: true }),
    ...(entry.softRebootCapable && { softRebootCapable: true }),
  };
}

export function parseStatus(json: string): BootcHost {
  let status: Status['status'];
  try {
    ({ status } = JSON.parse(json) as Status);
  } catch {
    throw unsupported('"bootc status" did not print JSON.');
  }
  if (status?.booted?.incompatible)
    throw unsupported('The host has local rpm-ostree changes, which bootc cannot carry to another image.');
  const booted = deployment(status?.booted);
  if (!booted) throw unsupported('"bootc status" shows no booted image, so this is not a bootc host.');
  return {
    booted,
    staged: deployment(status?.staged),
    rollback: deployment(status?.rollback),
    ...(status?.rollbackQueued && { rollbackQueued: true }),
  };
}

export async function readStatus(task: Task): Promise<BootcHost> {
  requireCommand(task.host, 'bootc');
  const argv = ['bootc', 'status', '--json', '--format-version', '1'];
  const { ok, exitCode, stdout } = await task.attempt({ argv, capture: true });
  if (!ok) throw unsupported(`"bootc status" exited with code ${exitCode}.`);
  return parseStatus(stdout);
}

/** bootc reports the digest for the host's platform, so an index is known by the reference or by what it lists. */
export function holds(entry: Deployment | undefined, { image, platforms = [] }: BootcInput): boolean {
  const digest = image.slice(image.indexOf('@') + 1);
  return (
    entry !== undefined &&
    ([digest, ...platforms].includes(entry.digest) || entry.image.endsWith(`@${digest}`))
  );
}

/** Distributions backport flags, so the help is a better guide than the version. */
export async function hasFlag(task: Task, command: string, flag: string): Promise<boolean> {
  const { stdout } = await task.run({ argv: ['bootc', command, '--help'], capture: true });
  return stdout.includes(flag);
}
