import { existsSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { TaskFailure } from '../failure.js';
import { locate, writeHostFile } from '../host.js';
import type { Task } from '../task.js';

/** The first place that bootc looks. It is in memory, so the credential never reaches the host's disk. */
const AUTH_FILE = '/run/ostree/auth.json';
/** What was there before, or an empty file if nothing was. It outlives a runner that is killed. */
const SET_ASIDE = `${AUTH_FILE}.before-drover`;

function credentialsIn(json: string): string[] {
  try {
    const { auths } = JSON.parse(json) as {
      auths: Record<string, { auth?: string; password?: unknown; identitytoken?: unknown }>;
    };
    return Object.values(auths)
      .flatMap(({ auth = '', password = '', identitytoken = '' }) => [
        auth,
        Buffer.from(auth, 'base64').toString().replace(/^.*?:/, ''),
        password,
        identitytoken,
      ])
      .filter((value) => typeof value === 'string');
  } catch {
    // The parser's own message would quote the text.
    throw new TaskFailure('The pull secret is not a Docker configuration with "auths".');
  }
}

/** Puts back the host's own credentials, if a task has set them aside. */
export function withdrawPullSecret({ host }: Task): void {
  const [file, aside] = [locate(host, AUTH_FILE), locate(host, SET_ASIDE)];
  if (!existsSync(aside)) return;
  if (statSync(aside).size > 0) renameSync(aside, file);
  else for (const each of [file, aside]) rmSync(each, { force: true });
}

/** Lends the pool's pull secret to the host for as long as `pull` runs. */
export async function withPullSecret(task: Task, pull: () => Promise<void>): Promise<void> {
  const { env, host, output } = task;
  withdrawPullSecret(task);
  if (env.DROVER_PULL_SECRET === undefined) return pull();
  for (const credential of credentialsIn(env.DROVER_PULL_SECRET)) output.hide(credential);
  const file = locate(host, AUTH_FILE);
  writeHostFile(host, SET_ASIDE, existsSync(file) ? readFileSync(file, 'utf8') : '', 0o600);
  try {
    // Made afresh, because a file that is there keeps its mode.
    rmSync(file, { force: true });
    writeFileSync(file, env.DROVER_PULL_SECRET, { mode: 0o600 });
    await pull();
  } finally {
    withdrawPullSecret(task);
  }
}
