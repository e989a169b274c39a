import { execFile } from 'node:child_process';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { testEnv } from '../support/index.js';

const prefix = await mkdtemp(join(tmpdir(), 'drover-install-'));
const env = testEnv({ PATH: [join(prefix, 'bin'), process.env.PATH].join(delimiter) });
const run = async (program: string, args: string[], cwd = prefix) =>
  (await promisify(execFile)(program, args, { env, cwd })).stdout;
let files: string[];

beforeAll(async () => {
  // Packing would otherwise build again, under the feet of the other tests.
  const packed = await run('npm', ['pack', '--json', '--ignore-scripts', '--pack-destination', prefix], '.');
  const [tarball] = JSON.parse(packed) as [{ filename: string; files: { path: string }[] }];
  files = tarball.files.map(({ path }) => path);
  await run('npm', [
    'install',
    '--global',
    '--prefix',
    prefix,
    '--no-audit',
    '--no-fund',
    `./${tarball.filename}`,
  ]);
}, 600_000);
afterAll(() => rm(prefix, { recursive: true, force: true }), 120_000);

test('the tarball holds the build and the chart, and no test or source', () => {
  expect(files).toEqual(
    expect.arrayContaining(['dist/runner.mjs', 'deploy/helm/drover/Chart.yaml', 'LICENSE']),
  );
  expect(files.filter((path) => /^(apps|libs|test)\/|\.test\.js$/.test(path))).toEqual([]);
});

test('installed outside the checkout, the demo runs', async () => {
  expect(await run('drover', ['demo', '--exit'])).toContain('Degraded (RebootTimeout)');
});

/** Each prints what its shell would offer for the words that it is given. zsh's own `compadd` works only at a prompt. */
const COMPLETERS = {
  bash: [
    `source <(drover completion bash); COMP_WORDS=(drover "$@"); COMP_CWORD=$#; _drover; echo "\${COMPREPLY[@]}"`,
    'bash',
  ],
  zsh: [
    `compdef() {}; compadd() { print -- \${(M)@:#$words[-1]*} }; source <(drover completion zsh); words=(drover "$@"); CURRENT=$#words; _drover`,
    'zsh',
  ],
  fish: ['drover completion fish | source; complete -C "drover $argv"', '--'],
};

test.each(Object.entries(COMPLETERS))('%s completes commands, flags and values', async (shell, script) => {
  const offers = async (words: string) =>
    (await run(shell, ['-c', ...script, ...words.split(' ')])).trim().split(/\s+/).sort();
  expect(await offers('clus')).toEqual(['cluster']);
  expect(await offers('cluster add eu --boot')).toEqual(['--bootstrap']);
  expect(await offers('token create ci --role a')).toEqual(['admin', 'author']);
});
