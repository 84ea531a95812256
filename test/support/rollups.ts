/** Roll-ups of a real collector, through its read route. */
import assert from 'node:assert/strict';
import { eventually } from './eventually.ts';
import { counter, DELTA, nanos, point } from './otlp.ts';

export const SECOND = 1000;
export const MINUTE = 60_000;
export const HOUR = 3_600_000;
export const DAY = 86_400_000;

/** Yesterday's start, so that a test can fill a day and lie in no future. */
export const YESTERDAY = (Math.floor(Date.now() / DAY) - 1) * DAY;

/** A `stream` section that keeps tests quick. */
export const QUICK = { flush_interval: '20ms', persist_interval: '100ms' };

export const rule = (name: string, fields = {}) => ({ name, dataid: 1001, ...fields });

export const delta = (name: string, points: object[], more = {}) =>
  counter(name, points, { temporality: DELTA, ...more });

export const since = (startMs: number, value: number, timeMs: number, labels = {}) => ({
  ...point(value, timeMs, labels),
  startTimeUnixNano: nanos(startMs),
});

export async function readRollup(collector, name: string, { dataid = 1001, ...query } = {}) {
  const parameters = new URLSearchParams({
    step: 'minute',
    from: YESTERDAY - 6 * DAY,
    to: Date.now() + HOUR,
    ...query,
  });
  const answer = await collector.fetch(`/api/v1/rollups/${name}?${parameters}`, { dataid });
  const body = await answer.json();
  assert.equal(answer.status, 200, JSON.stringify(body));
  return body.series;
}

/** Waits until the rule has one series, with exactly these points. */
export function expectPoints(collector, name: string, points: number[][], query = {}) {
  return eventually(async () => {
    const series = await readRollup(collector, name, query);
    assert.deepEqual(
      series.map((one) => one.points),
      [points],
    );
  });
}

/** Waits until a single collector has written all that it has accepted. */
export function caughtUp(collector, timeoutMs?: number) {
  return eventually(async () => {
    const page = await collector.metricsPage();
    assert.match(page, /^metricmeta_rollup_lag_seconds 0$/m);
  }, timeoutMs);
}
