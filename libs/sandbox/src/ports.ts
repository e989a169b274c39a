import { randomInt } from 'node:crypto';
import getPort from 'get-port';

/** A free loopback port below the range that outgoing connections draw from, so it is still free after a restart. */
export const freePort = (): Promise<number> =>
  getPort({ host: '127.0.0.1', port: Array.from({ length: 20 }, () => randomInt(12_000, 32_000)) });
