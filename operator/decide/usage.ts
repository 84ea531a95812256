/** The collectors' figures for one DataID, and when a change in them is worth a write. */
import type { MetadataStatus, TenantStatus } from '../../contract/admin.ts';
import type { Usage } from '../../contract/policy-status.ts';
import { clip, kubeTime, type Cause } from './conditions.ts';

const REFUSAL_LAG_MS = 5 * 60_000;
const MOST_TOP_METRICS = 10;

type Gauge = NonNullable<Usage['quota']>;

function busiest(gauges: Gauge[]): Gauge | undefined {
  return gauges.toSorted((a, b) => b.used - a.used)[0];
}

/** Collectors see much the same metrics and series, so a sum would count each several times. */
function most(counts: number[]): number | undefined {
  return counts.length > 0 ? Math.max(...counts) : undefined;
}

export function usageOf(reports: TenantStatus[]): Usage {
  const metadata = reports.map((report) => report.metadata);
  const catalogs = reports.flatMap((report) => report.catalog ?? []);
  const series = reports.flatMap((report) => report.series ?? []).sort((a, b) => b.active - a.active);
  const refusals = reports.flatMap((report) => report.last_refusal ?? []);
  const [refusal] = refusals.sort((a, b) => Date.parse(b.at) - Date.parse(a.at));
  return {
    metricsDocumented:
      most(catalogs.map(({ entries }) => entries)) ?? most(metadata.map(({ documented }) => documented)),
    conflicts: most(catalogs.map(({ conflicts }) => conflicts)),
    quota: busiest(metadata.map((status) => ({ used: status.quota_used, limit: status.quota }))),
    filter: busiest(metadata.map((status) => ({ used: status.filter_used, limit: status.filter_capacity }))),
    series: busiest(series.map(({ active, limit }) => ({ used: Math.round(active), limit }))),
    topMetrics: series
      .find((status) => status.top_metrics)
      ?.top_metrics?.slice(0, MOST_TOP_METRICS)
      .map(({ metric, series }) => ({ metric: clip(metric, 256), series: Math.round(series) })),
    lastRefusal: refusal && {
      by: refusal.by,
      reason: refusal.reason,
      message: clip(refusal.message),
      at: kubeTime(Date.parse(refusal.at)),
    },
  };
}

function gaugeMoved(shown?: Gauge, now?: Gauge): boolean {
  if (shown === undefined || now === undefined) return shown !== now;
  return shown.limit !== now.limit || Math.abs(shown.used - now.used) > now.limit / 10;
}

function refusalMoved(shown: Usage['lastRefusal'], now: Usage['lastRefusal']): boolean {
  if (shown === undefined || now === undefined) return shown !== now;
  const isLate = Date.parse(now.at) - Date.parse(shown.at) >= REFUSAL_LAG_MS;
  return isLate || shown.by !== now.by || shown.reason !== now.reason;
}

/** Whether `shown` would mislead. Under steady load figures wobble and refusals repeat, which does not count. */
export function usageMoved(shown: Usage, now: Usage): boolean {
  return (
    shown.metricsDocumented !== now.metricsDocumented ||
    shown.conflicts !== now.conflicts ||
    shown.topMetrics?.[0]?.metric !== now.topMetrics?.[0]?.metric ||
    (['quota', 'filter', 'series'] as const).some((gauge) => gaugeMoved(shown[gauge], now[gauge])) ||
    refusalMoved(shown.lastRefusal, now.lastRefusal)
  );
}

const METADATA_THROTTLES: Record<NonNullable<MetadataStatus['throttled']>, Cause> = {
  dataid_circuit: {
    reason: 'QuotaExceeded',
    message: 'Metadata changes faster than limits.maxUpdates allows; samples still flow',
  },
  global_circuit: {
    reason: 'GlobalQuotaExceeded',
    message: "All DataIDs together have used up the defaults policy's globalMaxUpdates; samples still flow",
  },
  bloom_capacity: {
    reason: 'FilterFull',
    message: 'The filter is full, so new metadata waits; raise bloom.capacity. Samples still flow',
  },
  pending_capacity: {
    reason: 'BacklogFull',
    message: 'Too much metadata waits to be published, so more is refused; samples still flow',
  },
};

const SERIES_THROTTLE = {
  reason: 'SeriesLimitReached',
  message: 'limits.activeSeries is refusing new series; status.topMetrics names the metrics that have the most',
};

/** Lost samples come before lost metadata. */
export function throttleOf(reports: TenantStatus[]): Cause | undefined {
  if (reports.some((report) => report.series?.top_metrics)) return SERIES_THROTTLE;
  const causes = new Set<string | undefined>(reports.map((report) => report.metadata.throttled));
  return Object.entries(METADATA_THROTTLES).find(([cause]) => causes.has(cause))?.[1];
}
