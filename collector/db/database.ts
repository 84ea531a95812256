import { Kysely, type Dialect } from 'kysely';
import type { Location } from './location.ts';
import { migrate, type Schema } from './migrations.ts';

/** Loads only the driver in use: each costs memory and start-up time. */
async function dialectFor(location: Location): Promise<Dialect> {
  if (location.engine === 'sqlite') return (await import('./sqlite.ts')).sqliteDialect(location.file);
  return (await import('./postgres.ts')).postgresDialect(location);
}

/** A component's tables in SQLite or PostgreSQL. SQLite blocks its thread, so this belongs in a worker. */
export class Database<Tables> {
  readonly #location: Location;
  readonly #schema: Schema;
  #opening: Promise<Kysely<Tables>> | undefined;

  constructor(location: Location, schema: Schema) {
    this.#location = location;
    this.#schema = schema;
  }

  /** Connects and migrates on first use. After a failure, the next call tries again. */
  open(): Promise<Kysely<Tables>> {
    this.#opening ??= this.#connect().catch((error: unknown) => {
      this.#opening = undefined;
      throw error;
    });
    return this.#opening;
  }

  async close(): Promise<void> {
    const db = await this.#opening?.catch(() => undefined);
    this.#opening = undefined;
    await db?.destroy();
  }

  async #connect(): Promise<Kysely<Tables>> {
    const db = new Kysely<unknown>({ dialect: await dialectFor(this.#location) });
    try {
      await migrate(db, this.#location.engine, this.#schema);
    } catch (error) {
      await db.destroy();
      throw error;
    }
    return db as Kysely<Tables>;
  }
}
