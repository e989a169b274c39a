export { LeaderDocument } from './leader-document.js';
export { clock } from './clock.js';
export { ControlStore, emptySnapshot, type Snapshot, type Version } from './control-store.js';
export { Database, STORE_FORMATS } from './database.js';
export { Inventory } from './inventory.js';
export { Journal } from './journal.js';
export {
  type ClusterRecords,
  type GrantBasis,
  Lease,
  LeaseLost,
  type Heartbeat,
  type RecordChanges,
  type Renewal,
} from './lease.js';
export type { RedisAddress } from './redis-server.js';
export { RedisUnavailable, refusesWrites } from './redis-trouble.js';
export { type HeldClusters, Replicas } from './replicas.js';
export { ReportStore } from './report-store.js';
export { type ResultCommit, ResultStore } from './result-store.js';
export { StagedRestore } from './staged-restore.js';
export { takeTurn } from './turn.js';
export { Vault } from './vault.js';
