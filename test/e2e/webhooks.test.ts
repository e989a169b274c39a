import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { afterAll, expect, test } from '@jest/globals';
import { reboot, useStack } from '../support/index.js';

const stack = useStack({ clusters: ['eu'] });

const SECRET = 'hook-secret';
const asked: { type: string; node?: string; authorization?: string }[] = [];
let answer: (question: (typeof asked)[number]) => [status: number, body: object] = () => [500, {}];

const webhook = createServer((request, response) => {
  void json(request).then((body) => {
    const question = { ...(body as { type: string }), authorization: request.headers.authorization };
    asked.push(question);
    const [status, reply] = answer(question);
    response.writeHead(status, { location: '/elsewhere' }).end(JSON.stringify(reply));
  });
});
afterAll(() => webhook.close().closeAllConnections());

test('gates and hooks call only the targets of the server, and nothing but a clear yes lets a change through', async () => {
  const { eu } = stack.clusters;
  await eu.nodes.addMany(3);
  await once(webhook.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${(webhook.address() as AddressInfo).port}/ask?key=${SECRET}`;
  const drover = await stack.serve({
    DROVER_TARGETS: JSON.stringify([{ name: 'ci', url, headers: { authorization: `Bearer ${SECRET}` } }]),
  });
  await drover.addCluster(eu, { maxUnavailable: 2 });
  const through = (target: string) =>
    reboot('kernel', {
      rollout: {
        gates: [{ name: 'smoke', when: 'before', interval: '1s', webhook: { target } }],
        hooks: { beforeDrain: { target }, afterReturn: { target } },
      },
    });
  for (const target of [url, 'other'])
    expect((await drover.request('POST', '/v1/commits', through(target))).status).toBe(400);

  await drover.apply(through('ci'));
  for (const [status, body, words] of [
    [500, { ok: true }, 'ci answered 500'],
    [302, { ok: true }, 'ci answered 302'],
    [200, {}, 'with no {"ok"'],
  ] as const) {
    answer = () => [status, body];
    await drover.until('Reboot/kernel', ({ phase, reason }) => phase === 'Waiting' && reason.includes(words));
  }
  expect(eu.reboots).toEqual([0, 0, 0]);

  const vetoes = ['beforeDrain node-1', 'afterReturn node-3'];
  answer = ({ type, node = '' }) => [200, { ok: !vetoes.includes(`${type} ${node}`), message: 'not now' }];
  const status = await drover.until('Reboot/kernel', 'Halted');
  expect(status.problems).toMatchObject([
    { node: 'node-3', phase: 'Degraded', message: 'The afterReturn hook ci refused: not now' },
    { node: 'node-1', phase: 'Excused', reason: 'Vetoed' },
  ]);
  expect([eu.reboots, await eu.cordoned()]).toEqual([[0, 1, 1], ['node-3']]);
  expect(asked.at(-1)).toMatchObject({
    resource: 'Reboot/kernel',
    commit: 1,
    cluster: 'eu',
    authorization: `Bearer ${SECRET}`,
  });
  expect(JSON.stringify([status, await drover.journal(), drover.logs])).not.toContain(SECRET);
});
