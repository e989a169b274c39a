import { execFileSync } from 'node:child_process';
import { rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import type { Plan } from '#model';
import { change, eventually, manifest, nodePatch, reboot, useStack } from '../support/index.js';

const stack = useStack({ clusters: ['eu'], audit: true, reuseServer: true });

async function fleet() {
  const { eu } = stack.clusters;
  await eu.nodes.addMany(4, { labels: { pool: 'work' } });
  const drover = await stack.serve();
  await drover.addCluster(eu, { maxUnavailable: 3 });
  return { eu, drover };
}

test('a plan writes nothing, and what it predicts is what then happens', async () => {
  const { eu, drover } = await fleet();
  await eu.nodes.add('other');
  await eu.patchNode('node-2', { metadata: { labels: { 'drover.dev/ignore': 'true' } } });
  await eu.patchNode('node-3', { metadata: { labels: { tier: 'gold' } } });
  const nodes = { matchLabels: { pool: 'work' } };
  const manifests = [
    nodePatch('tier', { nodes, labels: { tier: 'gold' } }),
    reboot('kernel', { nodes, rollout: { maxNodes: '50%' } }),
  ];
  const written = (await eu.writes()).length;

  const planned = await drover.cli('plan -f - -o json', { input: manifests });
  const { results } = JSON.parse(planned.stdout) as Plan;
  const [patch, kernel] = results.map(({ plan }) => plan?.waves[0]?.clusters[0]);
  expect([(await eu.writes()).length, await drover.commits()]).toEqual([written, []]);
  expect(results[0]?.diff).toContain('+    tier: gold');
  expect(patch).toMatchObject({ changed: ['node-1', 'node-4'], drained: [] });
  expect(kernel).toMatchObject({
    selected: 4,
    maxNodes: 2,
    maxUnavailable: 3,
    degradedPerCluster: 1,
    ahead: [{ commit: 1, nodes: 3 }],
  });

  await drover.apply(...manifests);
  const status = await drover.until('Reboot/kernel', 'Complete');
  expect(eu.nodes.hosts.filter(({ reboots }) => reboots > 0).map(({ name }) => name)).toEqual(
    kernel?.rebooted,
  );
  expect(status.problems.map(({ node, reason }) => ({ node, reason }))).toEqual(kernel?.excused);
  expect((await drover.cli('plan -f -', { input: manifests })).stdout).toContain(
    'Reboot/kernel is unchanged',
  );
});

test('a dry run of adding or relabelling a cluster shows the work that it would start, and changes nothing', async () => {
  const { eu } = stack.clusters;
  await eu.nodes.addMany(2);
  const drover = await stack.serve();
  await drover.apply(reboot('kernel', { clusters: { matchLabels: { env: 'prod' } } }));
  const kubeconfig = await stack.file('kubeconfig', eu.kubeconfig);
  const added = await drover.cli([
    'cluster',
    'add',
    'eu',
    '--kubeconfig',
    kubeconfig,
    '--label',
    'env=prod',
    '--dry-run',
  ]);
  expect(added.stdout).toMatch(
    /would be left paused[^]*Reboot\/kernel: drained and rebooted: node-1, node-2/,
  );
  expect([await drover.clusters(), await eu.writes()]).toEqual([[], []]);

  await drover.addCluster(eu);
  expect((await drover.cli('cluster set eu --label env=prod --dry-run')).stdout).toContain(
    '2 of 2 selected nodes would change',
  );
  expect(await drover.clusters()).toMatchObject([{ labels: {}, paused: false }]);
});

test('a plan warns of a Karpenter pool that does not declare the gate as a startup taint', async () => {
  const { eu, drover } = await fleet();
  const version = {
    name: 'v1',
    served: true,
    storage: true,
    schema: { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } },
  };
  const spec = {
    group: 'karpenter.sh',
    scope: 'Cluster',
    names: { plural: 'nodepools', kind: 'NodePool' },
    versions: [version],
  };
  await eu.admin.send({
    method: 'POST',
    path: '/apis/apiextensions.k8s.io/v1/customresourcedefinitions',
    body: { metadata: { name: 'nodepools.karpenter.sh' }, spec },
  });
  const taint = { key: 'example.com/cni', effect: 'NoSchedule' };
  for (const [name, node, startupTaints] of [
    ['careless', 'node-1', []],
    ['careful', 'node-2', [taint]],
  ] as const) {
    const body = {
      apiVersion: 'karpenter.sh/v1',
      kind: 'NodePool',
      metadata: { name },
      spec: { template: { spec: { startupTaints } } },
    };
    await eventually(() => eu.admin.send({ method: 'POST', path: '/apis/karpenter.sh/v1/nodepools', body }));
    await eu.patchNode(node, { metadata: { labels: { 'karpenter.sh/nodepool': name } } });
  }
  const rule = change('ReadinessRule', 'cni', {
    conditions: [{ type: 'CniReady', requiredStatus: 'True' }],
    taint,
    enforcementMode: 'bootstrap-only',
  });
  const { stdout } = await drover.cli('plan -f -', { input: rule });
  expect(stdout).toContain(
    'The Karpenter NodePool careless does not declare the taint example.com/cni:NoSchedule',
  );
  expect(stdout).not.toContain('careful');
});

test("pruning deletes only the owner's resources that have left the folder, and the log has the git revision", async () => {
  const { eu, drover } = await fleet();
  const folder = await stack.folder();
  const git = (...args: string[]) =>
    execFileSync(
      'git',
      ['-c', 'user.name=ci', '-c', 'user.email=ci@example.com', '-c', 'commit.gpgsign=false', ...args],
      { cwd: folder },
    )
      .toString()
      .trim();
  const files = {
    kept: nodePatch('kept', { labels: { kept: 'yes' } }),
    dropped: nodePatch('dropped', { labels: { dropped: 'yes' }, rollout: 'quick' }),
    policy: manifest('RolloutPolicy', 'quick', { maxNodes: '100%' }),
  };
  for (const [name, content] of Object.entries(files))
    await writeFile(join(folder, `${name}.json`), JSON.stringify(content));
  for (const command of ['init -q', 'add .', 'commit -qm manifests']) git(...command.split(' '));
  const sync = () => drover.cli(['apply', '-f', folder, '--prune', '--owner', 'fleet-repo', '--wait']);
  await drover.apply(nodePatch('by-hand', { labels: { hand: 'yes' } }));
  expect((await sync()).code).toBe(0);
  expect((await drover.commits())[0]).toMatchObject({
    owner: 'fleet-repo',
    revision: git('rev-parse', 'HEAD'),
  });

  const stranger = await drover.cli('apply -f - --owner other-repo', { input: files.kept });
  expect([stranger.code, stranger.stderr]).toEqual([
    1,
    expect.stringContaining('belongs to the owner "fleet-repo"'),
  ]);

  await Promise.all(['dropped', 'policy'].map((name) => rm(join(folder, `${name}.json`))));
  const pruned = await sync();
  expect(pruned).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('NodePatch/dropped deleted'),
    stderr: expect.stringContaining('RolloutPolicy/quick is not pruned yet'),
  });
  expect((await drover.commits())[0]?.revision).toMatch(/-dirty$/);
  const { labels } = await eu.node('node-1');
  expect([labels.kept, labels.hand, labels.dropped]).toEqual(['yes', 'yes', undefined]);
  expect((await sync()).stdout).toContain('RolloutPolicy/quick deleted');
});
