/** The metadata pipeline alone, with no receiver in front: 10 services × 10 scopes × 1,000 gauges. */
import assert from 'node:assert/strict';
import { randomFillSync } from 'node:crypto';
import { monitorEventLoopDelay } from 'node:perf_hooks';
import { setTimeout as sleep } from 'node:timers/promises';
import { systemClock } from '../../collector/metadata/clock.ts';
import { eventually } from '../support/eventually.ts';
import { gauge, pipelineRig } from '../support/metadata.ts';

const SCOPES = 100;
const METRICS = 1000;
const KEYS = SCOPES * METRICS;
const STEADY_PASSES = 50;
const MIB = 2 ** 20;

const fingerprints = randomFillSync(new Int32Array(4 * KEYS));
const fingerprint = new Int32Array(4);

/** One request's worth of entries. Returns how many took the slow path. */
function request(pipeline, scope: number) {
  const observer = pipeline.observerFor(1001);
  let unsettled = 0;
  for (let metric = 0; metric < METRICS; metric++) {
    for (let word = 0; word < 4; word++) fingerprint[word] = fingerprints[4 * (scope * METRICS + metric) + word];
    if (observer.isSettled(fingerprint)) continue;
    const fields = { scope: `service%2D${scope % 10}-scope%2D${scope}`, description: `What gauge ${metric} measures` };
    observer.observe(fingerprint, gauge(`benchmark_gauge_${metric}`, fields));
    unsettled++;
  }
  return unsettled;
}

function timeMs(work: () => void) {
  const startedAtMs = performance.now();
  work();
  return performance.now() - startedAtMs;
}

export async function run() {
  const rssBefore = process.memoryUsage.rss();
  const { pipeline, metric } = pipelineRig({ max_updates_per_dataid: KEYS }, undefined, systemClock);
  let heard = 0;
  pipeline.onRound((entries) => (heard += entries.length));

  const delays = monitorEventLoopDelay({ resolution: 1 });
  delays.enable();
  const startedAtMs = performance.now();
  let slowPathMs = 0;
  for (let scope = 0; scope < SCOPES; scope++) {
    slowPathMs += timeMs(() => request(pipeline, scope));
    await sleep(10);
  }
  await eventually(async () => assert.deepEqual([await metric('info_entries'), heard], [KEYS, KEYS]));
  const registrationMs = performance.now() - startedAtMs;
  delays.disable();

  const steadyMs = timeMs(() => {
    for (let count = 0; count < STEADY_PASSES * SCOPES; count++) assert.equal(request(pipeline, count % SCOPES), 0);
  });
  let pageBytes = 0;
  const pageMs = timeMs(() => {
    for (const chunk of pipeline.infoPage()) pageBytes += Buffer.byteLength(chunk);
  });
  console.table({
    'first registration at 100 requests/s (s)': (registrationMs / 1000).toFixed(1),
    'event loop delay meanwhile, P99 (ms)': (delays.percentile(99) / 1e6).toFixed(1),
    'a new entry (µs)': ((slowPathMs * 1000) / KEYS).toFixed(1),
    'a settled entry (ns)': ((steadyMs * 1e6) / KEYS / STEADY_PASSES).toFixed(0),
    [`a scrape of ${(pageBytes / MIB).toFixed(0)} MiB (ms)`]: pageMs.toFixed(0),
    'RSS gained (MiB)': ((process.memoryUsage.rss() - rssBefore) / MIB).toFixed(0),
  });
  await pipeline.stop();
}
