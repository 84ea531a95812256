/** The roll-up engine in this thread, on a real spool and database, with passes and rounds that the test drives. */
import assert from 'node:assert/strict';
import { pino } from 'pino';
import { Registry } from 'prom-client';
import { onTestFinished } from 'vitest';
import { locate } from '../../collector/db/location.ts';
import { Ingest } from '../../collector/ingest/ingest.ts';
import { exportSignal } from '../../collector/receivers/otlp/service.ts';
import { otlpSignals } from '../../collector/receivers/otlp/signals.ts';
import { Spool } from '../../collector/spool/spool.ts';
import { Engine } from '../../collector/stream/engine.ts';
import { unpack } from '../../collector/stream/export/packing.ts';
import { Feed, READER } from '../../collector/stream/feed.ts';
import { Plans } from '../../collector/stream/plans.ts';
import { rulesOf } from '../../collector/stream/rules/rule.ts';
import { settingsOf } from '../../collector/stream/settings.ts';
import { LocalShuffle } from '../../collector/stream/shuffle/local.ts';
import { Tenants } from '../../collector/tenants/tenants.ts';
import { configSchema } from '../../contract/config.ts';
import { effectiveSettings } from '../../contract/settings.ts';
import { tenant, tokenOf } from './collector.ts';
import { eventsToProtobuf } from './events.ts';
import { metricsRequest, toProtobuf } from './otlp.ts';
import { scratchDir } from './scratch.ts';

const PATHS = { resourceMetrics: '/v1/metrics', resourceSpans: '/v1/traces', resourceLogs: '/v1/logs' };

export class Rig {
  readonly spool: Spool;
  /** Points by rule and outcome, as committed rounds reported them. */
  readonly tallies = {};
  readonly losses = [];
  engine: Engine;
  owner;
  config;
  /** False keeps the news of what was kept from the spool, as a crash just after a commit would. */
  movesCursors = true;
  readonly #gateway;
  readonly #signals;
  readonly #plans: Plans;
  readonly #feed: Feed;
  readonly #base;
  readonly #shuffleFor;

  constructor(config, { shuffleFor = (owner) => new LocalShuffle(owner), atEnd = onTestFinished } = {}) {
    const registry = new Registry();
    this.#base = { tenants: [tenant(1001), tenant(1002)], ...config, data_dir: scratchDir('rollups') };
    this.#shuffleFor = shuffleFor;
    const spool = (this.spool = new Spool(this.#base.data_dir, { logger: pino({ level: 'silent' }), registry }));
    const limits = () => this.config.limits;
    const ingest = new Ingest({ spool, metadata: { observerFor: () => undefined }, registry, limits });
    ingest.events.isWanted = () => true;
    this.#gateway = { tenants: new Tenants(), ingest, limits };
    this.#plans = new Plans(spool);
    this.#feed = new Feed(spool, this.#plans);
    this.configure();
    this.#signals = otlpSignals(this.#gateway);
    this.#start();
    atEnd(async () => {
      await this.engine.close();
      await spool.close();
    });
  }

  get #settings() {
    // Rounds come only when the test asks.
    return { ...settingsOf(this.config, ['remote_write', 'kafka']), persist_interval: 1e9 };
  }

  configure(changes = {}) {
    const config = (this.config = configSchema.parse({ ...this.#base, ...changes }));
    this.#gateway.tenants.prepare(config, effectiveSettings(config))();
    this.spool.configure({ spool: config.spool, readers: [{ name: READER, bestEffort: false }], tenants: 2 });
    this.#plans.update(rulesOf(config), config.stream.max_future, (id) => this.#feed.cursorOf(id), Date.now());
    this.engine?.configure(this.#settings);
  }

  #start() {
    this.engine = new Engine({
      dataDir: this.config.data_dir,
      spool: this.spool.id,
      location: locate(this.config, 'rollups'),
      settings: this.#settings,
      now: () => Date.now(),
      shuffleFor: (owner) => this.#shuffleFor((this.owner = owner)),
      emit: (event) => this.#note(event),
    });
  }

  #note(event) {
    if (event.type === 'loss') this.losses.push(event);
    if (event.type === 'kept' && this.movesCursors) for (const kept of event.kept) this.#feed.keep(kept);
    for (const { rule, tally } of event.report?.tallies ?? []) {
      const own = (this.tallies[rule] ??= {});
      for (const [outcome, count] of Object.entries(tally)) own[outcome] = (own[outcome] ?? 0) + count;
    }
  }

  /** Loses all that is in memory. */
  async crash() {
    await this.engine.close();
    this.#start();
  }

  /** Spools a list of metrics, or any OTLP request. */
  async accept(input, { dataid = 1001, ...options } = {}) {
    const request = Array.isArray(input) ? metricsRequest(input, options) : input;
    const path = PATHS[Object.keys(request)[0]];
    const body = path === PATHS.resourceMetrics ? toProtobuf(request) : eventsToProtobuf(request);
    await this.acceptProtobuf(body, path, dataid);
  }

  async acceptProtobuf(body: Buffer, path = PATHS.resourceMetrics, dataid = 1001) {
    const call = { token: tokenOf(dataid), address: '127.0.0.1', body: async () => body };
    const signal = this.#signals.find(({ httpPath }) => httpPath === path);
    assert.equal(await exportSignal(call, signal, this.#gateway), undefined);
  }

  async shuffle() {
    while ((await this.engine.pass(await this.#feed.backlogs())).hasMore);
  }

  async round() {
    await this.shuffle();
    await this.engine.persist();
  }

  /** Accepts input and writes its rows. */
  async feed(input, options = {}) {
    await this.accept(input, options);
    await this.round();
    assert.deepEqual(this.losses, []);
  }

  async read(what: 'series' | 'top' | 'records', name: string, { dataid = 1001, ...query } = {}) {
    const rule = rulesOf(this.config)
      .get(dataid)
      .find((candidate) => candidate.name === name);
    const answer = await this.engine[what](rule, { rule: name, step: 'minute', from: 0, to: 8e15, ...query });
    if ('refusal' in answer) throw new Error(answer.refusal);
    return answer.body;
  }

  async series(name: string, query = {}) {
    return (await this.read('series', name, query)).series;
  }

  /** The values of every series, in one list. */
  async values(name: string, query = {}) {
    return (await this.series(name, query)).flatMap(({ points }) => points.map(([, value]) => value));
  }

  /** Empties the outbox, and gives its series or events. */
  async letters(target = 'remote_write') {
    const all = [];
    for (let some; (some = await this.engine.takeLetters(target, [])).length > 0;) {
      all.push(
        ...some
          .map(({ payload }) => JSON.parse(payload))
          .flatMap((letter) => (target === 'kafka' ? letter : unpack(letter))),
      );
      await this.engine.settleLetters(target, some);
    }
    return all;
  }
}
