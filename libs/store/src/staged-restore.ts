import { randomUUID } from 'node:crypto';
import { type ControlState, DroverError, type ResultChunk } from '#model';
import { CHANGES, PENDING, ROWS, STAMPS } from './control-keys.js';
import { readRows } from './control-store.js';
import { type Command, type Database, key, STORE_FORMATS } from './database.js';
import { AUDIT, FLEET, readStream } from './journal.js';
import { groupId, resultsKey, storingGroup } from './result-keys.js';

/** What a replica that dies in a restore has staged is gone this long after. */
const LIFE_SECONDS = 600;
const BATCH_CHARACTERS = 2 ** 20;
const RESULTS = 'results';
/** A chunk of results may have some hundred kilobytes. */
const CHUNKS_IN_A_REPLY = 10;

/**
 * A backup on its way into Redis. It is written in small batches under keys of its own, which nothing else reads, and
 * then takes the place of the live keys in one change.
 */
export class StagedRestore {
  private readonly id = randomUUID();
  /** It expires with the staged keys, and so shows that they are still there. */
  private readonly marker = this.staged('marker');
  private readonly keys = [
    this.marker,
    ...[ROWS, CHANGES, AUDIT, FLEET, RESULTS].map((live) => this.staged(live)),
  ];
  private batch: Command[] = [];
  private batchSize = 0;
  private isCompacted = false;
  /** The last entry of each live stream that has been copied. */
  private readonly copied = new Map<string, string>();

  private constructor(private readonly database: Database) {}

  static async begin(database: Database): Promise<StagedRestore> {
    const restore = new StagedRestore(database);
    await database.write([], [['SET', restore.marker, restore.id, 'EX', LIFE_SECONDS]]);
    return restore;
  }

  private staged(name: string): string {
    return key('restore', this.id, name);
  }

  private async write(commands: Command[]): Promise<void> {
    if (await this.database.write([[this.marker, this.id]], commands))
      throw new DroverError(
        'unavailable',
        'Redis has lost the first part of the backup. Nothing was changed; restore again.',
      );
  }

  private async flush(): Promise<void> {
    const batch = this.batch;
    [this.batch, this.batchSize] = [[], 0];
    await this.write([...batch, ...this.keys.map((each) => ['EXPIRE', each, LIFE_SECONDS])]);
  }

  private async add(...commands: Command[]): Promise<void> {
    this.batch.push(...commands);
    for (const word of commands.flat()) this.batchSize += String(word).length;
    if (this.batchSize >= BATCH_CHARACTERS) await this.flush();
  }

  private adding(stream: string, json: string): Command {
    return ['XADD', this.staged(stream), '*', 'entry', json];
  }

  addRow(table: string, name: string, row: unknown): Promise<void> {
    const id = `${table}/${name}`;
    this.isCompacted ||= table === 'compaction';
    return this.add(
      ['HSET', this.staged(ROWS), id, JSON.stringify(row)],
      ['ZADD', this.staged(CHANGES), 0, id],
    );
  }

  addEntry(entry: unknown): Promise<void> {
    const json = JSON.stringify(entry);
    return this.add(this.adding(AUDIT, json), this.adding(FLEET, json));
  }

  addResults(chunk: unknown): Promise<void> {
    return this.add(this.adding(RESULTS, JSON.stringify(chunk)));
  }

  async *results(): AsyncGenerator<ResultChunk> {
    await this.flush();
    for await (const [, json] of readStream(
      this.database,
      this.staged(RESULTS),
      undefined,
      CHUNKS_IN_A_REPLY,
    ))
      yield JSON.parse(json) as ResultChunk;
  }

  /** They are too many for one change, and go in ahead of the rest. Writing them twice does no harm. */
  private async placeResults(): Promise<void> {
    for await (const { group, touchedAt, nodes } of this.results()) {
      const hash = resultsKey(groupId(group));
      await this.add(...storingGroup(group, touchedAt));
      for (const [node, result] of Object.entries(nodes))
        await this.add(['HSET', hash, node, JSON.stringify(result)]);
    }
  }

  async *rows(table: string, names: string[]): AsyncGenerator {
    await this.flush();
    const ids = names.map((name) => `${table}/${name}`);
    for await (const json of readRows(this.database, this.staged(ROWS), ids)) yield JSON.parse(json);
  }

  async *audit(): AsyncGenerator {
    await this.flush();
    for await (const [, json] of readStream(this.database, this.staged(AUDIT))) yield JSON.parse(json);
  }

  /**
   * The commands that put the backup in place. What the store already holds stays, unless the backup has the same row:
   * the journals, and the rows of `present`, such as the token of whoever is restoring.
   */
  async takingOver(present: ControlState): Promise<Command[]> {
    await this.placeResults();
    for (const stream of [AUDIT, FLEET]) {
      for await (const [id, json] of readStream(this.database, stream, this.copied.get(stream))) {
        await this.add(this.adding(stream, json));
        this.copied.set(stream, id);
      }
    }
    await this.flush();
    // Once the change is stored it must find its keys, however late it is carried out. RENAME would also keep the expiry.
    await this.write(this.keys.map((each) => ['PERSIST', each]));
    const kept = Object.entries<ReadonlyMap<string, unknown>>(present).flatMap(([table, rows]) =>
      [...rows].flatMap(([name, row]) => [
        ['HSETNX', ROWS, `${table}/${name}`, JSON.stringify(row)],
        ['ZADD', CHANGES, 0, `${table}/${name}`],
      ]),
    );
    return [
      ...[ROWS, CHANGES, AUDIT, FLEET].map((live) => ['RENAME', this.staged(live), live]),
      ...kept,
      ...(this.isCompacted ? [['SET', key('format'), STORE_FORMATS.compacted]] : []),
      // With no earlier version to follow on from, every replica loads all rows afresh.
      ['UNLINK', STAMPS, this.marker, this.staged(RESULTS)],
    ];
  }

  /** Removes what has not been put in place. While a change is pending, which may be this one, it is left alone. */
  async discard(): Promise<void> {
    await this.database.write([[PENDING, '']], [['UNLINK', ...this.keys]]);
  }
}
