import type { Database } from '../../db/database.ts';
import { bindOperations, type Bound } from '../../db/operations.ts';
import { shrinkSome } from '../../db/shrink.ts';
import { compactSegment, expireSome, segmentsOf, tenantsToSweep } from './expiry.ts';
import { purgeTenant } from './purge.ts';
import { findConflicts, findEntries, findHistories, summarize } from './read.ts';
import { claimPage, dueTenants, finishPage } from './rounds.ts';
import type { Tables } from './schema.ts';
import { countTenants } from './tenants.ts';
import { writeEntries } from './write.ts';

const OPERATIONS = {
  writeEntries,
  purgeTenant,
  countTenants,
  findEntries,
  findHistories,
  findConflicts,
  summarize,
  dueTenants,
  claimPage,
  finishPage,
  tenantsToSweep,
  expireSome,
  segmentsOf,
  compactSegment,
  shrinkSome,
};

/** All that the main thread can ask of the store. */
export type Operations = Bound<typeof OPERATIONS>;

export function operationsOn(database: Database<Tables>): Operations {
  return bindOperations(database, OPERATIONS);
}
