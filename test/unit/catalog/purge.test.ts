import { setImmediate as yieldToOthers } from 'node:timers/promises';
import { describe, expect, it, onTestFinished } from 'vitest';
import { operationsOn } from '../../../collector/catalog/store/operations.ts';
import { SCHEMA } from '../../../collector/catalog/store/schema.ts';
import { Database } from '../../../collector/db/database.ts';
import { locate } from '../../../collector/db/location.ts';
import { piecesOf } from '../../../collector/db/pieces.ts';
import { observed } from '../../support/catalog.ts';
import { bothStores } from '../../support/stores.ts';

const ENTRIES = 9000;
const TABLES = ['tenants', 'entries', 'metrics', 'conflicts', 'services', 'segments', 'postings'];

describe.each(bothStores())('purging a catalog in $engine', ({ create }) => {
  it('lets reads in, counts down truly, and leaves only what other DataIDs have', async () => {
    const database = new Database(locate(await create(), 'catalog'), SCHEMA);
    const store = operationsOn(database);
    onTestFinished(() => store.close());
    const db = await database.open();
    const horizon = { nowMs: Date.now(), keptSinceMs: 0, contestedSinceMs: 0, liveSinceMs: 0 };
    const fill = async (dataid: number, length: number) => {
      const entries = Array.from({ length }, (_, at) =>
        observed({ dataid, metric: `m${at >> 1}`, service: `s${at % 2}`, unit: ['s', 'ms'][at % 2] }),
      );
      for (const piece of piecesOf(entries)) await store.writeEntries(piece, 10, horizon);
    };
    const contents = () => Promise.all(TABLES.map((table) => db.selectFrom(`catalog_${table}`).selectAll().execute()));
    await fill(100, 4);
    await fill(10_010, 4);
    const others = await contents();
    await fill(1001, ENTRIES);

    const counts = new Set<number>();
    const purge = store.purgeTenant(1001, horizon.nowMs).then(() => true);
    while (!(await Promise.race([purge, yieldToOthers(false)])))
      counts.add((await store.summarize(1001, horizon)).entries);
    expect([...counts].filter((count) => count > 0 && count < ENTRIES)).not.toEqual([]);
    expect(Math.min(...counts)).toBe(0);
    expect(await contents()).toEqual(others);
  });
});
