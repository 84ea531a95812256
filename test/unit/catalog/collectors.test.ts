import { globSync, truncateSync } from 'node:fs';
import { describe, expect, it, onTestFinished } from 'vitest';
import { CatalogServer, observed } from '../../support/catalog.ts';
import { tenant } from '../../support/collector.ts';
import { eventually } from '../../support/eventually.ts';
import { bothStores } from '../../support/stores.ts';

const stores = bothStores();
const [sqlite, postgres] = stores;
const MINUTE_MS = 60_000;
const BACKEND = { remote_write: [{ url: 'http://127.0.0.1:9090/api/v1/write' }] };

async function start(settings) {
  const server = await CatalogServer.start(settings);
  onTestFinished(() => server.stop());
  return server;
}

/** The reload spares the test a wait for the next poll. */
function putClockForward(server, ms) {
  server.aheadMs = ms;
  server.configure({});
}

const numbered = (count, fields = {}) =>
  Array.from({ length: count }, (_, at) => observed({ metric: `m${at}`, ...fields }));
const liveOf = (...servers) => servers.flatMap(({ announced }) => announced.flatMap(({ live }) => live));

describe.each(stores)('announcements from $engine', ({ create }) => {
  it('send a new or changed entry at once, and retire the series of a former unit', async () => {
    const server = await start({ ...(await create()), ...BACKEND });
    const steps = [{ unit: 'ms' }, { unit: 'ms' }, { unit: 'ms', description: 'Wait' }, { unit: 's' }];
    for (const [at, step] of steps.entries())
      await server.write([observed({ ...step, observedAtMs: Date.now() + at })]);
    expect(server.announced).toMatchObject([
      { dataid: 1001, live: [{ unit: 'ms' }], retired: [] },
      { live: [{ description: 'Wait' }], retired: [] },
      { live: [{ unit: 's' }], retired: [{ unit: 'ms' }] },
    ]);
  });

  it('repeat each live entry after the interval, but none that is silent or blocked', async () => {
    const tenants = [tenant(1001, { blocked_metrics: ['debug_*'] }), tenant(1002, { blocked: true })];
    const server = await start({ ...(await create()), ...BACKEND, tenants });
    const silent = observed({ observedAtMs: Date.now() - 27 * 60 * MINUTE_MS });
    await server.write([...numbered(2100), silent, observed({ metric: 'debug_x' }), observed({ dataid: 1002 })]);
    server.announced = [];
    putClockForward(server, 4 * MINUTE_MS);
    await eventually(() => expect(liveOf(server)).toHaveLength(2100));
    expect(liveOf(server).every(({ metric }) => metric.startsWith('m'))).toBe(true);
  });

  it('begin a round after a restart, and repeat a page that was refused', async () => {
    const settings = { ...(await create()), ...BACKEND };
    const first = await CatalogServer.start(settings);
    await first.write([observed()]);
    await first.stop();

    const server = await start(settings);
    const accept = server.onAnnounce;
    server.onAnnounce = () => Promise.reject(new Error('the spool is full'));
    await eventually(() => expect(server.log.join()).toContain('the spool is full'));
    server.onAnnounce = accept;
    putClockForward(server, MINUTE_MS / 2);
    await eventually(() => expect(liveOf(server)).toHaveLength(1));
  });
});

describe('collectors that share PostgreSQL', () => {
  it('write the same entries at once, and share one round of announcements', async () => {
    const settings = { ...(await postgres.create()), ...BACKEND };
    const servers = await Promise.all([start(settings), start(settings), start(settings)]);
    const nowMs = Date.now();
    const units = ['us', 's', 'ms'];
    await Promise.all(
      servers.map((server, at) => {
        const entries = numbered(4500, { unit: units[at], observedAtMs: nowMs - Math.abs(at - 1) });
        return server.write(at === 0 ? entries.reverse() : entries);
      }),
    );
    const entries = await servers[0].entries({ q: 'm' });
    expect([entries.length, new Set(entries.map(({ __unit }) => __unit))]).toEqual([4500, new Set(['s'])]);
    expect(await servers[2].get('catalog/summary')).toMatchObject({ entries: 4500, conflicts: 0 });

    for (const server of servers) {
      server.announced = [];
      putClockForward(server, 5 * MINUTE_MS);
    }
    await eventually(() => expect(new Set(liveOf(...servers).map(({ metric }) => metric)).size).toBe(4500));
    expect(liveOf(...servers)).toHaveLength(4500);
    expect(servers.flatMap(({ log }) => log)).toEqual([]);
  });

  it('catch up after an outage, and ask again for what overflowed', async () => {
    const { store, data_dir } = await postgres.create();
    await postgres.server().stop();
    const url = store.url.replace('@', ':hunter2@');
    const server = await start({ store: { url }, data_dir, catalog: { max_backlog_bytes: 1 } });
    server.catalog.record([...numbered(5500), observed({ dataid: 1002 })]);
    const refused = await server.fetch('catalog');
    expect([refused.status, await refused.text()]).toEqual([503, expect.not.stringContaining('127.0.0.1')]);
    expect([server.catalog.status(1001), server.resent]).toEqual([undefined, []]);

    await postgres.server().resume();
    await eventually(() => expect(server.resent).toEqual([1002]));
    expect(await server.entries()).toHaveLength(5500);
    expect(await server.metric('dropped_entries_total', { reason: 'backlog_full' })).toBe(1);
    expect(server.log.join()).toContain('ECONNREFUSED');
    expect(server.log.join()).not.toContain('hunter2');
  });
});

it('keeps its backlog through a stop, but for a purged DataID and a damaged file', async () => {
  const settings = await postgres.create();
  await postgres.server().stop();
  const first = await CatalogServer.start(settings);
  first.catalog.record([100, 1001, 1002].map((dataid) => observed({ dataid })));
  await eventually(async () => expect(await first.metric('failures_total', { task: 'write' })).toBeGreaterThan(0));
  await expect(first.catalog.purge(100)).rejects.toThrow();
  await first.stop();
  truncateSync(globSync(`${settings.data_dir}/catalog-backlog/v1-1002-*`)[0], 20);

  await postgres.server().resume();
  const server = await start(settings);
  await eventually(() => expect(server.resent).toEqual([1002]));
  expect([(await server.entries({}, 100)).length, (await server.entries()).length]).toEqual([0, 1]);
});

describe('a read that cannot be answered', () => {
  it.each([
    ['several replicas share no database', { store: { replicas: 3 } }, /3 collectors.*store\.url/],
    ['the catalog is off', { catalog: { enabled: false } }, /catalog\.enabled/],
  ])('says what to configure when %s', async (_case, settings, advice) => {
    const server = await start({ ...(await sqlite.create()), ...settings });
    const response = await server.fetch('metadata');
    expect([response.status, (await response.json()).message]).toEqual([503, expect.stringMatching(advice)]);
    expect(server.catalog.status(1001)).toBeUndefined();
    server.configure({ store: {}, catalog: {} });
    await eventually(() => expect(server.catalog.status(1001)).toEqual({ entries: 0, conflicts: 0 }));
  });

  it('names the parameter that is wrong', async () => {
    const server = await start(await sqlite.create());
    for (const query of ['limit=0', 'limit=many', 'type=timer', 'cursor=AAAA', 'metrics=x', 'q=a&q=b']) {
      const response = await server.fetch('catalog', query);
      const name = query.split('=')[0];
      expect([response.status, (await response.json()).message]).toEqual([400, expect.stringContaining(name)]);
    }
  });
});
