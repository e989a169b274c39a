import { readFileSync } from 'node:fs';
import { Readable } from 'node:stream';
import { text as textOf } from 'node:stream/consumers';
import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { digest } from '#core';
import { type Backup, DroverError } from '#model';
import { backupText } from '../src/backup/backup-text.js';
import { JsonReader } from '../src/backup/json-reader.js';
import { readBackup } from '../src/backup/read-backup.js';

interface Content {
  tables: Backup['tables'];
  audit: unknown[];
  results?: unknown[];
}

const SETTINGS = { seed: 1, numRuns: 150 };

const tricky = fc.string({ unit: fc.constantFrom(...Array.from('"\\{}[],: \n/a1é€😀')), maxLength: 6 });
/** Fields that a later version might add to any row. */
const extra = fc.dictionary(tricky, fc.oneof(tricky, fc.jsonValue({ maxDepth: 2 })), { maxKeys: 2 });
const rowsLike = (row: object) =>
  fc.dictionary(
    fc.oneof(fc.nat(30).map(String), tricky),
    extra.map((more) => ({ ...more, ...row })),
    { maxKeys: 4 },
  );
const contents = fc
  .record({
    tables: fc.record(
      {
        commits: rowsLike({ commit: 1, resource: { kind: 'Reboot', metadata: { name: 'a' }, spec: {} } }),
        rollouts: rowsLike({ commit: 1, head: 1, key: 'Reboot/a' }),
        clusters: rowsLike({ name: 'eu', labels: {} }),
        credentials: fc.dictionary(tricky, tricky, { maxKeys: 2 }),
        later: rowsLike({}),
      },
      { requiredKeys: [] },
    ),
    audit: fc.array(
      extra.map((more) => ({ ...more, type: 'audit', time: 1 })),
      { maxLength: 3 },
    ),
  })
  .map((content) => JSON.parse(JSON.stringify(content)) as Content);
const chunkSizes = fc.oneof(fc.integer({ min: 1, max: 9 }), fc.constant(65_536));

function write({ tables, audit, results = [] }: Content): Promise<string> {
  const ids = new Map(Object.entries(tables).map(([table, rows]) => [table, Object.keys(rows)]));
  return textOf(
    backupText(
      {
        ids,
        audit: () => audit,
        results: () => results,
        rows: (table, some) => some.map((id) => tables[table]?.[id]),
      },
      5,
    ),
  );
}

async function read(bytes: Buffer, size = 65_536): Promise<Content> {
  const chunks = Array.from({ length: Math.ceil(bytes.length / size) }, (_, at) =>
    bytes.subarray(at * size, (at + 1) * size),
  );
  const [rows, audit, results] = [new Map<string, unknown>(), [] as unknown[], [] as unknown[]];
  const { ids } = await readBackup(Readable.from(chunks), {
    addEntry: (entry) => Promise.resolve(void audit.push(entry)),
    addRow: (table, id, row) => Promise.resolve(void rows.set(`${table}/${id}`, row)),
    addResults: (chunk) => Promise.resolve(void results.push(chunk)),
    audit: () => audit,
    results: () => results,
    rows: (table, some) => some.map((id) => rows.get(`${table}/${id}`)),
  });
  const tables = [...ids].map(
    ([table, some]) =>
      [table, Object.fromEntries(some.map((id) => [id, rows.get(`${table}/${id}`)]))] as const,
  );
  return { tables: Object.fromEntries(tables), audit, ...(results.length > 0 && { results }) };
}

/** As the first release wrote it. */
const inOnePiece = (content: Content) => ({
  format: 'drover-backup',
  version: 1,
  createdAt: 5,
  checksum: digest(content),
  ...content,
});

test('what is written is read back whole, wherever its chunks end, and is what the first release would read', () =>
  fc.assert(
    fc.asyncProperty(contents, chunkSizes, async (content, size) => {
      const text = await write(content);
      expect(JSON.parse(text)).toEqual({
        ...inOnePiece(content),
        results: [],
        resultsChecksum: digest({ results: [] }),
      });
      expect(await read(Buffer.from(text), size)).toEqual(content);
    }),
    SETTINGS,
  ));

test('a backup is read in any order of keys, indented, and with a byte order mark', () =>
  fc.assert(
    fc.asyncProperty(
      contents,
      chunkSizes,
      fc.constantFrom('utf8', 'utf16le'),
      async (content, size, encoding) => {
        const text = `\uFEFF${JSON.stringify(inOnePiece(content), null, 1)}\r\n`;
        expect(await read(Buffer.from(text, encoding), size)).toEqual(content);
      },
    ),
    SETTINGS,
  ));

test('a backup that is cut anywhere is refused as cut short', () =>
  fc.assert(
    fc.asyncProperty(contents, fc.nat(), async (content, cut) => {
      const bytes = Buffer.from(await write(content));
      await expect(read(bytes.subarray(0, 1 + (cut % (bytes.length - 1))))).rejects.toThrow(/is cut short/);
    }),
    SETTINGS,
  ));

test('damage is refused with a reason, unless it leaves the content as it was', async () => {
  const inserted = fc.oneof(
    tricky.map((text) => Buffer.from(text)),
    fc.uint8Array({ maxLength: 2 }),
  );
  const reasons = new Set<string>();
  await fc.assert(
    fc.asyncProperty(contents, fc.nat(), fc.nat(12), inserted, async (content, place, lost, added) => {
      const bytes = Buffer.from(await write(content));
      const at = place % bytes.length;
      const outcome = await read(
        Buffer.concat([bytes.subarray(0, at), added, bytes.subarray(at + lost)]),
      ).catch((error: unknown) => {
        if (!(error instanceof DroverError)) throw error;
        return error;
      });
      if (outcome instanceof DroverError) reasons.add(`${outcome.code}: ${outcome.message}`);
      else expect(outcome).toEqual(content);
    }),
    { ...SETTINGS, numRuns: 1000 },
  );
  for (const reason of reasons) expect(reason).toMatch(/^invalid: The backup /);
  for (const kind of ['checksum', 'not JSON', 'not UTF-8', 'cut short', 'should have', 'cannot be restored'])
    expect([...reasons].join()).toContain(kind);
});

const sealed = (tables: object) => JSON.stringify(inOnePiece({ tables, audit: [] } as Content));

test.each([
  ['an empty file', '', 'is empty'],
  ['a manifest', 'kind: Reboot', 'should have "{" at character 1'],
  ['other JSON', '{"kind":"Reboot"}', 'format: is not that of a Drover backup'],
  ['a newer format', '{"format":"drover-backup","version":3,"tables":7}', 'a newer Drover may'],
  ['two backups in one file', sealed({}).repeat(2), 'goes on past its end'],
  ['a row twice', '{"tables":{"tokens":{"a":{},"a":{}}}}', 'has a key twice'],
  ['a commit that is none', sealed({ commits: { 1: { commit: 1 } } }), 'resource'],
  ['a null row', sealed({ tokens: { ci: null } }), 'tables.tokens.ci'],
  ['a table that every object has', sealed({ constructor: { a: {} } }), 'is no name of a table'],
  ['endless nesting', `{"audit":[${'['.repeat(100_000)}`, 'more than 200 levels'],
])('%s is refused', async (_name, text, reason) => {
  const refusal = (await read(Buffer.from(text)).catch((error: unknown) => error)) as DroverError;
  expect([refusal.message, ...refusal.causes].join('\n')).toContain(reason);
});

test('a value that never ends is refused at the limit', async () => {
  let sent = 0;
  const endless = { next: () => Promise.resolve({ value: sent++ === 0 ? '"' : 'a'.repeat(10) }) };
  await expect(new JsonReader(endless, { characters: 100, depth: 1 }).value()).rejects.toThrow(
    /more than 100 characters/,
  );
  expect(sent).toBe(11);
});

test("the first release's backup is read whole", async () => {
  const bytes = readFileSync(new URL('../../../test/releases/fixtures/166c833/backup.json', import.meta.url));
  const { tables, audit } = JSON.parse(bytes.toString()) as Backup;
  expect(await read(bytes, 1000)).toEqual({ tables, audit });
});

test('results are read back, and an edit or the loss of some is noticed', async () => {
  const cluster = { name: 'eu', uid: 'u', labels: {} };
  const group = { v: 1, key: 'NodeTask/a', commit: 1, at: 1, author: 'admin', cluster };
  const results = [{ group, touchedAt: 2, nodes: { 'n1/u1': { phase: 'Degraded', time: 2 } } }];
  const text = await write({ tables: {}, audit: [], results });
  expect((await read(Buffer.from(text))).results).toEqual(results);

  const whole = JSON.parse(text) as Backup;
  const edits = [
    text.replace('Degraded', 'Done'),
    JSON.stringify({ ...whole, results: [] }),
    JSON.stringify({ ...whole, resultsChecksum: undefined }),
  ];
  for (const edited of edits)
    await expect(read(Buffer.from(edited))).rejects.toThrow('does not match its checksum');
});
