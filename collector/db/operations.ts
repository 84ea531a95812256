import type { Kysely } from 'kysely';
import type { Database } from './database.ts';

type WithoutDb<Operation> = Operation extends (db: never, ...args: infer Rest) => infer Result
  ? (...args: Rest) => Result
  : never;

/** A table of operations as the main thread calls them. */
export type Bound<Table> = { [Name in keyof Table]: WithoutDb<Table[Name]> } & { close(): Promise<void> };

/** Gives each operation the open database as its first argument. */
export function bindOperations<Tables, Table extends Record<string, (db: Kysely<Tables>, ...args: never[]) => unknown>>(
  database: Database<Tables>,
  table: Table,
): Bound<Table> {
  const bound = Object.entries(table).map(([name, operation]) => [
    name,
    async (...args: never[]) => operation(await database.open(), ...args),
  ]);
  return { ...Object.fromEntries(bound), close: () => database.close() } as Bound<Table>;
}
