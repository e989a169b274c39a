import { execFileSync } from 'node:child_process';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { readFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, afterEach, expect, test } from '@jest/globals';
import { Child, findProgram, freePort } from '#sandbox';
import { ControlStore, Database, emptySnapshot, type RedisAddress } from '#store';
import { eventually } from '../support/index.js';

const root = await mkdtemp(join(tmpdir(), 'drover-redis-'));
const children: Child[] = [];
const databases: Database[] = [];
let warnings: string[] = [];

afterEach(async () => {
  for (const database of databases.splice(0)) database.close();
  await Promise.all(children.splice(0).map((child) => child.kill()));
  warnings = [];
});
afterAll(() => rm(root, { recursive: true }));

async function redis(config: (port: number) => string, ...flags: string[]) {
  const [port, cwd] = [await freePort(), await mkdtemp(join(root, 'server-'))];
  await writeFile(join(cwd, 'redis.conf'), `bind 127.0.0.1\nport ${port}\n${config(port)}\n`);
  const child = new Child(await findProgram('redis-server'), [join(cwd, 'redis.conf'), ...flags], { cwd });
  children.push(child);
  await eventually(() => /Ready to accept|\+monitor/.test(child.output));
  return { port, child, url: `redis://127.0.0.1:${port}` };
}

async function open(address: RedisAddress): Promise<ControlStore> {
  const database = await Database.open(address, (warning) => warnings.push(warning));
  databases.push(database);
  return new ControlStore(database);
}

/** A change as a person makes one. */
async function pause(store: ControlStore, by: string): Promise<void> {
  const base = await store.read(emptySnapshot());
  expect(await store.write(base, { switches: { paused: { by, at: 1 } } }, [{ type: 'audit', time: 1 }])).toBe(
    true,
  );
}

test('a Redis that evicts is refused, and one that does not persist is warned of', async () => {
  await expect(open(await redis(() => 'maxmemory-policy allkeys-lru'))).rejects.toThrow(/noeviction/);
  await pause(await open(await redis(() => '')), 'someone');
  expect(warnings).toEqual([expect.stringContaining('appendonly')]);
});

test('a change is acknowledged only once Redis has it on disk', async () => {
  await pause(await open(await redis(() => 'appendonly yes\nappendfsync everysec')), 'someone');
  const neverSyncs = await open(await redis(() => 'appendonly yes\nappendfsync no'));
  await expect(pause(neverSyncs, 'someone')).rejects.toThrow(/not confirmed that it is on disk/);
});

test('TLS and a password are used, and both are checked', async () => {
  const [cert, key] = [join(root, 'cert.pem'), join(root, 'key.pem')];
  const subject = '-subj /CN=redis -addext subjectAltName=IP:127.0.0.1';
  const request = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes ${subject}`.split(' ');
  execFileSync('openssl', [...request, '-out', cert, '-keyout', key], { stdio: 'ignore' });
  const { port } = await redis(
    (tls) =>
      `port 0\ntls-port ${tls}\ntls-cert-file ${cert}\ntls-key-file ${key}\ntls-auth-clients no\nrequirepass right`,
  );
  const [url, ca] = [`rediss://:right@127.0.0.1:${port}`, readFileSync(cert, 'utf8')];
  await pause(await open({ url, ca }), 'someone');
  // Often enough that one is given up in the middle of its handshake.
  for (let tries = 0; tries < 20; tries++)
    await expect(open({ url })).rejects.toThrow(/self.signed certificate/);
  await expect(open({ url: url.replace('right', 'wrong'), ca })).rejects.toThrow(/WRONGPASS/);
});

test('with Sentinel, an acknowledged change outlives the primary', async () => {
  const secured = 'requirepass data\nmasterauth data\nrepl-diskless-sync-delay 0';
  const primary = await redis(() => secured);
  const replica = await redis(() => `${secured}\nreplicaof 127.0.0.1 ${primary.port}`);
  await eventually(() => replica.child.output.includes('Finished with success'));
  const rules = [
    `monitor main 127.0.0.1 ${primary.port} 1`,
    'auth-pass main data',
    'down-after-milliseconds main 2000',
  ];
  const sentinel = await redis(
    () => `requirepass watch\n${rules.map((rule) => `sentinel ${rule}`).join('\n')}`,
    '--sentinel',
  );
  await eventually(() => sentinel.child.output.includes('+slave'));
  const sentinels = [await freePort(), sentinel.port].map((port) => ({ host: '127.0.0.1', port }));
  const address = { url: 'redis://:data@main', sentinelPassword: 'watch' };
  await expect(open({ ...address, sentinels: sentinels.slice(0, 1) })).rejects.toThrow(
    /sentinels are unreachable/,
  );
  const store = await open({ ...address, sentinels });

  await pause(store, 'before');
  await primary.child.kill();
  await eventually(() => sentinel.child.output.includes('+switch-master'));
  await eventually(
    async () => (await store.read(emptySnapshot())).state.switches.get('paused')?.by === 'before',
  );
  await eventually(() => pause(store, 'after'));
});
