import { expect } from 'vitest';
import { Collector, tenant } from './collector.ts';
import { eventually } from './eventually.ts';
import { Sink } from './sink.ts';

/** A collector that forwards to a sink and publishes entries quickly, with a fresh DataID for each test that asks. */
export async function startPipeline({ protocol = 1, tenants = [], ...config } = {}) {
  const sink = await Sink.start();
  const spare = Array.from({ length: 40 }, (_, index) => 2001 + index);
  const collector = await Collector.start({
    tenants: [tenant(1001), ...tenants, ...spare.map((dataid) => tenant(dataid))],
    remote_write: [sink.backend({ protocol })],
    metric_metadata: { flush_interval: '100ms', debounce_interval: '100ms' },
    ...config,
  });

  /** What one DataID has sent, as its backend and its catalog have it. */
  function viewOf(dataid = spare.shift()) {
    const isOwn = ({ labels }) => labels.dataid === String(dataid);
    const entries = async () =>
      (await (await collector.fetch('/api/v1/catalog?limit=1000', { dataid })).json()).entries;
    return {
      dataid,
      entries,
      samples: (count: number, name?: string) =>
        sink.received(count, (sample) => isOwn(sample) && sample.name === (name ?? sample.name)),
      /** Waits for `count` samples, and gives them all as sorted text, without `dataid`. */
      async lines(count: number) {
        const samples = await sink.received(count, isOwn);
        return samples
          .map(({ series, value }) => `${series.replace(/dataid="\d+",|,?dataid="\d+"/, '')} ${value}`)
          .sort();
      },
      /** Waits until entries match those in `wanted`, which is by output name. */
      hasEntries: (wanted: object) =>
        eventually(async () => {
          expect(Object.fromEntries((await entries()).map((entry) => [entry.__metric, entry]))).toMatchObject(wanted);
        }),
    };
  }
  return { collector, sink, viewOf };
}
