import { hash } from 'node:crypto';
import { setImmediate as turn } from 'node:timers/promises';
import { pino } from 'pino';
import { Registry } from 'prom-client';
import type { Entry } from '../../collector/metadata/entry.ts';
import { Exporter } from '../../collector/metadata/exporter.ts';
import { Store } from '../../collector/metadata/store.ts';
import { DROP_REASONS } from '../../collector/metadata/stats.ts';
import { MetadataPipeline } from '../../collector/outlets/metadata-pipeline.ts';
import { limitsOf, policyOf } from '../../collector/outlets/metadata-settings.ts';
import { configSchema } from '../../contract/config.ts';
import { effectiveSettings } from '../../contract/settings.ts';
import { sumOfMetric } from './collector.ts';

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;

/** A clock that moves only when told to. */
export class TestClock {
  static readonly EPOCH_MS = Date.UTC(2026, 0, 1);
  timers = new Set<{ atMs: number; action: () => void }>();
  #nowMs = 0;

  nowMs = () => this.#nowMs;
  wallMs = () => TestClock.EPOCH_MS + this.#nowMs;

  after(delayMs: number, action: () => void) {
    const timer = { atMs: this.#nowMs + Math.max(delayMs, 0), action };
    this.timers.add(timer);
    return () => void this.timers.delete(timer);
  }

  /** Runs each timer that falls due, in order, and lets the promises that it starts settle. */
  async advance(ms: number) {
    const untilMs = this.#nowMs + ms;
    for (;;) {
      await turn();
      const [next] = [...this.timers].filter(({ atMs }) => atMs <= untilMs).sort((a, b) => a.atMs - b.atMs);
      if (next === undefined) break;
      this.timers.delete(next);
      this.#nowMs = Math.max(this.#nowMs, next.atMs);
      next.action();
    }
    this.#nowMs = untilMs;
  }

  /** Moves on with no timer run, as a suspended machine does. */
  jump(ms: number) {
    this.#nowMs += ms;
  }
}

export function gauge(metric: string, fields = {}): Entry {
  return {
    dataid: 1001,
    scopeType: 'APM',
    scope: 'cart-app',
    metric,
    name: metric,
    description: null,
    unit: null,
    temporality: 'delta',
    intervalMs: null,
    originalType: 'gauge',
    type: 'gauge',
    usage: 'last',
    ...fields,
  };
}

export const gauges = (count: number, prefix = 'm', fields = {}) =>
  Array.from({ length: count }, (_, index) => gauge(`${prefix}${index}`, fields));

export function fingerprintOf({ dataid, scopeType, scope, metric, ...value }: Entry) {
  const [key, version] = [[dataid, scopeType, scope, metric], value].map((part) =>
    hash('md5', JSON.stringify(part), 'buffer'),
  );
  return Int32Array.of(key.readInt32LE(0), key.readInt32LE(4), version.readInt32LE(0), version.readInt32LE(4));
}

/** Shows entries to their observers as a request does, and returns how many took the slow path. */
function show(observerFor, entries: Entry[]) {
  let unsettled = 0;
  for (const entry of entries) {
    const observer = observerFor(entry.dataid);
    const fingerprint = fingerprintOf(entry);
    if (observer.isSettled(fingerprint)) continue;
    observer.observe(fingerprint, entry);
    unsettled++;
  }
  return unsettled;
}

const TENANTS = [{ dataid: 1001 }, { dataid: 1002 }];

function parse(metadata, tenants) {
  const config = configSchema.parse({ metric_metadata: metadata, tenants });
  return [config.metric_metadata, effectiveSettings(config)] as const;
}

/** An outlet that keeps what it confirms. `answer` decides each call; `hang` leaves calls open until told. */
class RecordingOutlet {
  isRemote = true;
  calls = [];
  confirmed = [];
  answer: 'accept' | 'refuse' | 'hang' = 'accept';
  error = new Error('refused');
  #clock;

  constructor(clock) {
    this.#clock = clock;
  }

  async send(batch, signal) {
    const call = { atMs: this.#clock.nowMs(), entries: batch.entries, json: batch.json, ...Promise.withResolvers() };
    this.calls.push(call);
    signal.addEventListener('abort', () => call.reject(signal.reason));
    if (this.answer === 'accept') call.resolve();
    if (this.answer === 'refuse') call.reject(this.error);
    await call.promise;
    this.confirmed.push(...batch.entries);
  }
}

/** A store and its exporter, with a recording outlet and a listener, on a test clock. */
export function storeRig(metadata = {}, tenants = TENANTS, { keySlots = 2 ** 16, started = true } = {}) {
  const clock = new TestClock();
  const store = new Store(clock, limitsOf(parse(metadata, tenants)[0]), keySlots);
  const outlet = new RecordingOutlet(clock);
  const exporter = new Exporter({ store, outlet, clock, onRoundEnd() {} });
  const heard = [];
  store.onRound((entries) => heard.push(...entries));
  const rig = {
    clock,
    store,
    outlet,
    exporter,
    heard,
    sent: outlet.confirmed,
    see: (...entries) => show((dataid) => store.tenant(dataid), entries.flat()),
    /** Shows the entries and waits long enough for first versions to be out. */
    async publish(...entries) {
      rig.see(...entries);
      await clock.advance(5 * SECOND);
    },
    dropped: (reason) => store.stats.dropped[DROP_REASONS.indexOf(reason)],
    configure(newMetadata, newTenants = tenants) {
      const [config, settings] = parse(newMetadata, newTenants);
      store.setLimits(limitsOf(config));
      for (const [dataid, tenant] of settings) store.setPolicy(dataid, policyOf(tenant));
      exporter.reschedule();
    },
    /** Moves to just after the next rotation of a DataID's filter. */
    async nextRotation(dataid = 1001) {
      const periodMs = store.limits.rotationMs;
      const phaseMs = (((dataid * (Math.sqrt(5) - 1)) / 2) % 1) * periodMs;
      await clock.advance(periodMs - ((clock.nowMs() - phaseMs + periodMs) % periodMs) + 1);
    },
  };
  rig.configure(metadata);
  if (started) exporter.start();
  return rig;
}

/** The whole pipeline, with its real outlets, on a test clock unless given another. */
export function pipelineRig(metadata = {}, tenants = TENANTS, clock = new TestClock()) {
  const registry = new Registry();
  const logs = [];
  const logger = pino({}, { write: (line) => logs.push(JSON.parse(line)) });
  const pipeline = new MetadataPipeline({ registry, logger, clock });
  const rig = {
    clock,
    pipeline,
    registry,
    logs,
    configure: (newMetadata, newTenants = tenants) => pipeline.configure(...parse(newMetadata, newTenants)),
    see: (...entries) => show((dataid) => pipeline.observerFor(dataid), entries.flat()),
    async publish(...entries) {
      rig.see(...entries);
      await clock.advance(5 * SECOND);
    },
    scrape: () => [...pipeline.infoPage()].join(''),
    metric: async (name, labels = {}) =>
      sumOfMetric(await registry.metrics(), `bk_collector_metric_metadata_${name}`, labels),
  };
  rig.configure(metadata);
  pipeline.start();
  return rig;
}

/** The labels of each info series on a /metrics page. */
export function infoSeries(page: string): Record<string, string>[] {
  return page
    .split('\n')
    .filter((line) => line.startsWith('bk_collector_metric_metadata_info{'))
    .map((line) => [...line.matchAll(/(\w+)=("(?:[^"\\]|\\.)*")/g)].map(([, name, value]) => [name, JSON.parse(value)]))
    .map((labels) => Object.fromEntries(labels));
}
