/** What became of all that one DataID has sent. */
import assert from 'node:assert/strict';
import { eventually } from './eventually.ts';
import { infoSeries } from './metadata.ts';

/** Waits until the sink has every sample that the collector accepted, and returns them without `metricmeta_info`. */
export function deliveredSamples(collector, sink, dataid: number) {
  const isOwn = ({ labels }) => labels.dataid === String(dataid);
  return eventually(async () => {
    const accepted = await collector.metric('metricmeta_accepted_samples_total', { dataid });
    const samples = sink.samples.filter(isOwn);
    assert.equal(samples.length + sink.info.filter(isOwn).length, accepted);
    return samples;
  });
}

const COLUMNS = ['scope', 'metric', 'name', 'original_type', 'type', 'usage', 'temporality', 'unit', 'interval'];

/** Waits until these are the DataID's entries, in any order, each as its `COLUMNS` with spaces between. */
export function awaitEntries(collector, dataid: number, expected: string[]) {
  return eventually(async () => {
    const entries = infoSeries(await collector.metricsPage()).filter((entry) => entry.dataid === String(dataid));
    const rows = entries.map((entry) =>
      COLUMNS.map((column) => entry[column])
        .join(' ')
        .trim(),
    );
    assert.deepEqual(rows.sort(), expected.toSorted());
  });
}
