import { Ajv2020 } from 'ajv/dist/2020.js';
import * as fc from 'fast-check';
import { describe, expect, it, onTestFinished } from 'vitest';
import { CatalogServer, observed } from '../../support/catalog.ts';
import { eventually } from '../../support/eventually.ts';
import { bothStores } from '../../support/stores.ts';

const HOUR_MS = 3_600_000;
const DAY_MS = 24 * HOUR_MS;
const ROUTES = ['catalog', 'catalog/history', 'catalog/conflicts', 'catalog/summary', 'metadata'];
const ago = (ms) => ({ observedAtMs: Date.now() - ms });

describe.each(bothStores())('the catalog in $engine', ({ create }) => {
  async function start(settings = {}) {
    const server = await CatalogServer.start({ ...(await create()), ...settings });
    onTestFinished(() => server.stop());
    return server;
  }
  const conflictsOf = async (server) =>
    (await server.get('catalog/conflicts')).conflicts.map(({ metric, fields }) => `${metric}: ${fields.join()}`);

  it('C01 keeps an entry for each service', async () => {
    const server = await start();
    const cart = observed({ name: 'queue.wait', description: 'Time in queue', unit: 's' });
    await server.write([observed({ service: 'mail-out', unit: 'ms' }), cart]);
    const time = new Date(cart.observedAtMs).toISOString();
    expect(await server.entries({ metric: 'queue_wait', scope: '', q: '' })).toEqual([
      {
        dataid: 1001,
        __scope_type: 'APM',
        __scope: 'cart-app',
        __metric: 'queue_wait',
        __name: 'queue.wait',
        __description: 'Time in queue',
        __unit: 's',
        __temporality: 'delta',
        __interval: null,
        __original_type: 'gauge',
        __type: 'gauge',
        __usage: 'last',
        service_name: 'cart',
        scope_name: 'app',
        first_seen: time,
        last_seen: time,
      },
      expect.objectContaining({ __scope: 'mail%2Dout-app', service_name: 'mail-out', __unit: 'ms' }),
    ]);
    expect(await server.entries({ metric: 'queue' })).toEqual([]);
    expect(await server.entries({ scope: 'mail%2Dout-app' })).toHaveLength(1);
  });

  it('keeps any text whole, NUL and long keys included', async () => {
    const server = await start();
    const noise = Array.from({ length: 1200 }, (_, at) => String.fromCodePoint(0x4e00 + ((at * at) % 9973))).join('');
    const texts = ['a\0b', `'; drop table "x" -- %_\\`, '\ud800 alone', '😀', `${noise}1`, `${noise}2`];
    await server.write(texts.map((text) => observed({ service: text, metric: text, description: text, unit: text })));
    for (const text of texts) {
      const [entry, ...others] = await server.entries({ q: text.slice(-20), service: text.length < 99 ? text : '' });
      expect([entry.__metric, entry.__description, entry.__unit, others]).toEqual([text, text, text, []]);
    }
    expect((await server.get('catalog/summary')).services.toSorted()).toEqual(texts.toSorted());
  });

  it('C03 tells what changed and when, whichever write comes last', async () => {
    const server = await start({ catalog: { max_versions: 3 } });
    const version = (description, unit, ms) => observed({ description, unit, ...ago(ms) });
    for (const entry of [
      version('Open carts', 's', 1000),
      version('Carts', 'ms', 9000),
      version('Open baskets', 'ms', 3000),
      version('Open carts', 'ms', 6000),
    ]) {
      await server.write([entry]);
    }
    const { versions } = await server.get('catalog/history', { metric: 'queue_wait' });
    expect(versions.map(({ __description }) => __description)).toEqual(['Open carts', 'Open baskets', 'Open carts']);
    expect(versions[2].changes).toEqual([
      { field: '__description', from: 'Open baskets', to: 'Open carts' },
      { field: '__unit', from: 'ms', to: 's' },
    ]);
    const [entry] = await server.entries();
    expect(entry).toMatchObject({ __unit: 's', last_seen: versions[2].last_seen });
    expect(entry.first_seen < versions[0].first_seen).toBe(true);
  });

  it('finds conflicts across services, and takes nothing unknown for one', async () => {
    const server = await start();
    const pairs = {
      units: [{ unit: 's' }, { unit: 'ms' }],
      types: [{ type: 'counter' }, { type: 'gauge' }],
      temporalities: [{ type: 'counter' }, { type: 'counter', temporality: 'cumulative' }],
      names: [{ name: 'names.' }, {}],
      descriptions: [{ description: 'a' }, { description: 'b' }],
      spellings: [{ unit: 's' }, { unit: 'seconds' }],
      unknowns: [{ unit: 's', temporality: 'cumulative' }, { type: 'unknown' }],
    };
    await server.write(
      Object.entries(pairs).flatMap(([metric, [cart, mail]]) => [
        observed({ metric, ...cart }),
        observed({ metric, service: 'mail', ...mail }),
      ]),
    );
    const want = ['names: name', 'temporalities: temporality', 'types: type', 'units: unit'];
    expect(await conflictsOf(server)).toEqual(want);
    await eventually(() => expect(server.catalog.status(1001)).toEqual({ entries: 14, conflicts: 4 }));
    expect(await server.metric('conflicts', { dataid: 1001 })).toBe(4);

    const first = await server.get('catalog/conflicts', { limit: 3 });
    const rest = await server.get('catalog/conflicts', { limit: 3, cursor: first.next_cursor });
    expect(rest).toMatchObject({ conflicts: [{ metric: 'units', entries: [{ __unit: 's' }, { __unit: 'ms' }] }] });
    expect(rest.next_cursor).toBeUndefined();
  });

  it('tells two names that collapse in one service from a rename', async () => {
    const server = await start();
    const named = (metric, name, ms) => observed({ metric, name, ...ago(ms) });
    await server.write([named('a_b', 'a.b', 300), named('a_b', 'a-b', 200), named('a_b', 'a.b', 100)]);
    await server.write([named('c_d', 'c.d', 300), named('c_d', 'c-d', 200)]);
    expect((await server.get('catalog/conflicts')).conflicts).toMatchObject([
      { metric: 'a_b', fields: ['name'], entries: [{ __name: 'a.b' }, { __name: 'a-b' }] },
    ]);
  });

  it('ends a conflict when one side falls silent', async () => {
    const server = await start();
    await server.write([observed({ unit: 's' }), observed({ service: 'mail', unit: 'ms', ...ago(25 * HOUR_MS) })]);
    expect(await conflictsOf(server)).toHaveLength(1);
    server.aheadMs = 2 * HOUR_MS;
    expect(await conflictsOf(server)).toEqual([]);
    expect(await server.get('catalog/summary')).toMatchObject({ entries: 2, conflicts: 0 });
  });

  it('counts a conflict exactly while recent entries disagree', async () => {
    const server = await start();
    const sighting = fc.record({
      service: fc.constantFrom('a', 'b', 'c', 'd'),
      unit: fc.constantFrom('s', 'ms', 'us', null),
      hoursAgo: fc.integer({ min: 20, max: 30 }),
    });
    const nowMs = Date.now();
    await fc.assert(
      fc.asyncProperty(fc.array(fc.array(sighting, { maxLength: 3 }), { maxLength: 8 }), async (writes) => {
        await server.catalog.purge(1001);
        let serial = 0;
        const latest = new Map();
        for (const write of writes) {
          const entries = write.map(({ hoursAgo, ...rest }) =>
            observed({ ...rest, observedAtMs: nowMs - (hoursAgo + 0.5) * HOUR_MS + serial++ }),
          );
          await server.write(entries);
          for (const it of entries)
            if (!(latest.get(it.scope)?.observedAtMs > it.observedAtMs)) latest.set(it.scope, it);
          const recent = [...latest.values()].filter((it) => it.unit && it.observedAtMs > nowMs - 26 * HOUR_MS);
          const want = Number(new Set(recent.map(({ unit }) => unit)).size > 1);
          expect((await server.get('catalog/summary')).conflicts).toBe(want);
        }
      }),
      { numRuns: 30 },
    );
  });

  it('shows the one service that differs from hundreds', async () => {
    const server = await start();
    const crowd = Array.from({ length: 300 }, (_, at) => observed({ service: `s${at}`, unit: 's' }));
    await server.write([...crowd, observed({ service: 'zebra', unit: 'ms' })]);
    const [{ entry_count, entries }] = (await server.get('catalog/conflicts')).conflicts;
    expect([entry_count, entries.length, entries.at(-1).service_name]).toEqual([301, 100, 'zebra']);
  });

  it('expires entries that go unseen for the retention', async () => {
    const server = await start();
    const old = Array.from({ length: 2500 }, (_, at) =>
      observed({ service: 'old', metric: `m${at}`, ...ago(89 * DAY_MS) }),
    );
    await server.write([...old, observed()]);
    expect(await server.get('catalog/summary')).toMatchObject({ entries: 2501, services: ['cart', 'old'] });
    server.configure({ catalog: { retention: '88d' } });
    expect(await server.entries()).toHaveLength(1);
    await eventually(() => expect(server.catalog.status(1001).entries).toBe(1));
    server.configure({});
    expect(await server.entries()).toHaveLength(1);
  });

  it("answers in Prometheus's format, each meaning once", async () => {
    const server = await start();
    const many = Array.from({ length: 1500 }, (_, at) => observed({ service: `s${at}`, unit: at < 1499 ? 's' : 'ms' }));
    await server.write([...many, observed({ metric: '__proto__', type: 'counter', description: 'Odd "name"' })]);
    const gauge = (unit) => ({ type: 'gauge', help: '', unit });
    const data = async (parameters) => Object.entries((await server.get('metadata', parameters)).data);
    expect(await data({})).toEqual([
      ['__proto__', [{ type: 'counter', help: 'Odd "name"', unit: '' }]],
      ['queue_wait', [gauge('s'), gauge('ms')]],
    ]);
    expect(await data({ metric: 'queue_wait', limit_per_metric: 1 })).toEqual([['queue_wait', [gauge('s')]]]);
    expect(await data({ limit: 1 })).toHaveLength(1);
    expect(await server.get('metadata', { limit: 0 })).toEqual({ status: 'success', data: {} });
  });

  it('keeps tenants apart on every route, and purges one alone', async () => {
    const server = await start();
    const of = (dataid) =>
      ['s', 'ms'].map((unit) =>
        observed({ dataid, service: `${unit}-of-${dataid}x`, unit, description: `of-${dataid}x` }),
      );
    await server.write([...of(100), ...of(1001), ...of(1002)]);
    const { next_cursor: foreign } = await server.get('catalog', { limit: 1 }, 100);
    const reads = [...ROUTES.map((route) => [route, {}]), ['catalog', { q: 'of' }], ['catalog', { cursor: foreign }]];
    const tenantsSeen = (dataid) =>
      Promise.all(
        reads.map(async ([route, query]) => {
          const text = JSON.stringify(await server.get(route, query, dataid));
          return [...new Set(text.match(/of-\d+x/g))].join();
        }),
      );
    for (const dataid of [100, 1001, 1002]) expect(await tenantsSeen(dataid)).toEqual(reads.map(() => `of-${dataid}x`));

    server.catalog.record(of(100));
    await server.catalog.purge(100);
    expect(await tenantsSeen(100)).toEqual(reads.map(() => ''));
    expect(await tenantsSeen(1001)).toEqual(reads.map(() => 'of-1001x'));
    for (const route of ROUTES) expect((await server.fetch(route, {}, 7)).status).toBe(401);
  });

  it('answers as its OpenAPI document says', async () => {
    const server = await start();
    await server.write([observed(ago(10)), observed({ unit: 's' }), observed({ service: 'mail', unit: 'ms' })]);
    const { paths } = await server.get('openapi.json');
    expect(Object.keys(paths)).toEqual(ROUTES.map((route) => `/api/v1/${route}`));
    const ajv = new Ajv2020({ validateFormats: false, allowUnionTypes: true });
    for (const route of ROUTES) {
      for (const response of [await server.fetch(route), await server.fetch(route, {}, 7)]) {
        const { schema } = paths[`/api/v1/${route}`].get.responses[response.status].content['application/json'];
        expect(ajv.validate(schema, await response.json()), ajv.errorsText()).toBe(true);
      }
    }
  });

  it('flushes when it stops, and has the entries at the next start', async () => {
    const store = await create();
    const first = await CatalogServer.start(store);
    first.catalog.record(Array.from({ length: 1200 }, (_, at) => observed({ metric: `m${at}` })));
    await first.stop();
    expect(await (await start(store)).entries()).toHaveLength(1200);
  });
});
