import type { Database } from '../../db/database.ts';
import { compactSegment, expireSome, segmentsOf, tenantsToSweep } from './expiry.ts';
import { findConflicts, findEntries, findHistories, summarize } from './read.ts';
import { claimPage, dueTenants, finishPage } from './rounds.ts';
import type { Db, Tables } from './schema.ts';
import { countTenants, purgeTenant } from './tenants.ts';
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
};

type WithoutDb<Operation> = Operation extends (db: Db, ...args: infer Rest) => infer Result
  ? (...args: Rest) => Result
  : never;

/** All that the main thread can ask of the store. */
export type Operations = { [Name in keyof typeof OPERATIONS]: WithoutDb<(typeof OPERATIONS)[Name]> } & {
  close(): Promise<void>;
};

export function operationsOn(database: Database<Tables>): Operations {
  const bound = Object.entries(OPERATIONS as Record<string, (db: Db, ...args: never[]) => unknown>).map(
    ([name, operation]) => [name, async (...args: never[]) => operation(await database.open(), ...args)],
  );
  return { ...Object.fromEntries(bound), close: () => database.close() } as Operations;
}
