import { existsSync } from 'node:fs';
import { SCHEMA as CATALOG } from '../collector/catalog/store/schema.ts';
import { buildConfig } from '../collector/config/build.ts';
import { parseLayer } from '../collector/config/layer.ts';
import { readText } from '../collector/config/read-text.ts';
import { copyComponent, type CopyProgress } from '../collector/db/copy.ts';
import { Database } from '../collector/db/database.ts';
import { locate, type Location } from '../collector/db/location.ts';
import type { Schema } from '../collector/db/migrations.ts';
import { Snapshot } from '../collector/db/snapshot.ts';
import { SCHEMA as ALARMS } from '../collector/stream/alarms/store/schema.ts';
import { SCHEMA as ROLLUPS } from '../collector/stream/store/schema.ts';

const PROGRESS_INTERVAL_MS = 2000;

interface Source {
  schema: Schema;
  snapshot: Snapshot;
}

function progressPrinter(): (now: CopyProgress) => void {
  let last = { table: '', atMs: 0 };
  return ({ table, rows, of }) => {
    const isNews = table !== last.table || rows === of || performance.now() - last.atMs >= PROGRESS_INTERVAL_MS;
    if (of === 0 || !isNews) return;
    last = { table, atMs: performance.now() };
    console.log(`  ${table}: ${rows} of ${of} rows`);
  };
}

async function openSource(file: string, schema: Schema): Promise<Source> {
  // Brings an older release's file up to date, so that its tables match.
  const database = new Database({ engine: 'sqlite', file }, schema);
  await database.open();
  await database.close();
  return { schema, snapshot: await Snapshot.open(file) };
}

async function copy({ schema, snapshot }: Source, location: Location): Promise<void> {
  const target = new Database<unknown>(location, schema);
  try {
    const hasCopied = await copyComponent(snapshot, await target.open(), schema, progressPrinter());
    console.log(`${schema.component}: ${hasCopied ? 'copied' : 'already copied'}`);
  } finally {
    await target.close();
  }
}

export async function migrateStore(configFiles: string[]): Promise<void> {
  const { config } = buildConfig(configFiles.map((file) => parseLayer(file, readText(file))));
  const target = locate(config, '');
  if (target.engine === 'sqlite') throw new Error('the config names no PostgreSQL; set store.url or store.url_file');

  // All are locked before any is copied, so a collector that still runs stops the whole migration.
  const sources: Source[] = [];
  try {
    for (const schema of [CATALOG, ROLLUPS, ALARMS]) {
      const { file } = locate({ ...config, store: { replicas: 1 } }, schema.component) as { file: string };
      if (existsSync(file)) sources.push(await openSource(file, schema));
    }
    if (sources.length === 0) throw new Error(`${config.data_dir} holds no SQLite store; check data_dir`);
    for (const source of sources) await copy(source, target);
  } finally {
    for (const { snapshot } of sources) snapshot.close();
  }
  console.log('Done. Start the collector with this config; the SQLite files are no longer used.');
}
