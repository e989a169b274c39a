import { z } from 'zod';
import { JournalEntry } from './report.js';
import { ResultChunk } from './results.js';

export const Replica = z.object({
  id: z.string(),
  host: z.string(),
  startedAt: z.int(),
  clusters: z.array(z.string()).describe('The clusters whose leases it holds.'),
  clockSkew: z.int().optional().describe("How far its machine's clock is ahead of Redis's, in milliseconds."),
});
export type Replica = z.infer<typeof Replica>;

/** All that nodes cannot say again. Credentials in it are encrypted, and tokens hashed. */
export const Backup = z.object({
  format: z.literal('drover-backup', 'is not that of a Drover backup'),
  version: z
    .literal([1, 2], 'is not one that this Drover reads; a newer Drover may')
    .describe('It is 2 if the commit log has been compacted.'),
  createdAt: z.int(),
  checksum: z.string().describe('Of `tables` and `audit`. It shows damage, and is no signature.'),
  tables: z.record(z.string(), z.record(z.string(), z.unknown())),
  audit: z.array(JournalEntry.loose()).describe('Oldest first.'),
  results: z.array(ResultChunk).optional().describe('What `drover report` shows.'),
  resultsChecksum: z.string().optional(),
});
export type Backup = z.infer<typeof Backup>;
