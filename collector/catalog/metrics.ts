import { Counter, Gauge, type Registry } from 'prom-client';
import type { TenantCounts } from './store/tenants.ts';

export interface CatalogMetrics {
  written: Counter;
  announced: Counter;
  dropped: Counter<'reason'>;
  failures: Counter<'task'>;
}

interface Readings {
  pending(): number;
  counts(): Iterable<[dataid: number, TenantCounts]>;
}

export function catalogMetrics(registry: Registry, readings: Readings): CatalogMetrics {
  const about = (name: string, help: string): { name: string; help: string; registers: Registry[] } => ({
    name: `metricmeta_catalog_${name}`,
    help,
    registers: [registry],
  });
  const perTenant = (name: keyof TenantCounts, help: string): Gauge =>
    new Gauge({
      ...about(name, help),
      labelNames: ['dataid'],
      collect() {
        this.reset();
        for (const [dataid, counts] of readings.counts()) this.set({ dataid }, counts[name]);
      },
    });
  perTenant('entries', 'Entries in the catalog. Collectors that share a database report the same number.');
  perTenant('conflicts', 'Metrics whose entries disagree. Collectors that share a database report the same number.');
  new Gauge({
    ...about('pending_entries', 'Entries that wait for the database.'),
    collect() {
      this.set(readings.pending());
    },
  });
  return {
    written: new Counter(about('written_entries_total', 'Entries written to the database.')),
    announced: new Counter(about('announced_entries_total', "Entries handed to their tenant's backends.")),
    dropped: new Counter({
      ...about('dropped_entries_total', 'Entries that were not written. They are recorded when they are next sent.'),
      labelNames: ['reason'],
    }),
    failures: new Counter({ ...about('failures_total', 'Failed attempts at a task.'), labelNames: ['task'] }),
  };
}
