import { Redis, type RedisOptions } from 'ioredis';
import { DroverError, messageOf } from '#model';
import { awaitDurability, describeServer, optionsFor, type RedisAddress } from './redis-server.js';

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
  /** Waiting for the disk blocks a connection, and must not hold up the renewal of leases. */
  private readonly patient: Redis;
  private readonly connections: Redis[] = [];
  private lastError = 'it is not connected';

  private constructor(private readonly address: RedisAddress) {
    const failFast = {
      lazyConnect: true,
      enableOfflineQueue: false,
      autoResendUnfulfilledCommands: false,
      maxRetriesPerRequest: 0,
      commandTimeout: 10_000,
      // A Redis that hangs must come to count as away, or queued calls would each wait out a time-out in turn.
      socketTimeout: 5000,
    };
    [this.redis, this.patient] = [this.connection(failFast), this.connection(failFast)];
  }

  static async open(address: RedisAddress, warn: (message: string) => void): Promise<Database> {
    const database = new Database(address);
    try {
      await database.connect();
      const { evictionPolicy, appendOnly } = await database.call(describeServer);
      if (evictionPolicy !== 'noeviction') {
        throw new DroverError(
          'invalid',
          `This Redis evicts keys (maxmemory-policy ${evictionPolicy}), and so could drop a commit or a halt. Set maxmemory-policy to noeviction.`,
        );
      }
      if (!appendOnly)
        warn('This Redis has no append-only file, so a restart of it loses commits. Set appendonly to yes.');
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

  /** Sentinels that do not answer are asked again without end, so the first error is what ends the attempt. */
  private async connect(): Promise<void> {
    const failed = new Promise((_resolve, reject) => this.redis.once('error', reject));
    await Promise.race([failed, Promise.all([this.redis.connect(), this.patient.connect()])]).catch(() => {
      throw this.unavailable(this.lastError);
    });
  }

  /** Another connection to the same Redis, for subscriptions and queues. It closes with this one. */
  connection(options: Omit<RedisOptions, 'replyMapping'> = {}): Redis {
    const redis = new Redis(this.address.url, {
      ...optionsFor(this.address),
      retryStrategy: (attempt) => Math.min(attempt * 100, 1000),
      ...options,
    });
    redis.on('error', (error) => (this.lastError = messageOf(error) || 'the connection was refused'));
    this.connections.push(redis);
    return redis;
  }

  private unavailable(cause: string, outcome = 'Nothing was changed.'): DroverError {
    const { host } = new URL(this.address.url);
    return new DroverError('unavailable', `Redis at ${host} is unavailable: ${cause}. ${outcome}`);
  }

  /** Runs commands, and turns any failure into one that a user can read. */
  async call<Result>(
    use: (redis: Redis) => Promise<Result>,
    outcome?: string,
    redis = this.redis,
  ): Promise<Result> {
    if ([this.redis, this.patient].some(({ status }) => status !== 'ready'))
      throw this.unavailable(this.lastError);
    try {
      return await use(redis);
    } catch (error) {
      throw this.unavailable(messageOf(error), outcome);
    }
  }

  /** Runs the commands as one, if every guard holds. Returns the guard that did not. */
  async write(guards: Guard[], commands: Command[], durable = false): Promise<Guard | undefined> {
    const batch = JSON.stringify({ guards, commands: commands.map((command) => command.map(String)) });
    const unsure = 'The change may or may not have been saved; "drover log" will show.';
    const connection = durable ? this.patient : this.redis;
    const failed = await this.call(
      (redis) => redis.eval(GUARDED, 1, key('format'), batch),
      unsure,
      connection,
    );
    const doubt = durable && failed === 0 && (await this.call(awaitDurability, unsure, connection));
    if (doubt)
      throw new DroverError(
        'unavailable',
        `The change is in force, but Redis has not confirmed that ${doubt}.`,
      );
    return guards[Number(failed) - 1];
  }

  close(): void {
    for (const redis of this.connections) {
      // A TLS handshake that is cut short can fail twice. ioredis listens once, and the second would end the process.
      (redis.stream as Redis['stream'] | undefined)?.on('error', () => undefined);
      redis.disconnect();
    }
  }
}

/** The values of a hash of JSON. They are Drover's own, of `STORE_FORMAT`, and so are trusted. */
export const parsed = <Value>(hash: Record<string, string>): Map<string, Value> =>
  new Map(Object.entries(hash).map(([field, json]) => [field, JSON.parse(json) as Value]));
