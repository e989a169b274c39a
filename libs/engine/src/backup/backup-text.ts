/** The text of a backup, made one row at a time. */
import { createHash, type Hash } from 'node:crypto';
import { stringify as canonical } from 'safe-stable-stringify';
import { DroverError } from '#model';

/** For one row or audit entry. A manifest is far smaller, even with every character escaped. */
export const ROW_LIMITS = { characters: 32 * 2 ** 20, depth: 200 };

type Sequence<Item> = Iterable<Item> | AsyncIterable<Item>;

export interface BackupContent {
  /** Oldest first. */
  audit(): Sequence<unknown>;
  /** The results of rollouts on nodes, in chunks. */
  results(): Sequence<unknown>;
  /** The ids of each table's rows. */
  ids: ReadonlyMap<string, Iterable<string>>;
  /** The rows of a table that have these ids, in their order. */
  rows(table: string, ids: string[]): Sequence<unknown>;
}

/** Punctuation and keys as they are written, or a value that is still to be turned into JSON. */
type Piece = string | { value: unknown };

const comma = (index: number) => (index > 0 ? ',' : '');

async function* listMember(name: string, values: Sequence<unknown>): AsyncGenerator<Piece> {
  yield `"${name}":[`;
  let count = 0;
  for await (const value of values) yield* [comma(count++), { value }];
  yield ']';
}

/** The members `audit` and `tables`, with keys in the sorted order that the checksum is taken in. */
async function* piecesOf(content: BackupContent): AsyncGenerator<Piece> {
  yield* listMember('audit', content.audit());
  yield ',"tables":{';
  for (const [index, table] of [...content.ids.keys()].sort().entries()) {
    yield `${comma(index)}${JSON.stringify(table)}:{`;
    const ids = [...(content.ids.get(table) ?? [])].sort();
    let rows = 0;
    for await (const value of content.rows(table, ids)) {
      yield* [`${comma(rows)}${JSON.stringify(ids[rows])}:`, { value }];
      rows++;
    }
    yield '}';
  }
  yield '}';
}

/** Equals `digest({ audit, tables })`, but is computed without holding the whole backup in memory. */
class Checksum {
  private readonly hash: Hash = createHash('sha256').update('{');

  add(piece: Piece): void {
    this.hash.update(typeof piece === 'string' ? piece : (canonical(piece.value) ?? ''));
  }

  finish(): string {
    return this.hash.update('}').digest('hex').slice(0, 12);
  }
}

async function checksumOf(pieces: AsyncIterable<Piece>): Promise<string> {
  const checksum = new Checksum();
  for await (const piece of pieces) checksum.add(piece);
  return checksum.finish();
}

/** Results have a checksum of their own, so that a release that does not know them can still check the rest. */
export const checksumsOf = async (content: BackupContent) => ({
  checksum: await checksumOf(piecesOf(content)),
  resultsChecksum: await checksumOf(listMember('results', content.results())),
});

/** Returns their checksum. */
async function* textOf(pieces: AsyncIterable<Piece>): AsyncGenerator<string, string> {
  const checksum = new Checksum();
  for await (const piece of pieces) {
    checksum.add(piece);
    const text = typeof piece === 'string' ? piece : JSON.stringify(piece.value);
    if (text.length > ROW_LIMITS.characters)
      throw new DroverError('too-large', 'The store has a row that is too large to be restored.');
    yield text;
  }
  return checksum.finish();
}

export async function* backupText(content: BackupContent, createdAt: number): AsyncGenerator<string> {
  // The first release must refuse a commit log with gaps, and can still restore any other.
  const version = [...(content.ids.get('compaction') ?? [])].length > 0 ? 2 : 1;
  yield `{"format":"drover-backup","version":${version},"createdAt":${createdAt},`;
  const checksum = yield* textOf(piecesOf(content));
  yield ',';
  const resultsChecksum = yield* textOf(listMember('results', content.results()));
  yield `,"resultsChecksum":"${resultsChecksum}","checksum":"${checksum}"}`;
}
