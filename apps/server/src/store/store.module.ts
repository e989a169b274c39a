import { Module } from '@nestjs/common';
import { Control, StoreHealth } from '#engine';
import { kinds } from '#kinds';
import { millis } from '#model';
import {
  ControlStore,
  Database,
  Inventory,
  Journal,
  Replicas,
  ReportStore,
  ResultStore,
  Vault,
} from '#store';
import { LOG, SETTINGS } from '../environment.module.js';
import { factory } from '../injection.js';
import { encryptionKeys } from '../settings/storage.js';
import { ControlSync } from './control-sync.js';

/** What Drover keeps in Redis. */
@Module({
  providers: [
    factory(ControlStore, { database: Database }, ({ database }) => new ControlStore(database)),
    factory(ReportStore, { database: Database }, ({ database }) => new ReportStore(database)),
    factory(ResultStore, { database: Database }, ({ database }) => new ResultStore(database)),
    factory(Inventory, { database: Database }, ({ database }) => new Inventory(database)),
    factory(Journal, { database: Database }, ({ database }) => new Journal(database)),
    factory(
      Replicas,
      { database: Database, settings: SETTINGS },
      ({ database, settings }) => new Replicas(database, millis(settings.DROVER_LEASE)),
    ),
    factory(Vault, { settings: SETTINGS }, ({ settings }) => new Vault(() => encryptionKeys(settings))),
    factory(Control, { store: ControlStore, log: LOG }, ({ store, log }) => new Control(store, kinds, log)),
    factory(
      StoreHealth,
      { database: Database, control: Control, log: LOG },
      ({ database, control, log }) => new StoreHealth(database, control, log),
    ),
    ControlSync,
  ],
  exports: [Control, Inventory, Journal, Replicas, ReportStore, ResultStore, StoreHealth, Vault],
})
export class StoreModule {}
