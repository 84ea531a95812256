import type { Gauge, LabelValues, Registry } from 'prom-client';
import type { Spool } from './spool.ts';

/** Long enough for a departed tenant's last counts to be scraped. */
const SWEEP_INTERVAL_MS = 120_000;

export interface DepartureOptions {
  spool: Spool;
  registry: Registry;
  isServed: (dataid: number) => boolean;
}

type TenantMetric = Gauge & { labelNames: string[] };

/** Reads no other metric, since reading resets some. */
async function tenantSeries(registry: Registry): Promise<{ metric: Gauge; labels: LabelValues<string> }[]> {
  const metrics = registry.getMetricsAsArray().map(({ name }) => registry.getSingleMetric(name) as TenantMetric);
  const series = metrics
    .filter(({ labelNames }) => labelNames.includes('dataid'))
    .map(async (metric) => (await metric.get()).values.map(({ labels }) => ({ metric, labels })));
  return (await Promise.all(series)).flat();
}

/** Lets go of a DataID that has no tenant and nothing queued: its log, and its series among the collector's metrics. */
export class Departures {
  readonly #options: DepartureOptions;
  readonly #timer = setInterval(() => void this.sweep(), SWEEP_INTERVAL_MS).unref();
  /** Those that had departed by the last sweep. */
  #departed = new Set<number>();

  constructor(options: DepartureOptions) {
    this.#options = options;
  }

  async sweep(): Promise<void> {
    const { spool, registry, isServed } = this.#options;
    const seriesByDataId = Map.groupBy(await tenantSeries(registry), ({ labels }) => Number(labels.dataid));
    const known = new Set([...seriesByDataId.keys(), ...Array.from(spool.logs, ({ dataid }) => dataid)]);
    const before = this.#departed;
    this.#departed = new Set([...known].filter((dataid) => !isServed(dataid) && spool.empty(dataid)));
    for (const dataid of this.#departed.intersection(before)) {
      if (!spool.closeLog(dataid)) continue;
      for (const { metric, labels } of seriesByDataId.get(dataid) ?? []) metric.remove(labels);
    }
  }

  stop(): void {
    clearInterval(this.#timer);
  }
}
