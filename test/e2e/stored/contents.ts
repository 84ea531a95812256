/** What a recorded `data_dir` is opened with, and all that can be read back from it. */
import assert from 'node:assert/strict';
import { eventually } from '../../support/eventually.ts';
import { caughtUp, DAY, QUICK, readRollup, rule } from '../../support/rollups.ts';

/** When the recorded samples were measured. */
export const MEASURED_MS = Date.UTC(2027, 0, 1);
const FOR_EVER = '36500d';

export const configFor = (sink) => ({
  remote_write: [sink.backend({ name: 'main', protocol: 2 })],
  catalog: { retention: FOR_EVER, announce: false },
  stream: { ...QUICK, retention: { minute: FOR_EVER, hour: FOR_EVER, day: FOR_EVER } },
  rollups: [rule('calls', { match: { name: 'calls' } }), rule('latency', { match: { name: 'latency' } })],
});

export async function contentsOf(collector, sink) {
  await caughtUp(collector);
  await eventually(async () => assert.equal(await collector.metric('metricmeta_queued_samples'), 0));
  const range = { from: MEASURED_MS, to: MEASURED_MS + DAY };
  const contents = {
    samples: sink.samples,
    entries: (await (await collector.fetch('/api/v1/catalog')).json()).entries,
    calls: await readRollup(collector, 'calls', range),
    latency: await readRollup(collector, 'latency', { ...range, step: 'day' }),
  };
  return JSON.parse(JSON.stringify(contents, (_, value) => (typeof value === 'bigint' ? String(value) : value)));
}
