import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { expect, test } from '@jest/globals';
import { Connection } from '#kube';

test('a line that is refused while its stream is still open fails the call, and not the process', async () => {
  const server = createServer((_request, response) => response.write('first\n'));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;
  const endpoint = { server: `http://127.0.0.1:${port}`, tls: {}, headers: {} };
  const connection = new Connection(endpoint, { qps: 100, timeout: 60_000 });
  const refuse = (line: string) => {
    throw new Error(`${line} is refused`);
  };
  try {
    const streaming = connection.stream({ path: '/' }, 60_000, () => undefined, refuse);
    await expect(streaming).rejects.toThrow('first is refused');
  } finally {
    await connection.close();
    await once(server.close(), 'close');
  }
});
