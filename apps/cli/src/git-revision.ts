import { execFile } from 'node:child_process';
import { stat } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { promisify } from 'node:util';

/** The git commit that these manifests are from, with `-dirty` if they differ from it. Nothing, outside a checkout. */
export async function gitRevision(paths: readonly string[]): Promise<string | undefined> {
  const files = paths.map((path) => resolve(path));
  const [first] = files;
  if (first === undefined || paths.includes('-')) return undefined;
  const isFolder = await stat(first).then(
    (found) => found.isDirectory(),
    () => false,
  );
  const cwd = isFolder ? first : dirname(first);
  // A checkout's own configuration could otherwise name a program for `status` to run.
  const git = async (...args: string[]) =>
    (
      await promisify(execFile)('git', ['-c', 'core.fsmonitor=false', '--literal-pathspecs', ...args], {
        cwd,
      })
    ).stdout.trim();
  try {
    return `${await git('rev-parse', 'HEAD')}${(await git('status', '--porcelain', '--', ...files)) ? '-dirty' : ''}`;
  } catch {
    return undefined;
  }
}
