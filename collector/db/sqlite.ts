import { mkdirSync } from 'node:fs';
import { dirname } from 'node:path';
import { DatabaseSync, type SQLInputValue, type StatementSync } from 'node:sqlite';
import { SqliteDialect, type Dialect, type SqliteDatabase, type SqliteStatement } from 'kysely';
import { EachRow } from './each-row.ts';

const PRAGMAS = `
  pragma auto_vacuum = incremental;
  pragma journal_mode = wal;
  pragma synchronous = normal;
  pragma journal_size_limit = ${16 * 2 ** 20};
  pragma cache_size = -2048;
`;

const MAX_STATEMENTS = 200;

function runEach(statement: StatementSync, { columns, rows }: EachRow): ReturnType<SqliteStatement['run']> {
  for (const row of rows as Record<string, SQLInputValue>[]) statement.run(...columns.map((name) => row[name] ?? null));
  return { changes: rows.length, lastInsertRowid: 0 };
}

function prepare(database: DatabaseSync, sql: string): SqliteStatement {
  // A plain "begin" takes the write lock late, and then fails rather than waits if another process has it.
  const statement = database.prepare(sql === 'begin' ? 'begin immediate' : sql);
  return {
    reader: statement.columns().length > 0,
    all: (values) => statement.all(...(values as SQLInputValue[])),
    run: (values) =>
      values[0] instanceof EachRow ? runEach(statement, values[0]) : statement.run(...(values as SQLInputValue[])),
    iterate: (values) => statement.iterate(...(values as SQLInputValue[])),
  };
}

function open(file: string): SqliteDatabase {
  mkdirSync(dirname(file), { recursive: true });
  const database = new DatabaseSync(file, { timeout: 5000 });
  try {
    database.exec(PRAGMAS);
  } catch (error) {
    database.close();
    throw new Error(`cannot open ${file}: ${(error as Error).message}`, { cause: error });
  }
  // A statement's memory is freed only by a full garbage collection, so they are reused rather than left to pile up.
  const statements = new Map<string, SqliteStatement>();
  return {
    get inTransaction() {
      return database.isTransaction;
    },
    close: () => database.close(),
    prepare(sql) {
      if (statements.size >= MAX_STATEMENTS) statements.clear();
      return statements.getOrInsertComputed(sql, () => prepare(database, sql));
    },
  };
}

/** One connection to `file`. A commit survives a killed process; a power cut may undo the last few. */
export function sqliteDialect(file: string): Dialect {
  return new SqliteDialect({ database: open(file) });
}
