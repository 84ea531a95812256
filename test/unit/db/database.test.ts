import { once } from 'node:events';
import { rmSync, writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { setImmediate } from 'node:timers/promises';
import { Kysely, sql } from 'kysely';
import { describe, expect, it, onTestFinished } from 'vitest';
import { isAmong, upsert } from '../../../collector/db/bulk.ts';
import { Database } from '../../../collector/db/database.ts';
import { locate } from '../../../collector/db/location.ts';
import { postgresDialect } from '../../../collector/db/postgres.ts';
import { eventually } from '../../support/eventually.ts';
import { scratchDir } from '../../support/scratch.ts';
import { bothStores } from '../../support/stores.ts';

const stores = bothStores();
const [, postgres] = stores;

const createNotes = (db, { sortedText, bytes }) =>
  sql`create table notes (name ${sortedText} primary key, at_ms bigint, body ${bytes})`.execute(db);
const addNote = (db) => sql`insert into notes (name) values ('first')`.execute(db);

function database(location, migrations, component = 'notes') {
  const made = new Database(location, { component, migrations });
  onTestFinished(() => made.close());
  return made;
}

const notes = async (made) => (await made.open()).selectFrom('notes').selectAll().orderBy('name').execute();

describe.each(stores)('a database in $engine', ({ create }) => {
  const newLocation = async () => locate(await create(), 'notes');

  it('reads times as numbers and bytes as bytes, and sorts text by its bytes', async () => {
    const made = database(await newLocation(), [createNotes]);
    const rows = ['a', '_', 'B'].map((name) => ({ name, at_ms: 2 ** 45, body: Uint8Array.of(0, 255) }));
    await (await made.open()).insertInto('notes').values(rows).execute();
    const read = (await notes(made)).map(({ name, at_ms, body }) => [name, at_ms, ...body]);
    expect(read).toEqual(['B', '_', 'a'].map((name) => [name, 2 ** 45, 0, 255]));
  });

  it('inserts or replaces more rows in one statement than it could have parameters', async () => {
    const db = await database(await newLocation(), [createNotes]).open();
    const rows = Array.from({ length: 40_000 }, (_, at) => ({ name: `"{${at},'\\`, at_ms: 2 ** 45 + at }));
    await upsert(db, 'notes', ['name'], rows);
    await upsert(db, 'notes', ['name'], [{ name: rows[0].name, at_ms: null }]);
    const names = rows.slice(0, 2).map(({ name }) => name);
    const found = db
      .selectFrom('notes')
      .select('at_ms')
      .where(isAmong(db, 'name', names))
      .orderBy('name');
    expect(await found.execute()).toEqual([{ at_ms: null }, { at_ms: 2 ** 45 + 1 }]);
  });

  it('inserts no row if one of them is refused', async () => {
    const db = await database(await newLocation(), [createNotes]).open();
    await sql`create unique index one_at_a_time on notes (at_ms)`.execute(db);
    const rows = ['a', 'b'].map((name) => ({ name, at_ms: 1 }));
    await expect(upsert(db, 'notes', ['name'], rows)).rejects.toThrow(/unique/i);
    expect(await db.selectFrom('notes').selectAll().execute()).toEqual([]);
  });

  it('runs only the migrations that are new', async () => {
    const location = await newLocation();
    await database(location, [createNotes]).open();
    await database(location, [createNotes, addNote]).open();
    expect(await notes(database(location, [createNotes, addNote]))).toHaveLength(1);
  });

  it('refuses tables from a newer release', async () => {
    const location = await newLocation();
    await database(location, [createNotes, addNote]).open();
    await expect(database(location, [createNotes]).open()).rejects.toThrow(/at version 2.*only up to 1/);
  });

  it('leaves nothing behind of a migration that fails', async () => {
    const location = await newLocation();
    await expect(database(location, [createNotes, addNote, addNote]).open()).rejects.toThrow(/unique/i);
    expect(await notes(database(location, [createNotes]))).toEqual([]);
  });

  it('versions each component apart', async () => {
    const location = await newLocation();
    await database(location, [createNotes]).open();
    expect(await notes(database(location, [addNote], 'other'))).toHaveLength(1);
  });
});

describe('PostgreSQL', () => {
  it('migrates once when several collectors start together', async () => {
    const location = locate(await postgres.create(), 'notes');
    const all = await Promise.all(Array.from({ length: 6 }, () => notes(database(location, [createNotes, addNote]))));
    expect(all.map((rows) => rows.length)).toEqual([1, 1, 1, 1, 1, 1]);
  });

  it('is refused in an encoding that cannot hold every description', async () => {
    const url = await postgres.server().createDatabase(`encoding 'LATIN1' template template0`);
    await expect(database({ engine: 'postgres', url }, []).open()).rejects.toThrow(/encoding is LATIN1/);
  });

  it('takes its URL from a file, and waits for one that is missing or empty', async () => {
    const urlFile = join(scratchDir(), 'url');
    const made = database({ engine: 'postgres', urlFile }, [createNotes]);
    await expect(made.open()).rejects.toThrow(urlFile);
    writeFileSync(urlFile, '\n');
    await expect(made.open()).rejects.toThrow(/is empty/);
    writeFileSync(urlFile, `${await postgres.server().createDatabase()}\r\n`);
    expect(await notes(made)).toEqual([]);
  });

  it('fails the queries that wait for a connection when the file has gone, and recovers', async () => {
    const urlFile = join(scratchDir(), 'url');
    const url = await postgres.server().createDatabase();
    writeFileSync(urlFile, postgres.server().url('missing'));
    const db = new Kysely({ dialect: postgresDialect({ engine: 'postgres', urlFile }) });
    onTestFinished(() => db.destroy());
    const crowd = Promise.allSettled(Array.from({ length: 8 }, () => sql`select 1`.execute(db)));
    await setImmediate();
    rmSync(urlFile);
    expect((await crowd).at(-1).reason.message).toContain(urlFile);
    writeFileSync(urlFile, url);
    expect((await sql`select 1 as one`.execute(db)).rows).toEqual([{ one: 1 }]);
  });

  it('outlasts connections that break just after logging in', async () => {
    const url = new URL(await postgres.server().createDatabase());
    let breaks = 8;
    const proxy = createServer((client) => {
      const server = connect(postgres.server().port, '127.0.0.1');
      pipeline(client, server, client, () => {});
      client.on('data', (bytes) => bytes.includes('statement_timeout') && breaks-- > 0 && client.destroy());
    });
    await once(proxy.listen(0, '127.0.0.1'), 'listening');
    url.port = String(proxy.address().port);
    const db = new Kysely({ dialect: postgresDialect({ engine: 'postgres', url: url.href }) });
    while (breaks > 0) await expect(sql`select 1`.execute(db)).rejects.toThrow(/terminated|ECONNRESET/);
    expect((await sql`select 1 as one`.execute(db)).rows).toEqual([{ one: 1 }]);
    await db.destroy();
    proxy.close();
  });

  it("keeps its guarantees whatever the database's defaults are", async () => {
    const url = await postgres.server().createDatabase();
    for (const setting of [
      'default_transaction_isolation = serializable',
      'extra_float_digits = 0',
      'synchronous_commit = off',
    ]) {
      await postgres.server().query(`alter database ${new URL(url).pathname.slice(1)} set ${setting}`);
    }
    const all = Array.from({ length: 6 }, () => database({ engine: 'postgres', url }, [createNotes]).open());
    const [db] = await Promise.all(all);
    const { rows } =
      await sql`select 0.1::float8 + 0.2 as sum, current_setting('synchronous_commit') as commit`.execute(db);
    expect(rows).toEqual([{ sum: 0.1 + 0.2, commit: 'local' }]);
  });

  it('is reached again after an outage', async () => {
    const made = database(locate(await postgres.create(), 'notes'), [createNotes, addNote]);
    await notes(made);
    await postgres.server().stop();
    await expect(notes(made)).rejects.toThrow();
    await postgres.server().resume();
    expect(await eventually(() => notes(made))).toHaveLength(1);
  });
});
