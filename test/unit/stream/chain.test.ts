import assert from 'node:assert/strict';
import { sql } from 'kysely';
import { afterEach, describe, it, vi } from 'vitest';
import { Database } from '../../../collector/db/database.ts';
import { locate } from '../../../collector/db/location.ts';
import { SCHEMA } from '../../../collector/stream/store/schema.ts';
import { tenant } from '../../support/collector.ts';
import { logRecord, logsRequest } from '../../support/events.ts';
import { counter, point } from '../../support/otlp.ts';
import { Rig } from '../../support/rollup-rig.ts';
import { DAY, delta, HOUR, MINUTE, rule, SECOND, since, YESTERDAY as T } from '../../support/rollups.ts';
import { bothStores } from '../../support/stores.ts';

const hits = (value, timeMs = T, labels = {}) => [delta('hits', [point(value, timeMs, labels)])];
const pods = (count, value, timeMs = T) =>
  Array.from({ length: count }, (_, pod) => point(value, timeMs, { pod: `${pod}` }));
const total = (values) => values.reduce((sum, value) => sum + value, 0);

function setClock(nowMs) {
  vi.useFakeTimers({ toFake: ['Date'], now: nowMs });
}

afterEach(() => vi.useRealTimers());

async function query(rig, ask) {
  const database = new Database(locate(rig.config, 'rollups'), SCHEMA);
  return ask(await database.open()).finally(() => database.close());
}

/** The tables that hold anything of DataID 1001. */
function tablesInUse(rig) {
  const tables = ['rules', 'series', 'rows', 'records', 'baselines', 'exports', 'outbox'];
  return query(rig, async (db) => {
    const rows = tables.map((name) =>
      db.selectFrom(`rollup_${name}`).select('dataid').where('dataid', '=', 1001).execute(),
    );
    const found = await Promise.all(rows);
    return tables.filter((_, index) => found[index].length > 0);
  });
}

const [sqlite, postgres] = bothStores();

describe.each([sqlite, postgres])('the chain on $engine', ({ create }) => {
  const rigOf = async (config = {}) => new Rig({ store: (await create()).store, rollups: [rule('r')], ...config });

  it('reads again what a crash kept from being written', async () => {
    const rig = await rigOf();
    await rig.feed(hits(1));
    await rig.accept(hits(20));
    await rig.shuffle();
    await rig.crash();
    await rig.feed(hits(300));
    assert.deepEqual(await rig.values('r'), [321]);
  });

  it('counts nothing twice when a crash follows the commit, though more has come since', async () => {
    const rig = await rigOf();
    rig.movesCursors = false;
    await rig.feed(hits(1));
    await rig.feed(hits(20));
    await rig.accept(hits(300));
    await rig.crash();
    await rig.round();
    for (const step of ['minute', 'hour', 'day']) assert.deepEqual(await rig.values('r', { step }), [321]);
    assert.equal(rig.tallies.r.matched, 3);
  });

  it('loses nothing to a round that fails halfway', async () => {
    const rig = await rigOf();
    await rig.feed([counter('sold', [point(100, T)])]);
    await rig.accept([counter('sold', [point(130, T + 1)])]);
    await rig.shuffle();
    await query(rig, (db) => db.schema.alterTable('rollup_ranges').renameTo('away').execute());
    await rig.engine.persist();
    assert.match(rig.losses.pop().message, /rollup_ranges/);
    assert.deepEqual(await rig.values('r'), [0]);
    await query(rig, (db) => db.schema.alterTable('away').renameTo('rollup_ranges').execute());
    await rig.round();
    assert.deepEqual(await rig.values('r'), [30]);
  });

  it('reads a record under the rule that was in force when it came, and never mixes two meanings', async () => {
    const rig = await rigOf();
    await rig.accept(hits(5));
    rig.configure({ rollups: [rule('r', { function: 'count' })] });
    await rig.accept(hits(70));
    rig.configure({ rollups: [rule('r', { function: 'count', suspend: true })] });
    await rig.feed(hits(900));
    assert.deepEqual(await rig.values('r'), [1]);
    rig.configure();
    assert.deepEqual(await rig.values('r'), [5]);
  });

  it('leaves out what a counter gained while its rule was suspended', async () => {
    const rig = await rigOf();
    const sold = (value, offset) => rig.feed([counter('sold', [point(value, T + offset)])]);
    await sold(100, 0);
    await sold(101, 1);
    rig.configure({ rollups: [rule('r', { suspend: true })] });
    setClock(Date.now() + MINUTE);
    rig.configure();
    await sold(900, 2);
    await sold(920, 3);
    assert.deepEqual(await rig.values('r'), [21]);
  });

  it('keeps only minutes without downsampling', async () => {
    const rig = await rigOf({ rollups: [rule('r', { downsample: false })] });
    await rig.feed(hits(1));
    await assert.rejects(rig.values('r', { step: 'hour' }), /keeps no hour rows/);
    assert.equal((await query(rig, (db) => db.selectFrom('rollup_rows').select('step').execute())).length, 1);
  });

  it('puts old data in the rows that are still kept, and counts what is too old for all', async () => {
    const rig = await rigOf();
    for (const days of [1, 10, 100, 200]) await rig.feed(hits(days, T - days * DAY));
    const values = await Promise.all(['minute', 'hour', 'day'].map((step) => rig.values('r', { step })));
    assert.deepEqual(values, [[1], [10, 1], [100, 10, 1]]);
    assert.equal(rig.tallies.r.too_old, 1);
  });

  it('deletes each step after its own retention, and in the end everything', async () => {
    const rollups = [rule('r', { export: ['remote_write'] }), rule('logs', { source: 'logs', function: 'records' })];
    const rig = await rigOf({ rollups });
    await rig.feed([counter('sold', [point(1, T)])]);
    await rig.feed(logsRequest([logRecord('hello', { timeMs: T })]));
    const stepsAfter = async (days) => {
      setClock(T + days * DAY);
      await rig.engine.sweep();
      const rows = await query(rig, (db) => db.selectFrom('rollup_rows').select('step').orderBy('step').execute());
      return rows.map(({ step }) => step);
    };
    assert.deepEqual(await stepsAfter(2), [1, 1, 60, 1440]);
    assert.ok((await tablesInUse(rig)).includes('records'));
    assert.deepEqual(await stepsAfter(4), [1, 60, 1440]);
    assert.deepEqual(await tablesInUse(rig), ['rules', 'series', 'rows', 'exports']);
    assert.deepEqual([await stepsAfter(8), await stepsAfter(32), await stepsAfter(196)], [[60, 1440], [1440], []]);
    assert.deepEqual(await tablesInUse(rig), []);
  });

  it('purges one DataID, with what was waiting, and no other', async () => {
    const rig = await rigOf({ rollups: [rule('r', { export: ['remote_write'] }), rule('r', { dataid: 1002 })] });
    await rig.feed([counter('sold', [point(1, T)])]);
    await rig.accept(hits(5));
    await rig.accept(hits(7), { dataid: 1002 });
    await rig.shuffle();
    await rig.engine.purge(1001);
    await rig.round();
    await rig.round();
    assert.deepEqual(await tablesInUse(rig), []);
    assert.deepEqual(await rig.values('r', { dataid: 1002 }), [7]);
  });

  it('refuses new series past a limit, through a crash, until old ones have gone quiet', async () => {
    const rollups = [rule('r', { by: ['pod'], max_series: 3 }), rule('s', { by: ['pod'] })];
    const rig = await rigOf({ rollups, stream: { max_series_per_dataid: 7 } });
    await rig.feed([delta('hits', pods(5, 1))]);
    await rig.crash();
    await rig.feed([delta('hits', pods(5, 1).reverse())]);
    assert.deepEqual(
      [await rig.values('r'), await rig.values('s')],
      [
        [2, 2, 2],
        [2, 2, 2, 2],
      ],
    );
    assert.deepEqual(rig.tallies, { r: { matched: 10, rule_series: 4 }, s: { matched: 10, dataid_series: 2 } });
    setClock(Date.now() + 2 * DAY);
    await rig.feed(hits(9, T, { pod: 'new' }));
    assert.deepEqual(await rig.values('r', { labels: { pod: 'new' } }), [9]);
  });

  it('follows only so many counters, and never counts a forgotten one in full', async () => {
    const rig = await rigOf({ stream: { max_inputs_per_dataid: 2, series_ttl: '1h' } });
    const startMs = Date.now() + 1;
    const sold = (value, timeMs) =>
      rig.feed([
        counter(
          'sold',
          ['a', 'b', 'c'].map((pod) => since(startMs, value, timeMs, { pod })),
        ),
      ]);
    await sold(10, startMs + SECOND);
    assert.equal(rig.tallies.r.dataid_inputs, 1);
    setClock(startMs + 2 * HOUR);
    await rig.engine.sweep();
    await rig.round();
    await sold(500, Date.now());
    assert.deepEqual(await rig.values('r'), [20, 0]);
  });

  it('remembers many counters through a crash', async () => {
    const rig = await rigOf();
    await rig.feed([counter('sold', pods(20_000, 100))]);
    await rig.crash();
    await rig.feed([counter('sold', pods(20_000, 103, T + 1))]);
    assert.deepEqual(await rig.values('r'), [60_000]);
  });

  it('reads many series page by page, with or without labels', async () => {
    const rig = await rigOf({ rollups: [rule('r', { by: ['pod', 'service_name'], downsample: false })] });
    const points = Array.from({ length: 18 }, (_, minute) => pods(600, minute, T + minute * MINUTE)).flat();
    await rig.feed([delta('hits', points)]);
    await rig.feed(hits(1000), { service: 'mail' });
    const minutes = Array.from({ length: 18 }, (_, minute) => minute);
    assert.deepEqual(await rig.values('r', { labels: { service_name: 'cart' } }), Array(600).fill(minutes).flat());
    assert.equal(total(await rig.values('r')), 600 * total(minutes) + 1000);
    assert.deepEqual(await rig.values('r', { labels: { pod: '7' }, from: T + 16 * MINUTE }), [16, 17]);
  });

  it("keeps senders' text as it is, in labels and in paged records", async () => {
    const rig = await rigOf({ rollups: [rule('r', { source: 'logs', function: 'records', by: ['who'] })] });
    const names = ["a'\0%", 'a_"\\!', '订单😀', 'A_"\\!'];
    await rig.feed(
      logsRequest(
        names.flatMap((who) => [1, 2, 2].map((ms) => logRecord(`${who} said`, { timeMs: T + ms, labels: { who } }))),
      ),
    );
    for (const who of names) {
      assert.deepEqual(await rig.values('r', { labels: { who } }), [3]);
      const found = [];
      let after;
      do {
        const page = await rig.read('records', 'r', { labels: { who }, limit: 1, after });
        found.push(...page.records.map(({ time, body }) => [time - T, body]));
        after = page.next;
      } while (after !== undefined);
      assert.deepEqual(
        found,
        [2, 2, 1].map((ms) => [ms, `${who} said`]),
      );
    }
  });

  it('exports each minute once, when it has had time to fill, and late data in the running total', async () => {
    const rig = await rigOf({ rollups: [rule('r', { export: ['remote_write', 'kafka'] })] });
    const exported = async () =>
      (await rig.letters()).map(({ name, points }) => [name, ...points.map(([, , value]) => value)]);
    const minute = Math.ceil(Date.now() / MINUTE) * MINUTE;
    setClock(minute + 10 * SECOND);
    await rig.feed(hits(3, minute));
    setClock(minute + 70 * SECOND);
    await rig.feed([delta('hits', [point(2, minute), point(10, minute + MINUTE)])]);
    assert.deepEqual(await exported(), [
      ['rollup:r:sum_total', 3],
      ['rollup:r:sum_total', 15],
    ]);
    await rig.crash();
    setClock(minute + 2 * MINUTE);
    await rig.round();
    assert.deepEqual(await exported(), [['rollup:r:sum', 5]]);
    setClock(minute + HOUR);
    await rig.feed(hits(100, minute));
    assert.deepEqual(await exported(), [
      ['rollup:r:sum_total', 115],
      ['rollup:r:sum', 10],
    ]);
    assert.equal(rig.tallies.r.late, 1);

    const events = (await rig.letters('kafka')).filter(({ time }) => time === minute);
    const want = ['TOTAL 3', 'INCREMENT 3', 'TOTAL 5', 'INCREMENT 2', 'TOTAL 105', 'INCREMENT 100'];
    assert.deepEqual(
      events.map(({ event, values }) => `${event} ${values.sum}`),
      want,
    );
  });
});

/** A broker's part, by hand: a log for each partition, which the test delivers when and as often as it likes. */
class Logs {
  readonly partitions = [[], [], []];
  /** The next send stores this many messages and then fails. */
  failsAfter = Infinity;
  readonly #link = { partitions: 3, send: async (envelopes) => this.#send(envelopes) };
  readonly shuffleFor = () => ({ open: async () => this.#link, close: async () => {} });

  #send(envelopes) {
    for (const { partition, bytes } of envelopes.slice(0, this.failsAfter)) this.partitions[partition].push(bytes);
    if (this.failsAfter < envelopes.length) throw new Error('the broker has gone');
    return { kept: Promise.resolve() };
  }

  async claimAll(rig) {
    const claims = await Promise.all(this.partitions.map((_, index) => rig.owner.claim({ index, count: 3 })));
    for (const claim of claims) {
      const log = this.partitions[claim.seat.index];
      await claim.receive(
        log.slice(claim.nextOffset ?? 0).map((bytes) => Buffer.from(bytes)),
        log.length,
      );
    }
  }
}

describe('gathering rows in PostgreSQL', () => {
  const [PODS, MINUTES] = [250, 30];

  async function scatteredRig(stream = {}) {
    setClock(T + 40 * MINUTE);
    const rig = new Rig({ store: (await postgres.create()).store, rollups: [rule('r', { by: ['pod'] })], stream });
    for (let minute = 0; minute < MINUTES; minute++)
      await rig.feed([delta('hits', pods(PODS, 1, T + minute * MINUTE))]);
    return rig;
  }

  const gather = async (rig) => {
    while (await rig.engine.gather());
  };
  const placesOf = (rig) =>
    query(
      rig,
      async (db) => (await sql`select series, ctid from rollup_rows where step = 1 order by 1, 2`.execute(db)).rows,
    );
  const mostPages = (places) =>
    Math.max(
      ...Map.groupBy(places, ({ series }) => series)
        .values()
        .map((own) => new Set(own.map(({ ctid }) => ctid.split(',')[0])).size),
    );

  it("puts a series' finished rows on a few pages, once, and changes no answer", async () => {
    const rig = await scatteredRig();
    const before = await rig.series('r');
    assert.equal(mostPages(await placesOf(rig)), MINUTES);
    // The first attempt is cut short.
    await rig.engine.gather();
    await rig.crash();
    await rig.round();
    await gather(rig);
    const places = await placesOf(rig);
    assert.ok(mostPages(places) <= 8, `${mostPages(places)} pages`);
    await gather(rig);
    assert.deepEqual(await placesOf(rig), places);
    assert.deepEqual(await rig.series('r'), before);
  });

  it('neither waits for a round nor loses what it writes', async () => {
    const rig = await scatteredRig();
    await query(rig, (db) =>
      db.transaction().execute(async (round) => {
        await sql`update rollup_rows set state = state where time_ms = ${T}`.execute(round);
        await gather(rig);
      }),
    );
    const late = Array.from({ length: MINUTES }, (_, minute) => pods(PODS, 2, T + minute * MINUTE)).flat();
    await Promise.all([rig.feed([delta('hits', late)]), gather(rig)]);
    assert.deepEqual(await rig.values('r'), Array(PODS * MINUTES).fill(3));
  });

  it('can be switched off', async () => {
    const rig = await scatteredRig({ gather_rows: false });
    await gather(rig);
    assert.equal(mostPages(await placesOf(rig)), MINUTES);
  });
});

describe('owners of several partitions', () => {
  async function group(size) {
    const logs = new Logs();
    const tenants = [tenant(1001, { deltas: 'cumulative' })];
    const config = { store: (await postgres.create()).store, tenants, rollups: [rule('r', { by: ['pod'] })] };
    return { logs, config, rigs: Array.from({ length: size }, () => new Rig(config, logs)) };
  }

  it('count a half-sent range once, and take no new spool for a replay', async () => {
    const {
      logs,
      rigs: [a, b],
    } = await group(2);
    await a.accept([delta('hits', pods(3000, 1))]);
    logs.failsAfter = 4;
    await assert.rejects(a.shuffle(), /has gone/);
    logs.failsAfter = Infinity;
    await a.crash();
    await a.feed([delta('hits', pods(10, 20))]);
    await b.feed([delta('hits', pods(10, 300))]);
    await logs.claimAll(b);
    await b.round();
    assert.equal(total(await a.values('r')), 3000 + 200 + 3000);
    const totals = (await b.letters()).filter(({ labels }) => labels.pod === '7');
    assert.deepEqual(
      totals.flatMap(({ points }) => points.map(([, , value]) => value)),
      [1, 21, 321],
    );
  });

  it('cannot write once replaced, and start from the database when a partition returns', async () => {
    const {
      logs,
      rigs: [a, b],
    } = await group(2);
    await a.feed([delta('hits', pods(20, 100))]);
    await logs.claimAll(a);
    await a.feed([delta('hits', pods(20, 30))]);
    await logs.claimAll(a);
    await logs.claimAll(b);
    await a.round();
    assert.deepEqual(
      a.losses.splice(0).map(({ isFenced }) => isFenced),
      [true, true, true],
    );
    await b.round();
    await a.feed([delta('hits', pods(20, 5))]);
    await logs.claimAll(a);
    await a.round();
    assert.deepEqual(await b.values('r'), Array(20).fill(135));
  });

  it('stay exact when two collectors each take themselves for the only one', async () => {
    const { config } = await group(0);
    const rigs = [new Rig(config), new Rig(config)];
    for (const rig of rigs) await rig.accept(hits(10)).then(() => rig.shuffle());
    for (const rig of [...rigs, ...rigs]) await rig.round();
    assert.deepEqual(await rigs[0].values('r'), [20]);
  });
});
