import { statSync } from 'node:fs';
import { describe, expect, it, onTestFinished } from 'vitest';
import { Database } from '../../../collector/db/database.ts';
import { locate } from '../../../collector/db/location.ts';
import { purge, sweep } from '../../../collector/stream/store/retention.ts';
import { SCHEMA } from '../../../collector/stream/store/schema.ts';
import { logRecord, logsRequest } from '../../support/events.ts';
import { point } from '../../support/otlp.ts';
import { Rig } from '../../support/rollup-rig.ts';
import { DAY, delta, rule, YESTERDAY as T } from '../../support/rollups.ts';
import { bothStores } from '../../support/stores.ts';

const MANY = 12_000;
const stores = bothStores();

/** DataID 1001 has many rows and records of one moment, and 1002 has one row. */
async function crowdedRig(store) {
  const rollups = [
    rule('wide', { by: ['pod'], downsample: false }),
    rule('logs', { source: 'logs', function: 'records' }),
    rule('other', { dataid: 1002 }),
  ];
  const rig = new Rig({ ...(await store.create()), rollups });
  const points = Array.from({ length: MANY }, (_, pod) => point(1, T, { pod: `${pod}` }));
  await rig.feed([delta('hits', points)]);
  await rig.feed(logsRequest(points.map(() => logRecord('hello', { timeMs: T }))));
  await rig.feed([delta('hits', [point(7, T)])], { dataid: 1002 });
  return rig;
}

describe.each(stores)('deleting roll-ups in $engine', (store) => {
  it.each([
    ['retention', (db, rig) => sweep(db, rig.owner.settings, T + 40 * DAY)],
    ['a purge', (db) => purge(db, 1001, Date.now())],
  ])('by %s takes part of a crowded moment in each statement', async (_, remove) => {
    const rig = await crowdedRig(store);
    const database = new Database(locate(rig.config, 'rollups'), SCHEMA);
    onTestFinished(() => database.close());
    const counts = [];
    const db = (await database.open()).withPlugin({
      transformQuery: ({ node }) => node,
      async transformResult({ result }) {
        counts.push(Number(result.numAffectedRows ?? 0));
        return result;
      },
    });
    await remove(db, rig);
    expect(Math.max(...counts)).toBeLessThan(MANY);
    expect(await db.selectFrom('rollup_records').select('id').execute()).toEqual([]);
    expect(
      await db.selectFrom('rollup_rows').select('series').where('dataid', '=', 1001).where('step', '=', 1).execute(),
    ).toEqual([]);
    expect(await rig.values('other', { dataid: 1002, step: 'day' })).toEqual([7]);
  });
});

it("gives back a SQLite file's space after a purge", async () => {
  const rig = await crowdedRig(stores[0]);
  const { file } = locate(rig.config, 'rollups');
  const bytes = () => statSync(file).size;
  const before = bytes();
  await rig.engine.purge(1001);
  while (await rig.engine.shrink());
  expect(bytes()).toBeLessThan(before / 4);
  expect(await rig.values('other', { dataid: 1002 })).toEqual([7]);
});
