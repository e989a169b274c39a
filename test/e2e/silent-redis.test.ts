import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { afterAll, expect, test } from '@jest/globals';
import { eventually, reboot, useStack } from '../support/index.js';

const stack = useStack({ clusters: [] });
const sockets: Socket[] = [];
const relay = createServer((client) => {
  const server = connect(Number(new URL(stack.redis.url).port), '127.0.0.1');
  client.pipe(server).pipe(client);
  for (const socket of [client, server]) sockets.push(socket.on('error', () => undefined));
});

afterAll(() => {
  relay.close();
  for (const socket of sockets) socket.destroy();
});

test('rollouts go on after the connections to Redis fall silent, as when a firewall forgets them', async () => {
  await once(relay.listen(0, '127.0.0.1'), 'listening');
  const url = new URL(stack.redis.url);
  url.port = String((relay.address() as AddressInfo).port);
  const drover = await stack.serve({ DROVER_REDIS_URL: url.href });
  await drover.apply(reboot('before'));
  await drover.until('Reboot/before', 'Complete');

  for (const socket of sockets) socket.unpipe().pause();
  await eventually(() => drover.apply(reboot('after')));
  expect(await drover.until('Reboot/after', 'Complete')).toMatchObject({ commit: 2 });
});
