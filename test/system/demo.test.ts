import { execFile } from 'node:child_process';
import { mkdtemp, readdir, readFile, rm, symlink } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { afterEach, beforeEach, expect, test } from '@jest/globals';
import { Child, freePort } from '#sandbox';
import { descendantsOf, DROVER_MAIN, eventually, survivorsOf, testEnv } from '../support/index.js';
import { blocksIn, fileAt } from '../support/manual.js';

let scratch: string;
let demo: Child | undefined;

beforeEach(async () => {
  scratch = await mkdtemp(join(tmpdir(), 'drover-demo-'));
});
afterEach(async () => {
  await demo?.kill();
  await rm(scratch, { recursive: true, force: true });
});

async function startDemo(...flags: string[]): Promise<Child> {
  // The demo must ignore settings that are meant for a real fleet. Nothing listens at these.
  const nowhere = `127.0.0.1:${await freePort()}`;
  const env = testEnv({
    TMPDIR: scratch,
    DROVER_REDIS_URL: `redis://${nowhere}`,
    DROVER_SERVER: `http://${nowhere}`,
  });
  return (demo = new Child(process.execPath, [DROVER_MAIN, 'demo', ...flags], { env }));
}

test('the demo halts on the node that never returns, its printed commands work, and Ctrl-C leaves nothing', async () => {
  const child = await startDemo();
  await child.until(() => child.output.includes('drover apply -f'), 150_000);
  expect(child.output).toMatch(/staging +Finished +3\/3 done/);
  expect(child.output).toMatch(/prod-us +Pending +0\/3 done/);
  expect(child.output).toContain('node-2 is Degraded (RebootTimeout)');

  const commands = child.output.split('Your turn')[1]?.match(/(?<=^ {4})(export|drover).*/gm) ?? [];
  const { stdout } = await promisify(execFile)('sh', ['-ec', commands.join('\n')], { env: testEnv() });
  expect(stdout).toMatch(/Complete\n8 of 9 nodes done, 1 excused/);

  const started = await descendantsOf(child.pid);
  expect(started.filter(({ command }) => /^\S*kube-apiserver /.test(command))).toHaveLength(3);
  child.signal('SIGINT');
  expect(await child.exited).toBe(0);
  await eventually(async () => expect(await survivorsOf(started)).toEqual([]));
  expect(await readdir(scratch)).toEqual([]);
});

test('the five commands of "Respond to a CVE" lead from the demo to a CSV', async () => {
  const child = await startDemo();
  await child.until(() => child.output.includes('drover apply -f'), 150_000);
  const preparation = child.output.match(/(?<=^ {4})(export|drover\(\)|drover skip|drover resume).*/gm) ?? [];
  const commands = blocksIn(fileAt('docs/guides/respond-to-a-cve.md'), 'sh').map(({ text }) => text.trim());
  expect(commands.join('\n').split('\n')).toHaveLength(5);

  const cwd = await mkdtemp(join(scratch, 'reader-'));
  await symlink(resolve('examples'), join(cwd, 'examples'));
  const script = [...preparation, ...commands].join('\n');
  const { stdout } = await promisify(execFile)('sh', ['-ec', script], { cwd, env: testEnv() });
  expect(stdout).toMatch(/^5\.15\.0-122-generic +2 +prod-eu, prod-us$/m);
  expect(stdout).toContain('4 nodes, exit 0: ');
  expect(stdout).toContain('4 passed, 0 failed.');
  const [head, ...rows] = (await readFile(join(cwd, 'block-rds.csv'), 'utf8')).trimEnd().split('\n');
  expect(head).toMatch(
    /^resource,commit,author,cluster,node,uid,outcome,ran,rebooted,time,.*check,checkedAt/,
  );
  expect(rows.map((row) => /admin,([\w-]+,[\w-]+),.*,Changed,yes,no,.*,passed,/.exec(row)?.[1])).toEqual([
    'prod-eu,node-1',
    'prod-eu,node-3',
    'prod-us,node-1',
    'prod-us,node-3',
  ]);
  child.signal('SIGINT');
  await child.exited;
});

test('with --exit the demo ends by itself', async () => {
  const child = await startDemo('--exit');
  expect([await child.exited, child.output]).toEqual([0, expect.stringContaining('RebootTimeout')]);
  expect(await readdir(scratch)).toEqual([]);
});
