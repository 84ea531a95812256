import { pino } from 'pino';
import { Registry } from 'prom-client';
import { describe, expect, it, onTestFinished } from 'vitest';
import { Alarms } from '../../../collector/stream/alarms/alarms.ts';
import { findBreaches } from '../../../collector/stream/alarms/breaches.ts';
import { RequestError } from '../../../collector/wire/request-error.ts';
import { newSilenceSchema } from '../../../contract/alarm-answers.ts';
import { configSchema } from '../../../contract/config.ts';
import { startAlertmanager, Webhook } from '../../support/alarms.ts';
import { sumOfMetric } from '../../support/collector.ts';
import { eventually } from '../../support/eventually.ts';
import { bothStores } from '../../support/stores.ts';

const MINUTE = 60_000;
const NEVER = new Promise(() => {});
const stores = bothStores();

/** A clock, rows and a webhook, and collectors that share them and one database. Rounds run only when asked for. */
async function setUp(store, { alarm = {}, destination = {}, more = [] } = {}) {
  const hook = await Webhook.start();
  const database = await store.create();
  const written = new Map();
  const world = {
    hook,
    nowMs: Math.floor(Date.now() / MINUTE) * MINUTE - 10 * MINUTE,
    behindMs: 0,
    readError: undefined,
    afterRead: undefined,
    /** Lets a minute pass, in which the services have these values. */
    minute(values = {}) {
      for (const [service, value] of Object.entries(values)) {
        written.set(service, [...(written.get(service) ?? []), [world.nowMs, value]]);
      }
      world.nowMs += MINUTE;
    },
    config: (rule = {}) =>
      configSchema.parse({
        ...database,
        alarms: {
          interval: '1h',
          delay: 0,
          max_firing: 100,
          destinations: [{ name: 'hook', type: 'webhook', url: hook.url, ...destination }, ...more],
        },
        rollups: [
          {
            name: 'errors',
            dataid: 1001,
            alarms: [{ name: 'many', above: 10, window: 1, destinations: ['hook'], ...alarm }],
            ...rule,
          },
        ],
      }),
    async start(config = world.config()) {
      const registry = new Registry();
      const alarms = new Alarms({ config, rows, logger: pino({ level: 'silent' }), registry, now: () => world.nowMs });
      alarms.prepare(config)();
      onTestFinished(() => alarms.stop(Promise.resolve()));
      await alarms.runOnce();
      return Object.assign(alarms, {
        metric: async (name, labels) => sumOfMetric(await registry.metrics(), `metricmeta_alarm_${name}`, labels),
        async after(...minutes) {
          for (const values of minutes) {
            world.minute(values);
            await alarms.runOnce();
          }
        },
      });
    },
  };
  const rows = {
    completeUntilMs: () => world.nowMs - world.behindMs,
    async breaches(_dataid, { from, to }, test) {
      if (world.readError) throw world.readError;
      const within = (points) => points.filter(([ms]) => ms >= from && ms <= to);
      const all = Array.from(written, ([service_name, points]) => ({
        labels: { service_name },
        points: within(points),
      }));
      await world.afterRead?.();
      return findBreaches(all, test);
    },
  };
  return world;
}

describe.each(stores)('alarms in $engine', (store) => {
  it('fire once for each series, and resolve when it recovers or goes quiet', async () => {
    const world = await setUp(store, {
      alarm: { labels: { severity: 'page' }, message: '{service_name} has {value}' },
    });
    const alarms = await world.start();
    await alarms.after({ cart: 11, mail: 10 }, { cart: 12, mail: 20 }, { cart: 13, mail: 20 });
    expect((await alarms.list(1001)).alarms).toMatchObject([{ rule: 'errors', name: 'many', firing: 2 }]);
    await alarms.after({ cart: 1, mail: 20 }, {}, {});

    expect(world.hook.told()).toEqual(['firing cart', 'firing mail', 'resolved cart', 'resolved mail']);
    const [fired, , resolved] = world.hook.alerts;
    expect(fired.labels).toEqual({
      alertname: 'many',
      dataid: '1001',
      rule: 'errors',
      service_name: 'cart',
      severity: 'page',
    });
    expect([fired.annotations.summary, resolved.annotations.id]).toEqual(['cart has 11', fired.annotations.id]);
    expect(Date.parse(resolved.endsAt) - Date.parse(fired.startsAt)).toBe(3 * MINUTE);
    const { alerts, total } = await alarms.alerts(1001, { state: 'resolved', limit: 1 });
    expect([total, alerts]).toMatchObject([2, [{ labels: { service_name: 'mail' }, value: 20 }]]);
    expect((await alarms.alerts(1002, { limit: 9 })).total).toBe(0);
  });

  it('neither repeat nor forget an alert across a restart, and keep what was not delivered, in order', async () => {
    const world = await setUp(store);
    const first = await world.start();
    await first.after({ cart: 11 });
    world.hook.respond = () => 503;
    await first.after({ cart: 11, mail: 11 }, { cart: 11 }, { cart: 11, mail: 11 });
    expect(await first.metric('waiting_notifications')).toBe(2);
    await first.stop(NEVER);

    world.hook.respond = () => 200;
    await (await world.start()).after({ cart: 11, mail: 11 }, { mail: 11 });
    expect(world.hook.told()).toEqual(['firing cart', 'firing mail', 'resolved mail', 'firing mail', 'resolved cart']);
  });

  it('count as lost what is refused or has waited a day, and go on', async () => {
    const world = await setUp(store);
    const alarms = await world.start();
    world.hook.respond = () => 400;
    await alarms.after({ cart: 11 });
    world.hook.respond = () => 401;
    await alarms.after({});
    world.nowMs += 1440 * MINUTE;
    world.hook.respond = () => 200;
    await alarms.after({ mail: 11 });
    expect(world.hook.told()).toEqual(['firing mail']);
    for (const outcome of ['refused', 'expired', 'sent']) {
      expect(await alarms.metric('notifications_total', { outcome })).toBe(1);
    }
  });

  it('are held back by a silence, until it ends or is ended', async () => {
    const world = await setUp(store);
    const alarms = await world.start();
    const silence = (dataid, given) => alarms.addSilence(dataid, newSilenceSchema.parse(given));
    await silence(1001, { labels: { service_name: 'c*' }, duration: '90s', comment: 'deploy \0' });
    const { id } = await silence(1001, { alarm: 'many', labels: { service_name: 'mail' }, duration: '1d' });
    await silence(1001, { rule: 'other', duration: '1d' });
    await silence(1002, { rule: '*', duration: '1d' });
    const all = { cart: 11, mail: 11, pay: 11 };

    await alarms.after(all);
    expect(world.hook.told()).toEqual(['firing pay']);
    await alarms.after(all);
    const { alerts } = await alarms.alerts(1001, { limit: 9 });
    expect(alerts.filter((alert) => alert.silenced_by)).toMatchObject([{ silenced_by: id }]);
    await expect(alarms.endSilence(1002, id)).rejects.toMatchObject({ statusCode: 404 });
    expect((await alarms.endSilence(1001, id)).state).toBe('ended');
    await alarms.after(all);
    expect(world.hook.told()).toEqual(['firing pay', 'firing cart', 'firing mail']);

    await alarms.purge(1001);
    expect([(await alarms.silences(1001)).silences, (await alarms.alerts(1001, { limit: 9 })).total]).toEqual([[], 0]);
    expect((await alarms.silences(1002)).silences).toHaveLength(1);
  });

  it('refuse a silence whose wildcards there is no room for, until another ends', async () => {
    const alarms = await (await setUp(store)).start();
    const silence = (path) => alarms.addSilence(1001, newSilenceSchema.parse({ labels: { path }, duration: '1h' }));
    const costly = `*${'a'.repeat(255)}`;
    const [{ id }] = await Promise.all(Array.from({ length: 8 }, () => silence(costly)));
    await expect(silence('*cart')).rejects.toMatchObject({
      statusCode: 409,
      message: expect.stringContaining('wildcards'),
    });
    await Promise.all([silence('/cart'), silence('*')]);
    await alarms.endSilence(1001, id);
    expect((await silence('*cart')).state).toBe('active');
  });
});

describe('an alarm', () => {
  const [sqlite] = stores;

  it('keeps firing through a dip, and repeats itself if the destination asks', async () => {
    const world = await setUp(sqlite, { alarm: { keep_firing: 2 }, destination: { repeat_interval: '4m' } });
    const alarms = await world.start();
    await alarms.after({ cart: 11 }, {}, {}, { cart: 11 }, {}, {});
    expect(world.hook.told()).toEqual(['firing cart', 'firing cart']);
    await alarms.after({});
    expect(world.hook.told().at(-1)).toBe('resolved cart');
    expect(new Set(world.hook.alerts.map(({ startsAt }) => startsAt)).size).toBe(1);
  });

  it('stays as it is while rows are behind or unreadable, and resolves when its rule is suspended', async () => {
    const world = await setUp(sqlite);
    const alarms = await world.start();
    await alarms.after({ cart: 11 });
    world.behindMs = 3 * MINUTE;
    await alarms.after({}, {}, {});
    world.behindMs = 0;
    world.readError = new RequestError(503, 'the database is down');
    await alarms.after({});
    expect([world.hook.told(), alarms.problems(1001)]).toEqual([['firing cart'], []]);
    world.readError = new RequestError(400, 'a gauge has no p99');
    await alarms.after({});
    expect(alarms.problems(1001)).toMatchObject([{ reason: 'InvalidCondition', message: 'a gauge has no p99' }]);

    alarms.prepare(world.config({ suspend: true }))();
    await alarms.runOnce();
    expect(world.hook.told()).toEqual(['firing cart', 'resolved cart']);
  });

  it('is tested for each minute that passed while no collector ran', async () => {
    const world = await setUp(sqlite);
    await (await world.start()).stop(NEVER);
    for (const values of [{ cart: 11 }, {}, { cart: 11 }, {}]) world.minute(values);
    await (await world.start()).runOnce();
    expect(world.hook.told()).toEqual(['firing cart', 'resolved cart', 'firing cart', 'resolved cart']);
  });

  it('reads a window that is slow to read only once', async () => {
    const world = await setUp(sqlite);
    const alarms = await world.start();
    let reads = 0;
    world.afterRead = () => void (reads++, (world.nowMs += 2000));
    await alarms.after({ cart: 11 });
    world.nowMs += 30_000;
    await alarms.runOnce();
    expect([reads, world.hook.told()]).toEqual([1, ['firing cart']]);
    world.nowMs += 30_000;
    await alarms.runOnce();
    expect([reads, world.hook.told()]).toEqual([2, ['firing cart', 'resolved cart']]);
  });

  it("sends nothing to another tenant's destination, and says so", async () => {
    const world = await setUp(sqlite, { destination: { dataids: [1002] } });
    const alarms = await world.start();
    await alarms.after({ cart: 11 });
    expect((await alarms.list(1001)).alarms).toMatchObject([{ firing: 1, problem: { reason: 'UnknownDestination' } }]);
    expect(world.hook.requests).toEqual([]);
  });

  it('fires for no more series than the limit, and says so', async () => {
    const world = await setUp(sqlite);
    const alarms = await world.start();
    await alarms.after(Object.fromEntries(Array.from({ length: 150 }, (_, at) => [`s${at}`, 11])));
    expect([new Set(world.hook.told()).size, world.hook.alerts.length]).toEqual([100, 100]);
    expect(alarms.problems(1001)).toMatchObject([{ reason: 'TooManyAlerts' }]);
  });

  it("shares five times the limit with its DataID's other alarms", async () => {
    const world = await setUp(sqlite);
    const many = Array.from({ length: 7 }, (_, at) => ({ name: `a${at}`, above: 10 }));
    const alarms = await world.start(world.config({ alarms: many }));
    const values = Object.fromEntries(Array.from({ length: 90 }, (_, at) => [`s${at}`, 11]));
    await alarms.after(values, values);
    expect((await alarms.list(1001)).alarms.map(({ firing }) => firing)).toEqual([90, 90, 90, 90, 90, 50, 0]);
  });

  it('reaches a real Alertmanager while a webhook hangs, and a silence takes it back', async () => {
    const pager = await Webhook.start();
    const alertmanager = await startAlertmanager(pager);
    const more = [{ name: 'oncall', type: 'alertmanager', url: alertmanager.url }];
    const world = await setUp(sqlite, { alarm: { destinations: ['hook', 'oncall'] }, more });
    const alarms = await world.start();
    const firing = async () => (await alertmanager.firing()).map(({ labels }) => labels.service_name).sort();
    const answer = Promise.withResolvers();
    world.hook.respond = () => answer.promise;
    const round = alarms.after({ cart: 11, 支付: 11 });
    await eventually(() => expect(pager.told().sort()).toEqual(['firing cart', 'firing 支付']));
    answer.resolve(200);
    await round;

    const { id } = await alarms.addSilence(1001, newSilenceSchema.parse({ rule: 'errors', duration: '1h' }));
    await alarms.after({ cart: 11 });
    expect(await firing()).toEqual([]);
    await eventually(() => expect(pager.told().slice(2).sort()).toEqual(['resolved cart', 'resolved 支付']));
    await alarms.endSilence(1001, id);
    await alarms.after({ cart: 11 });
    expect(await firing()).toEqual(['cart']);
    // A webhook is sent what the Alertmanager sends its own.
    const shapeOf = ({ body }) => [Object.keys(body), Object.keys(body.alerts[0])].flat();
    expect(shapeOf(pager.requests[0])).toEqual(expect.arrayContaining(shapeOf(world.hook.requests[0])));
  });
});

describe('collectors on one PostgreSQL', () => {
  const [, postgres] = stores;

  it('tell each change once, whichever of them stop or are killed', async () => {
    const world = await setUp(postgres);
    const group = await Promise.all([world.start(), world.start(), world.start()]);
    async function minute(values) {
      world.minute(values);
      await Promise.all(group.map((alarms) => alarms.runOnce()));
    }
    await minute({ cart: 11 });
    await minute({ cart: 11 });
    for (const alarms of group) expect((await alarms.alerts(1001, { limit: 9 })).total).toBe(1);

    const takeHolder = async () => {
      const sent = await Promise.all(group.map((alarms) => alarms.metric('notifications_total')));
      expect(sent.filter(Boolean)).toEqual([1]);
      return group.splice(sent.indexOf(1), 1)[0];
    };
    await (await takeHolder()).stop(NEVER);
    await minute({ cart: 11, mail: 11 });
    await (await takeHolder()).stop(Promise.resolve());
    world.nowMs += 240 * MINUTE;
    await minute({});
    expect(world.hook.told().sort()).toEqual(['firing cart', 'firing mail', 'resolved cart', 'resolved mail']);
  });

  it('do not let one with an older config undo an alarm', async () => {
    const world = await setUp(postgres);
    const current = await world.start();
    const older = await world.start(world.config({ alarms: [] }));
    for (let round = 0; round < 3; round++) {
      await current.after({ cart: 11 });
      await older.runOnce();
    }
    expect(world.hook.told()).toEqual(['firing cart']);
  });

  it('do not let one that was paused in a round write over its successor', async () => {
    const world = await setUp(postgres);
    const [paused, next] = [await world.start(), await world.start()];
    const resume = Promise.withResolvers();
    const reading = Promise.withResolvers();
    world.afterRead = () => (reading.resolve(), resume.promise);
    const round = paused.after({});
    await reading.promise;
    world.afterRead = undefined;
    world.nowMs += 240 * MINUTE;
    await next.after({ cart: 11 });
    resume.resolve();
    await round;
    expect([world.hook.told(), (await paused.list(1001)).alarms[0].firing]).toEqual([['firing cart'], 1]);
  });
});
