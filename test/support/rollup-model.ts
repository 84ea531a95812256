/** Random input for roll-ups, and what a plain sum over it gives. */
import assert from 'node:assert/strict';
import * as fc from 'fast-check';
import { counter, gauge, point, pushMetrics } from './otlp.ts';
import { DAY, delta, HOUR, MINUTE, readRollup, rule, SECOND, since, YESTERDAY } from './rollups.ts';

const START = YESTERDAY - DAY - HOUR;
const SPANS = { minute: MINUTE, hour: HOUR, day: DAY };
const GROUPS = 6;
const PODS = 3;

export const MODEL_RULES = [
  rule('requests', { match: { name: 'request' }, by: ['id'], downsample: false }),
  rule('hits', { match: { name: 'hits' }, by: ['group'] }),
  rule('sold', { match: { name: 'sold' }, by: ['group'] }),
  rule('level', { match: { name: 'level' }, by: ['group'] }),
];

const below = (limit: number) => fc.integer({ min: 0, max: limit - 1 });
const series = { group: below(GROUPS).map(String), pod: below(PODS).map(String) };
// Most points crowd into a few minutes around midnight; the rest are late by up to a day.
const anyTime = fc.oneof(
  { weight: 3, arbitrary: below(240).map((second) => START + HOUR - 2 * MINUTE + second * SECOND) },
  { weight: 1, arbitrary: below(DAY / SECOND).map((second) => START + second * SECOND) },
);
const reading = fc.record({ ...series, timeMs: anyTime, value: fc.integer({ min: -50, max: 1000 }) });
const move = fc.constantFrom('rise', 'rise', 'rise', 'rise', 'restart', 'fall', 'overtaken');
const draft = fc.record({
  hits: fc.array(reading, { maxLength: 12 }),
  level: fc.array(reading, { maxLength: 6 }),
  sold: fc.uniqueArray(fc.record({ ...series, move, seconds: below(200), by: below(40) }), {
    maxLength: 8,
    selector: ({ group, pod }) => group + pod,
  }),
});

const DRAFTS = await fc.sample(draft, { numRuns: 3000 });

const sum = (points) => points.reduce((total, { value }) => total + value, 0);

/** Each point's increase over the one before, in order of arrival. One that is no newer than the last has none. */
function increases(points) {
  const last = new Map();
  return points.flatMap((now) => {
    const before = last.get(now.group + now.pod);
    if (before && now.timeMs <= before.timeMs) return [];
    last.set(now.group + now.pod, now);
    if (!before) return [{ ...now, value: 0 }];
    const isReset = now.startMs > before.startMs || now.value < before.value;
    return [{ ...now, value: isReset ? now.value : now.value - before.value }];
  });
}

function rowsOf(points, spanMs: number, valueOf) {
  const byGroup = Object.entries(Object.groupBy(points, ({ group }) => group));
  return Object.fromEntries(
    byGroup.map(([group, own]) => {
      const rows = Map.groupBy(own, ({ timeMs }) => timeMs - (timeMs % spanMs));
      return [group, Array.from(rows, ([timeMs, row]) => [timeMs, valueOf(row)]).sort(([a], [b]) => a - b)];
    }),
  );
}

const GAUGE_VALUES = {
  min: (row) => Math.min(...row.map(({ value }) => value)),
  max: (row) => Math.max(...row.map(({ value }) => value)),
  avg: (row) => sum(row) / row.length,
  last: (row) => row.toSorted((a, b) => a.timeMs - b.timeMs || a.value - b.value).at(-1).value,
};

/** A sender that never retries. Each request carries a mark, which shows whether an unanswered one was kept. */
export class RollupModel {
  readonly requests = [];
  readonly #counters = new Map();

  /**
   * Sends one request, and says whether it was acknowledged. Counters must reach their owner in the order of these
   * calls, so with several collectors, only one of them may be sent `withCounters`.
   */
  async send(collector, { withCounters = true } = {}) {
    const id = this.requests.length;
    const { hits, level, sold } = DRAFTS[id % DRAFTS.length];
    const request = { id, hits, level, sold: withCounters ? sold.map((step) => this.#advance(step)) : [] };
    this.requests.push(request);
    const plain = ({ value, timeMs, group, pod }) => point(value, timeMs, { group, pod });
    const metrics = [
      delta('request', [point(1, START, { id: String(id) })]),
      delta('hits', hits.map(plain)),
      gauge('level', level.map(plain)),
      counter(
        'sold',
        request.sold.map(({ startMs, value, timeMs, group, pod }) => since(startMs, value, timeMs, { group, pod })),
      ),
    ];
    const answer = await pushMetrics(collector, metrics).catch(() => undefined);
    return (request.isAcknowledged = answer?.ok === true);
  }

  #advance({ group, pod, move, seconds, by }) {
    const last = this.#counters.get(group + pod) ?? { group, pod, startMs: START - DAY, timeMs: START, value: 500 };
    // Never before its own start, which would say that the start is unknown.
    const earlierMs = Math.max(last.timeMs - seconds * SECOND, last.startMs + SECOND);
    if (move === 'overtaken') return { ...last, timeMs: earlierMs, value: by };
    const timeMs = last.timeMs + (seconds + 4) * SECOND;
    const startMs = move === 'restart' ? last.timeMs + 2 * SECOND : last.startMs;
    const next = { ...last, startMs, timeMs, value: move === 'rise' ? last.value + by : by };
    this.#counters.set(group + pod, next);
    return next;
  }

  /** Throws unless every row equals the plain sum. Gives the requests that were kept. */
  async verify(collector) {
    const marks = new Map((await readRollup(collector, 'requests')).map(({ labels, points }) => [labels.id, points]));
    const kept = this.requests.filter(({ id, isAcknowledged }) => isAcknowledged || marks.has(String(id)));
    for (const { id } of kept) assert.deepEqual(marks.get(String(id)), [[START, 1]], `the mark of request ${id}`);

    const all = (name: string) => kept.flatMap((request) => request[name]);
    const checks = [
      ['hits', 'sum', all('hits'), sum],
      ['sold', 'increase', increases(all('sold')), sum],
      ...Object.entries(GAUGE_VALUES).map(([value, valueOf]) => ['level', value, all('level'), valueOf]),
    ];
    for (const [step, spanMs] of Object.entries(SPANS)) {
      for (const [name, value, points, valueOf] of checks) {
        const found = await readRollup(collector, name, { step, value });
        const rows = Object.fromEntries(found.map((one) => [one.labels.group, one.points]));
        assert.deepEqual(rows, rowsOf(points, spanMs, valueOf), `the ${value} of ${name} by ${step}`);
      }
    }
    return kept;
  }
}
