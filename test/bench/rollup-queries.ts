/** Reads through the HTTP route from a large table, which the engine's own statements fill. */
import assert from 'node:assert/strict';
import { upsert } from '../../collector/db/bulk.ts';
import { Database } from '../../collector/db/database.ts';
import { locate } from '../../collector/db/location.ts';
import { State } from '../../collector/stream/functions/state.ts';
import { rulesOf } from '../../collector/stream/rules/rule.ts';
import { seriesIdOf } from '../../collector/stream/rules/series.ts';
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
  const rows = series.map((one, index) => [one.series, Object.assign(new State(), { count: 1, sum: index })]);
  for (let first = 0; first < MINUTES; first += MINUTES_PER_TRANSACTION) {
    await db.transaction().execute(async (transaction) => {
      for (let minute = first; minute < first + MINUTES_PER_TRANSACTION; minute++) {
        for (const write of rowWrites(keyOf(own), 'minute', YESTERDAY + minute * MINUTE, rows))
          await write(transaction);
      }
    });
  }
  await database.close();
}

async function timeReads(store: object) {
  const config = { store, data_dir: scratchDir('rows'), rollups: [rule('hits', { by: ['service_name', 'route'] })] };
  const fillStartMs = performance.now();
  await fill(config);
  const rowsPerSecond = (SERIES * MINUTES * 1000) / (performance.now() - fillStartMs);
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
