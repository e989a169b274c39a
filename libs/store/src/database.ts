import { Redis, type RedisOptions } from 'ioredis';
import { DroverError, messageOf } from '#model';

export type Command = (string | number)[];

/** A write happens only while `key` holds `value`. An empty value stands for no key. */
export type Guard = [key: string, value: string];

/** The format of everything that Drover keeps in Redis. */
export const STORE_FORMAT = '1';

/** Every key shares one hash tag, so a script may touch any of them. */
export const key = (...parts: string[]): string => ['{drover}', ...parts].join(':');

// The only write script. It compares and writes, and knows nothing of what it writes.
const GUARDED = `
local batch = cjson.decode(ARGV[1])
for index, guard in ipairs(batch.guards) do
  if (redis.call('GET', guard[1]) or '') ~= guard[2] then return index end
end
for _, command in ipairs(batch.commands) do redis.call(unpack(command)) end
return 0`;

/** Drover's connection to Redis. When Redis is away, calls fail at once and are never sent later. */
export class Database {
  private readonly redis: Redis;
  private readonly connections: Redis[] = [];
  private lastError = 'it is not connected';

  private constructor(private readonly url: string) {
    this.redis = this.connection({
      lazyConnect: true,
      enableOfflineQueue: false,
      autoResendUnfulfilledCommands: false,
      maxRetriesPerRequest: 0,
      commandTimeout: 10_000,
      // A Redis that hangs must come to count as away, or queued calls would each wait out a time-out in turn.
      socketTimeout: 5000,
    });
  }

  static async open(url: string): Promise<Database> {
    const database = new Database(url);
    try {
      await database.redis.connect().catch(() => Promise.reject(database.unavailable(database.lastError)));
      const format = await database.call((redis) => redis.get(key('format')));
      if (format !== null && format !== STORE_FORMAT) {
        throw new DroverError(
          'conflict',
          `This Redis holds Drover data of format ${format}, which needs a newer Drover.`,
        );
      }
    } catch (error) {
      database.close();
      throw error;
    }
    return database;
  }

  /** Another connection to the same Redis, for subscriptions and queues. It closes with this one. */
  connection(options: Omit<RedisOptions, 'replyMapping'> = {}): Redis {
    const redis = new Redis(this.url, {
      retryStrategy: (attempt) => Math.min(attempt * 100, 1000),
      ...options,
    });
    redis.on('error', (error) => (this.lastError = messageOf(error) || 'the connection was refused'));
    this.connections.push(redis);
    return redis;
  }

  private unavailable(cause: string, outcome = 'Nothing was changed.'): DroverError {
    const { host = '', port = '' } = this.redis.options;
    return new DroverError('unavailable', `Redis at ${host}:${port} is unavailable: ${cause}. ${outcome}`);
  }

  /** Runs commands, and turns any failure into one that a user can read. */
  async call<Result>(use: (redis: Redis) => Promise<Result>, outcome?: string): Promise<Result> {
    if (this.redis.status !== 'ready') throw this.unavailable(this.lastError);
    try {
      return await use(this.redis);
    } catch (error) {
      throw this.unavailable(messageOf(error), outcome);
    }
  }

  /** Runs the commands as one, if every guard holds. Returns the guard that did not. */
  async write(guards: Guard[], commands: Command[]): Promise<Guard | undefined> {
    const batch = JSON.stringify({ guards, commands: commands.map((command) => command.map(String)) });
    const unsure = 'The change may or may not have been saved; "drover log" will show.';
    const failed = await this.call((redis) => redis.eval(GUARDED, 1, key('format'), batch), unsure);
    return guards[Number(failed) - 1];
  }

  close(): void {
    for (const redis of this.connections) redis.disconnect();
  }
}

/** The values of a hash of JSON. They are Drover's own, of `STORE_FORMAT`, and so are trusted. */
export const parsed = <Value>(hash: Record<string, string>): Map<string, Value> =>
  new Map(Object.entries(hash).map(([field, json]) => [field, JSON.parse(json) as Value]));
