import { beforeAll, expect, test } from '@jest/globals';
import type { NodeGroup } from '#model';
import { type Drover, eventually, useStack } from '../support/index.js';

const stack = useStack({ clusters: ['eu', 'us'], wipe: false });
let drover: Drover;
let other: Drover;

const HOSTILE = '=cmd|"/c calc"!A1\u001b]0;title\u0007\u009b2J\u202e';

beforeAll(async () => {
  const { eu, us } = stack.clusters;
  await eu.nodes.add('a', { labels: { pool: 'work' }, nodeInfo: { kernelVersion: '6.8.0-9-generic' } });
  await eu.nodes.add('b', {
    labels: { pool: 'work' },
    nodeInfo: { kernelVersion: '6.10.1' },
    unschedulable: true,
  });
  await eu.nodes.add('c', { nodeInfo: { osImage: HOSTILE }, ready: false });
  await us.nodes.add('a', { labels: { pool: 'gpu' }, nodeInfo: { kernelVersion: '6.8.0-9-generic' } });
  [drover, other] = [await stack.serve(), await stack.serve()];
  await drover.addCluster(eu, { labels: { env: 'prod' } });
  await drover.addCluster(us);
});

const found = async (query: Record<string, string>, server = other) =>
  (await server.nodes(query)).map(({ cluster, name }) => `${cluster}/${name}`);
const cli = (line: string) => drover.cli(line);

test.each<[Record<string, string>, string[]]>([
  [{ labelSelector: 'pool=work' }, ['eu/a', 'eu/b']],
  [{ fieldSelector: 'kernelVersion<6.8.0-50' }, ['eu/a', 'us/a']],
  [{ fieldSelector: 'kernelVersion!=6.10.1,age<1d' }, ['eu/a', 'us/a']],
  [{ fieldSelector: 'age>30d' }, []],
  [{ state: 'cordoned' }, ['eu/b']],
  [{ state: 'not-ready' }, ['eu/c']],
  [{ clusters: 'drover.dev/name=us' }, ['us/a']],
  [{ clusters: 'env=prod', labelSelector: '!pool' }, ['eu/c']],
])('%j finds %j, on any replica and with any size of page', async (query, expected) => {
  expect([await found(query, drover), await found({ ...query, limit: '1' })]).toEqual([expected, expected]);
});

test('a node has its labels and fields, and nodes are counted by either', async () => {
  expect((await other.nodes())[0]).toMatchObject({
    labels: { pool: 'work' },
    info: { name: 'a', kernelVersion: '6.8.0-9-generic', architecture: 'amd64' },
  });
  expect(
    (JSON.parse((await cli('nodes --group-by kernelVersion -o json')).stdout) as { items: NodeGroup[] })
      .items,
  ).toEqual([
    { value: '6.8.0-9-generic', nodes: 2, clusters: ['eu', 'us'] },
    { nodes: 1, clusters: ['eu'] },
    { value: '6.10.1', nodes: 1, clusters: ['eu'] },
  ]);
  expect((await cli('nodes --group-by pool -l pool -o csv')).stdout).toBe(
    'pool,nodes,clusters\nwork,2,eu\ngpu,1,us\n',
  );
});

test("a host's text drives no terminal, is no formula, and is whole in data", async () => {
  const printed = await Promise.all(
    ['wide', 'csv', 'json', 'yaml'].map((format) => cli(`nodes -o ${format}`)),
  );
  for (const { stdout } of printed) expect(stdout).toMatch(/^[\n -~]*calc[\n -~]*$/);
  expect(printed[1]?.stdout).toContain(`,"'=cmd|""/c calc""!A1`);
  expect(JSON.stringify(JSON.parse(printed[2]?.stdout ?? ''))).toContain(JSON.stringify(HOSTILE));
});

test.each([
  ['--field-selector kernel<6', 'The fields are name, age, kernelVersion'],
  ['--field-selector osImage<22', 'must be In or NotIn for osImage'],
  ['--field-selector age>old', 'is not a field selector'],
  ['-l a=b=c', 'is not a label selector'],
])('nodes %s is refused with its cause', async (flags, cause) => {
  expect(await cli(`nodes ${flags}`)).toMatchObject({ code: 1, stderr: expect.stringContaining(cause) });
});

test('every replica follows a change, a deletion and a lost record of changes', async () => {
  const { nodes } = stack.clusters.us;
  const newest = { fieldSelector: 'kernelVersion>7' };
  await nodes.host('a').setInfo({ kernelVersion: '7.1.0' });
  await nodes.add('b', { nodeInfo: { kernelVersion: '7.2.0' } });
  await eventually(async () => expect(await found(newest)).toEqual(['us/a', 'us/b']));

  other.process.signal('SIGSTOP');
  await nodes.remove('b');
  await eventually(async () => expect(await found(newest, drover)).toEqual(['us/a']));
  await stack.withRedis((redis) => redis.del('{drover}:inventory:changes'));
  other.process.signal('SIGCONT');
  expect(
    (await other.call<{ items: NodeGroup[] }>('GET', '/v1/nodes/groups?by=name&cluster=us')).items,
  ).toHaveLength(1);
});

test('an unreachable cluster still answers, with a warning', async () => {
  await stack.clusters.us.sandbox.stop();
  await drover.untilHealth('us', 'Unreachable');
  expect(await cli('nodes -l pool=gpu')).toMatchObject({
    stdout: expect.stringMatching(/us +a/),
    stderr: expect.stringContaining('us is unreachable'),
  });
});
