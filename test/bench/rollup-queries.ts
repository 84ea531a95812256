/** Reads through the HTTP route from a large table, which the engine's own statements fill. */
import assert from 'node:assert/strict';
import { sql } from 'kysely';
import { isSqlite, upsert } from '../../collector/db/bulk.ts';
import { Database } from '../../collector/db/database.ts';
import { locate } from '../../collector/db/location.ts';
import { State } from '../../collector/stream/functions/state.ts';
import { rulesOf } from '../../collector/stream/rules/rule.ts';
import { seriesIdOf } from '../../collector/stream/rules/series.ts';
import { gatherRows } from '../../collector/stream/store/gathering.ts';
import { rowWrites } from '../../collector/stream/store/rows.ts';
import { keyOf, SCHEMA } from '../../collector/stream/store/schema.ts';
import { configSchema } from '../../contract/config.ts';
import { Collector } from '../support/collector.ts';
import { Postgres } from '../support/postgres.ts';
import { DAY, MINUTE, readRollup, rule, YESTERDAY } from '../support/rollups.ts';
import { scratchDir } from '../support/scratch.ts';

const MINUTES = DAY / MINUTE;
const SERIES = Math.ceil(Number(process.env.ROWS ?? 10_000_000) / MINUTES);
const MINUTES_PER_TRANSACTION = 15;

/** Gives the rows written in a second, upkeep aside. */
async function fill(settings: object) {
  const config = configSchema.parse(settings);
  const [own] = rulesOf(config).get(1001);
  const database = new Database(locate(config, 'rollups'), SCHEMA);
  const db = await database.open();
  const series = Array.from({ length: SERIES }, (_, index) => {
    const key = JSON.stringify({
      labels: { route: `/r/${index}`, service_name: `s${index % 50}` },
      kind: 'sum',
      unit: null,
    });
    return { ...keyOf(own), series: seriesIdOf(own, key), key, seen_ms: Date.now() };
  });
  await upsert(db, 'rollup_series', ['dataid', 'rule', 'series'], series);
  const registered = { name: own.name, definition: JSON.stringify(own), since_ms: YESTERDAY, seen_ms: Date.now() };
  await upsert(db, 'rollup_rules', ['dataid', 'rule'], [{ ...keyOf(own), ...registered }]);
  const startMs = performance.now();
  const rows = series.map((one, index) => [one.series, Object.assign(new State(), { count: 1, sum: index })]);
  for (let first = 0; first < MINUTES; first += MINUTES_PER_TRANSACTION) {
    await db.transaction().execute(async (transaction) => {
      for (let minute = first; minute < first + MINUTES_PER_TRANSACTION; minute++) {
        for (const write of rowWrites(keyOf(own), 'minute', YESTERDAY + minute * MINUTE, rows))
          await write(transaction);
      }
    });
  }
  const rowsPerSecond = (SERIES * MINUTES * 1000) / (performance.now() - startMs);
  if (!isSqlite(db)) {
    // What the collector and autovacuum would have done in the course of that day.
    await Array.fromAsync(gatherRows(db, YESTERDAY + DAY + 10 * MINUTE));
    await db.connection().execute(async (one) => {
      await sql`set statement_timeout = 0`.execute(one);
      await sql`vacuum analyze`.execute(one);
    });
  }
  await database.close();
  return rowsPerSecond;
}

async function timeReads(store: object) {
  const config = { store, data_dir: scratchDir('rows'), rollups: [rule('hits', { by: ['service_name', 'route'] })] };
  const rowsPerSecond = await fill(config);
  const collector = await Collector.start(config);
  const times = [];
  for (let read = 0; read < 100; read++) {
    const index = (read * 7919) % SERIES;
    const startMs = performance.now();
    const found = await readRollup(collector, 'hits', {
      from: YESTERDAY,
      to: YESTERDAY + DAY - 1,
      label: `route=/r/${index}`,
    });
    times.push(performance.now() - startMs);
    assert.deepEqual(
      found.map(({ points }) => [points.length, points[0][1]]),
      [[MINUTES, index]],
    );
  }
  await collector.stop();
  times.sort((a, b) => a - b);
  return {
    'median ms': Number(times[50].toFixed(1)),
    'P95 ms': Number(times[95].toFixed(1)),
    'rows written/s': Math.round(rowsPerSecond),
  };
}

export async function benchQueries() {
  const sqlite = await timeReads({});
  const server = await Postgres.start();
  const postgres = await timeReads({ url: await server.createDatabase() });
  await server.remove();
  console.log(`\nA day of one series among ${(SERIES * MINUTES).toLocaleString('en')} rows (target: 20 ms)`);
  console.table({ SQLite: sqlite, PostgreSQL: postgres });
}
