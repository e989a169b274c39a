import { z } from 'zod';
import { Backup, decodeChunks, describeFinding, DroverError, findingsOf, ResultChunk } from '#model';
import { type BackupContent, checksumsOf, ROW_LIMITS } from './backup-text.js';
import { JsonReader, MalformedJson } from './json-reader.js';

/** Holds a backup's rows until the whole backup has been validated. */
export interface BackupStaging extends Omit<BackupContent, 'ids'> {
  addEntry(entry: unknown): Promise<void>;
  addResults(chunk: unknown): Promise<void>;
  addRow(table: string, id: string, row: unknown): Promise<void>;
}

const Header = Backup.omit({ tables: true, audit: true, results: true }).extend({
  createdAt: Backup.shape.createdAt.min(0).max(8.64e15),
});
const isInHeader = (field: string): field is keyof typeof Header.shape => Object.hasOwn(Header.shape, field);

// Rows are stored unchanged, including fields that this version does not know.
// Only the fields needed to load them are checked.
const SHAPES = new Map<string, z.ZodType>([
  [
    'commits',
    z.object({
      commit: z.int(),
      resource: z.object({ kind: z.string(), metadata: z.object({ name: z.string() }), spec: z.object({}) }),
    }),
  ],
  ['rollouts', z.object({ commit: z.int(), head: z.int(), key: z.string() })],
  ['clusters', z.object({ name: z.string(), labels: z.object({}) })],
  ['credentials', z.string()],
  ['compaction', z.object({ through: z.int().min(0), kept: z.int().min(0) })],
]);
const OTHER_ROW = z.union([z.object({}), z.string()]);
const AuditEntry = z.object({ type: z.string(), time: z.number() });
const TableName = z
  .string()
  .refine((name) => /^[a-z]\w*$/.test(name) && !(name in {}), 'is no name of a table');

function checked<Value>(schema: z.ZodType<Value>, value: unknown, ...path: (string | number)[]): Value {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const issues = result.error.issues.map((issue) => ({ ...issue, path: [...path, ...issue.path] }));
  throw new DroverError(
    'invalid',
    'The backup cannot be restored.',
    findingsOf(issues).slice(0, 2).map(describeFinding),
  );
}

async function readTables(reader: JsonReader, staging: BackupStaging): Promise<Map<string, string[]>> {
  const tables = new Map<string, string[]>();
  for await (const table of reader.keys()) {
    const ids: string[] = [];
    tables.set(checked(TableName, table, 'tables', table), ids);
    for await (const id of reader.keys()) {
      const row = await reader.value();
      checked(SHAPES.get(table) ?? OTHER_ROW, row, 'tables', table, id);
      await staging.addRow(table, id, row);
      ids.push(id);
    }
  }
  return tables;
}

async function readAudit(reader: JsonReader, staging: BackupStaging): Promise<void> {
  let index = 0;
  for await (const entry of reader.items()) {
    checked(AuditEntry, entry, 'audit', index++);
    await staging.addEntry(entry);
  }
}

/** Returns how many chunks there were. */
async function readResults(reader: JsonReader, staging: BackupStaging): Promise<number> {
  let count = 0;
  for await (const chunk of reader.items()) {
    checked(ResultChunk, chunk, 'results', count++);
    await staging.addResults(chunk);
  }
  return count;
}

async function readFields(reader: JsonReader, staging: BackupStaging) {
  const header: Record<string, unknown> = {};
  let ids = new Map<string, string[]>();
  let chunks = 0;
  for await (const field of reader.keys()) {
    if (field === 'results') chunks += await readResults(reader, staging);
    else if (field === 'tables') ids = await readTables(reader, staging);
    else if (field === 'audit') await readAudit(reader, staging);
    // Header fields are checked at once, so that a newer format is reported as such and not as malformed content.
    else if (isInHeader(field))
      header[field] = checked<unknown>(Header.shape[field], await reader.value(), field);
    else await reader.value();
  }
  await reader.end();
  return { ...checked(Header, header), ids, hasResults: chunks > 0 };
}

/** Reads a backup into `staging`, and verifies the checksum against what was staged. */
export async function readBackup(bytes: AsyncIterable<Uint8Array>, staging: BackupStaging) {
  const text = decodeChunks(bytes, 'The backup');
  const { createdAt, checksum, resultsChecksum, ids, hasResults } = await readFields(
    new JsonReader(text, ROW_LIMITS),
    staging,
  ).catch(async (error: unknown) => {
    await text.return(undefined);
    throw error instanceof MalformedJson ? new DroverError('invalid', `The backup ${error.message}.`) : error;
  });
  const actual = await checksumsOf({
    ids,
    audit: () => staging.audit(),
    results: () => staging.results(),
    rows: (table, some) => staging.rows(table, some),
  });
  // The first release's backups have neither results nor a checksum of them.
  const checksResults = hasResults || resultsChecksum !== undefined;
  if (actual.checksum !== checksum || (checksResults && actual.resultsChecksum !== resultsChecksum))
    throw new DroverError('invalid', 'The backup does not match its checksum, so it is damaged or edited.');
  return { createdAt, ids };
}
