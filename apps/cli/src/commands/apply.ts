import type { Command } from 'commander';
import { converters } from '#compat';
import { type Manifests, readManifests } from '#kinds';
import { type ApplyResult, keyOf, parseSelector } from '#model';
import { clientCommand, type ClientOptions, repeated } from '../arguments.js';
import { Client, route } from '../client.js';
import { readManifestFiles } from '../files.js';
import { reportCommits, waitable, type WaitOptions } from '../follow.js';
import { show, warn } from '../output.js';

export interface FileOptions {
  filename: string[];
  clusters?: string;
}

export const withFiles = (command: Command): Command =>
  command
    .requiredOption(
      '-f, --filename <path>',
      'a manifest file, a folder of them, or - for standard input; repeatable',
      repeated,
    )
    .option('--clusters <selector>', 'a label selector, or all, for manifests that have no clusters field');

/** Manifests are read here, before the server sees them, so that an error can name the file and line. */
export async function manifestsOf({ filename, clusters }: FileOptions): Promise<Manifests> {
  return readManifests(await readManifestFiles(filename), {
    converters,
    clusters: clusters === undefined ? undefined : parseSelector(clusters),
  });
}

export function registerApply(program: Command): void {
  waitable(withFiles(clientCommand(program, 'apply', 'Commit manifests, all or nothing, and roll them out.')))
    .option('-m, --message <text>', 'why, for the log')
    .option('--force', 'apply a spec that was rolled back')
    .action(async (options: FileOptions & WaitOptions & { message?: string; force?: boolean }) => {
      const { resources, warnings } = await manifestsOf(options);
      const client = await Client.connect(options.dataDir);
      const query = { message: options.message, force: options.force };
      const result = await client.send<ApplyResult>('POST', route('commits'), { query, body: resources });
      await reportCommits(
        client,
        { ...result, warnings: [...new Set([...warnings, ...result.warnings])] },
        options,
      );
    });

  withFiles(clientCommand(program, 'validate', 'Check manifests. It needs no server.')).action(
    async (options: FileOptions & ClientOptions) => {
      const manifests = await manifestsOf(options);
      warn(manifests.warnings);
      show(options.output, manifests, () =>
        manifests.resources.map((resource) => `${keyOf(resource)} is valid`).join('\n'),
      );
    },
  );
}
