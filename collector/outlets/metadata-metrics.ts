import { Counter, Gauge, Histogram, type Registry } from 'prom-client';
import { DROP_REASONS } from '../metadata/stats.ts';
import type { Store } from '../metadata/store.ts';
import type { InfoOutlet } from './info-outlet.ts';

const PREFIX = 'bk_collector_metric_metadata_';

/** Registers the pipeline's own metrics. All but the histogram of rounds, which is returned, are read on a scrape. */
export function registerMetadataMetrics(registry: Registry, store: Store, info: InfoOutlet): Histogram {
  const { stats } = store;
  const registers = [registry];

  function gauge(name: string, help: string, read: () => number): void {
    const metric: Gauge = new Gauge({ name: PREFIX + name, help, registers, collect: () => metric.set(read()) });
  }

  function counter(name: string, help: string, read: () => number): void {
    const metric: Counter = new Counter({
      name: PREFIX + name,
      help,
      registers,
      collect() {
        metric.reset();
        metric.inc(read());
      },
    });
  }

  function counterByReason(name: string, help: string, read: () => [string, number][]): void {
    const metric: Counter = new Counter({
      name: PREFIX + name,
      help,
      registers,
      labelNames: ['reason'],
      collect() {
        metric.reset();
        for (const [reason, count] of read()) metric.inc({ reason }, count);
      },
    });
  }

  gauge('info_entries', 'Info series on this page.', () => info.size);
  gauge('pending_entries', 'Keys that wait for the debounce or for the outlet.', () => store.pending);
  gauge('bloom_versions', 'Published versions that the filters remember.', () => store.rememberedVersions);
  counter('bloom_rotations_total', "Rotations of a DataID's filter.", () => stats.rotations);
  counter('cleans_total', 'Cleans carried out.', () => stats.cleans);
  counter('forced_entries_total', 'Entries that a Clean sent early or again.', () => stats.forced);
  counter('export_entries_total', 'Entries that the outlet confirmed.', () => stats.exported);
  counter('suppressed_total', 'Sightings of a version that was published already.', () => stats.suppressed);
  counter('debounced_total', 'Changes that replaced another before it was published.', () => stats.debounced);
  counter('export_failures_total', 'Batches that the outlet refused or left unanswered.', () => stats.exportFailures);
  counterByReason('dropped_total', 'Sightings refused and pending entries given up. No sample is lost.', () =>
    DROP_REASONS.map((reason, index) => [reason, stats.dropped[index]!]),
  );
  counterByReason('source_dropped_total', 'Entries that a receiver could not describe.', () =>
    Object.entries(stats.skipped),
  );
  return new Histogram({ name: `${PREFIX}flush_duration_seconds`, help: 'Time that an export round took.', registers });
}
