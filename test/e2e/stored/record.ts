/** Run for a release that changes a stored format, after `make build`: `node test/e2e/stored/record.ts VERSION`. */
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Collector } from '../../support/collector.ts';
import { attributes, counter, DELTA, gauge, nanos, point, pushMetrics } from '../../support/otlp.ts';
import { removeScratch } from '../../support/scratch.ts';
import { Sink } from '../../support/sink.ts';
import { configFor, contentsOf, MEASURED_MS } from './contents.ts';

const stem = join(import.meta.dirname, process.argv[2] ?? assert.fail('name the version'));
const times = { startTimeUnixNano: nanos(MEASURED_MS), timeUnixNano: nanos(MEASURED_MS + 1000) };
const totals = { ...times, count: 3, sum: 1.5, attributes: attributes({ route: '/商品' }) };
const deltas = (dataPoint) => ({ aggregationTemporality: DELTA, dataPoints: [{ ...totals, ...dataPoint }] });
const exemplars = [{ timeUnixNano: times.timeUnixNano, asDouble: 0.7, traceId: 'ab'.repeat(16) }];

const metrics = [
  gauge('queue.depth', [point(7, MEASURED_MS), { ...point(0, MEASURED_MS + 1000), flags: 1 }], { unit: '{item}' }),
  counter('calls', [{ ...times, asInt: 5 }], { temporality: DELTA, description: 'Calls answered.' }),
  { name: 'latency', unit: 's', histogram: deltas({ explicitBounds: [0.5], bucketCounts: [2, 1], exemplars }) },
  { name: 'size', exponentialHistogram: deltas({ scale: 2, positive: { offset: 1, bucketCounts: [1, 2] } }) },
  { name: 'pause', summary: { dataPoints: [{ ...totals, quantileValues: [{ quantile: 0.5, value: 0.4 }] }] } },
];

const sink = await Sink.start();
await sink.down();
const collector = await Collector.start({ ...configFor(sink), drain_timeout: '3s' });
assert.equal((await pushMetrics(collector, metrics)).status, 200);
await collector.stop('SIGTERM');
execFileSync('tar', ['-czf', `${stem}.tar.gz`, '-C', collector.dataDir, '.']);

await sink.up();
await collector.restart();
writeFileSync(`${stem}.json`, JSON.stringify(await contentsOf(collector, sink)));
await collector.stop();
removeScratch();
process.exit(0);
