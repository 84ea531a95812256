import { createHash } from 'node:crypto';
import { closeSync, createReadStream, openSync } from 'node:fs';
import { DatabaseSync } from 'node:sqlite';
import { pipeline } from 'node:stream/promises';

/** Counters in a file's header rise even when nothing changes. */
const HEADER_BYTES = 100;
const PAGE_ROWS = 5000;
const PAGE_CHARACTERS = 4 * 1024 * 1024;

/** Bytes are spelt as PostgreSQL reads them. */
function toJson(row: Record<string, unknown>): string {
  for (const [column, value] of Object.entries(row)) {
    if (value instanceof Uint8Array) row[column] = `\\x${Buffer.from(value).toString('hex')}`;
  }
  return JSON.stringify(row);
}

function openAlone(file: string): DatabaseSync {
  const database = new DatabaseSync(file);
  try {
    database.exec('pragma locking_mode = exclusive; begin exclusive; commit; pragma wal_checkpoint(truncate)');
    return database;
  } catch (cause) {
    database.close();
    throw new Error(`cannot lock ${file}: ${(cause as Error).message}; stop the collector that uses it`, { cause });
  }
}

/** A SQLite file that nobody else can open for as long as it is being read. */
export class Snapshot {
  readonly tables: string[];
  /** The same for as long as the contents are. */
  readonly digest: string;
  readonly #database: DatabaseSync;
  /** Stays open, since closing any descriptor of a file drops the process's locks on it. */
  readonly #descriptor: number;

  private constructor(database: DatabaseSync, descriptor: number, digest: string) {
    this.#descriptor = descriptor;
    this.#database = database;
    this.digest = digest;
    this.tables = database
      .prepare(
        "select name from sqlite_schema where type = 'table' and name not like 'sqlite%' and name <> 'metricmeta_versions'",
      )
      .all()
      .map(({ name }) => name as string);
  }

  static async open(file: string): Promise<Snapshot> {
    const database = openAlone(file);
    const descriptor = openSync(file, 'r');
    const hash = createHash('sha256');
    await pipeline(createReadStream('', { fd: descriptor, start: HEADER_BYTES, autoClose: false }), hash);
    return new Snapshot(database, descriptor, hash.digest('hex'));
  }

  count(table: string): number {
    return this.#database.prepare(`select count(*) as rows from "${table}"`).get()!.rows as number;
  }

  /** Rows as JSON, in the order of their key, but for the first `skip`. */
  *pages(table: string, skip: number): Generator<string[]> {
    const key = this.#database.prepare('select name from pragma_table_info(?) where pk > 0 order by pk').all(table);
    const order = key.map(({ name }) => `"${name as string}"`).join(', ');
    let [page, characters] = [[] as string[], 0];
    for (const row of this.#database
      .prepare(`select * from "${table}" order by ${order} limit -1 offset ?`)
      .iterate(skip)) {
      characters += page[page.push(toJson(row)) - 1]!.length;
      if (page.length < PAGE_ROWS && characters < PAGE_CHARACTERS) continue;
      yield page;
      [page, characters] = [[], 0];
    }
    if (page.length > 0) yield page;
  }

  close(): void {
    this.#database.close();
    closeSync(this.#descriptor);
  }
}
