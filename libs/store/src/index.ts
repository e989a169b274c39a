export { AlertStore } from './alert-store.js';
export { ControlStore, emptySnapshot, type Snapshot } from './control-store.js';
export { Database } from './database.js';
export { Journal } from './journal.js';
export { type ClusterRecords, Lease, LeaseLost, type Pulse, type RecordChanges } from './lease.js';
export { ReportStore } from './report-store.js';
export { takeTurn } from './turn.js';
export { Vault } from './vault.js';
