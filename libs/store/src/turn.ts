import { type Database, key } from './database.js';

/** Of all the replicas that ask within `period` milliseconds, tells one yes. */
export async function takeTurn(database: Database, name: string, period: number): Promise<boolean> {
  const taken = await database.call((redis) =>
    redis.set(key('turn', name), '1', 'PX', Math.ceil(period), 'NX'),
  );
  return taken !== null;
}
