import { randomUUID } from 'node:crypto';
import {
  type ControlState,
  type ControlWrite,
  emptyControlState,
  type JournalEntry,
  withWrite,
} from '#model';
import { type Command, type Database, type Guard, key, STORE_FORMAT } from './database.js';
import { appending } from './journal.js';

/** The control state at one version. The stamp is random, so it differs even if Redis loses writes and counts again. */
export interface Snapshot {
  state: ControlState;
  version: number;
  stamp: string;
}

export const emptySnapshot = (): Snapshot => ({ state: emptyControlState(), version: 0, stamp: '' });

const ROWS = key('control', 'rows');
/** Each row's id, scored by the version that last changed it. */
const CHANGES = key('control', 'changes');
/** The stamps of recent versions. */
const STAMPS = key('control', 'stamps');
const VERSION = key('control', 'version');
const STAMP = key('control', 'stamp');
const CHANNEL = key('control', 'changed');
const STAMPS_KEPT = 1000;

// Returns the rows changed since a version, or all of them if that version is not in this store's past.
const READ = `
local follows = redis.call('HGET', KEYS[3], ARGV[1]) == ARGV[2]
local rows = {}
for _, id in ipairs(redis.call('ZRANGEBYSCORE', KEYS[2], follows and '(' .. ARGV[1] or '-inf', '+inf')) do
  rows[#rows + 1] = { id, redis.call('HGET', KEYS[1], id) or 'null' }
end
return { follows and 1 or 0, redis.call('GET', KEYS[4]) or '0', redis.call('GET', KEYS[5]) or '', rows }`;

type ReadReply = [follows: number, version: string, stamp: string, rows: [id: string, json: string][]];

/** Holds while the control state is as the snapshot has it. */
export const unchangedSince = ({ stamp }: Pick<Snapshot, 'stamp'>): Guard => [STAMP, stamp];

/** The commit log, rollouts and clusters: small, changed by compare-and-set, and mirrored whole by every replica. */
export class ControlStore {
  constructor(private readonly database: Database) {}

  /** Brings a snapshot up to date. It comes back as the same object if nothing has changed. */
  async read(known: Snapshot): Promise<Snapshot> {
    const reply = await this.database.call((redis) =>
      redis.eval(READ, 5, ROWS, CHANGES, STAMPS, VERSION, STAMP, known.version, known.stamp),
    );
    const [follows, version, stamp, rows] = reply as ReadReply;
    if (stamp === known.stamp) return known;
    const write: Record<string, Record<string, unknown>> = {};
    for (const [id, json] of rows) {
      const slash = id.indexOf('/');
      (write[id.slice(0, slash)] ??= {})[id.slice(slash + 1)] = JSON.parse(json);
    }
    return {
      state: withWrite(follows ? known.state : emptyControlState(), write),
      version: Number(version),
      stamp,
    };
  }

  /** Returns whether it was written, which it is not if anything has changed since `base` was read. */
  async write(base: Snapshot, write: ControlWrite, journal: readonly JournalEntry[]): Promise<boolean> {
    const [version, stamp] = [base.version + 1, randomUUID()];
    const rows = Object.entries<Record<string, unknown>>(write).flatMap(([table, changes]) =>
      Object.entries(changes).flatMap(([name, row]): Command[] => {
        const id = `${table}/${name}`;
        return [
          row === null ? ['HDEL', ROWS, id] : ['HSET', ROWS, id, JSON.stringify(row)],
          ['ZADD', CHANGES, version, id],
        ];
      }),
    );
    const failed = await this.database.write(
      [unchangedSince(base)],
      [
        ['MSET', key('format'), STORE_FORMAT, VERSION, version, STAMP, stamp],
        ['HSET', STAMPS, version, stamp],
        ['HDEL', STAMPS, version - STAMPS_KEPT],
        ...rows,
        ...journal.flatMap(appending),
        ['PUBLISH', CHANNEL, version],
      ],
      // What a person did cannot be worked out again, so they are not told that it is done until it would outlast a crash.
      journal.some(({ type }) => type === 'audit'),
    );
    return !failed;
  }

  /** Calls back soon after any replica writes. A call can be lost, so readers poll as well. */
  async subscribe(changed: () => void): Promise<void> {
    await this.database.connection().on('message', changed).subscribe(CHANNEL);
  }
}
