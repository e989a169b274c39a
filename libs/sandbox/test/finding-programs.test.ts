import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterEach, beforeEach, expect, test } from '@jest/globals';
import { findProgram, freePort, type Program } from '#sandbox';

/** Notes what it was asked for, and makes the folder. PATH holds nothing else, so it names its one tool in full. */
const INSTALLER = `#!/bin/sh
[ -z "$FAIL" ] || { /bin/mkdir -p "$7"; echo "$FAIL" >&2; exit 1; }
echo "$9 \${10} \${11}" >> "$DROVER_CACHE_DIR/installed"
/bin/mkdir -p "$7/bin"
`;

let dir: string;
let env: NodeJS.ProcessEnv;

beforeEach(async () => {
  dir = await mkdtemp(join(tmpdir(), 'drover-programs-'));
  await mkdir(join(dir, 'bin'));
  env = { PATH: join(dir, 'bin'), DROVER_CACHE_DIR: join(dir, 'cache') };
});
afterEach(() => rm(dir, { recursive: true }));

const putOnPath = (name: string, script = '') => writeFile(join(dir, 'bin', name), script, { mode: 0o755 });
const installed = () => readFile(join(dir, 'cache/installed'), 'utf8');
const find = (program: Program, extra = {}) =>
  findProgram(program, { env: { ...env, ...extra }, onInstall: () => undefined });

async function withMirror(checksum: string, use: (settings: object) => Promise<unknown>): Promise<void> {
  const port = await freePort();
  const server = createServer(({ url }, reply) => reply.end(url?.endsWith('.sha256') ? checksum : INSTALLER));
  await once(server.listen(port, '127.0.0.1'), 'listening');
  await use({ DROVER_MICROMAMBA_MIRROR: `http://127.0.0.1:${port}` }).finally(() => server.close());
}

test('a program on PATH is used as it is', async () => {
  await putOnPath('etcd');
  expect(await find('etcd')).toBe(join(dir, 'bin/etcd'));
  expect(existsSync(join(dir, 'cache'))).toBe(false);
});

test('callers at the same time install a program once, pinned, and nothing with it', async () => {
  await putOnPath('micromamba', INSTALLER);
  const paths = await Promise.all([find('redis-server'), find('redis-server'), find('redis-server')]);
  expect(new Set(paths)).toEqual(new Set([join(dir, 'cache/redis-server-8.8.0/bin/redis-server')]));
  expect(await installed()).toBe('--channel conda-forge redis-server=8.8.0\n');
});

test('a chosen version of Kubernetes is not taken from PATH', async () => {
  await putOnPath('micromamba', INSTALLER);
  await putOnPath('kube-apiserver');
  await find('kube-apiserver', { DROVER_KUBERNETES_VERSION: '1.31' });
  expect(await installed()).toContain('kubernetes-server=1.31');
  await expect(find('kubelet', { DROVER_KUBERNETES_VERSION: '../x' })).rejects.toThrow('such as 1.34');
});

test('a failed installation says what to install and why, and is tried afresh the next time', async () => {
  await putOnPath('micromamba', INSTALLER);
  await expect(find('etcd', { FAIL: 'no network' })).rejects.toThrow(/Install etcd .* on PATH.*no network/s);
  await find('etcd');
  expect(await installed()).toContain('etcd=3.4.16');
});

test('micromamba is fetched when it is absent, and run only if it matches its checksum', async () => {
  await withMirror('0'.repeat(64), (mirror) =>
    expect(find('etcd', mirror)).rejects.toThrow('does not match'),
  );
  expect(existsSync(join(dir, 'cache/micromamba'))).toBe(false);
  await withMirror(createHash('sha256').update(INSTALLER).digest('hex'), (mirror) => find('etcd', mirror));
  expect(await installed()).toContain('etcd=3.4.16');
});
