/** The PromQL that suits an entry's semantics, for the page and the command line. */
import type { CatalogEntry, CatalogSummary } from './catalog.ts';

export interface SuggestedQuery {
  title: string;
  promql: string;
}

const PLAIN_NAME = /^[a-zA-Z_:][\w:]*$/;
const EXTREMES = { min: 'Lowest', max: 'Highest', avg: 'Average' };

// JSON's escapes are all valid in a PromQL string.
const quoted = (text: string | number): string => JSON.stringify(String(text));

type Naming = CatalogSummary['naming'];

/** Labels that the entry lacks are matched as empty, or other services' series would be mixed in. */
function matchersOf(
  { dataid, service_name: service, scope_name: scope, __metric }: CatalogEntry,
  naming: Naming,
): string[] {
  // Prometheus naming applies to OTLP alone. An entry does not tell its protocol, but SDKs always name a scope.
  if (naming === 'prometheus' && (scope !== '' || __metric === 'target_info')) {
    const job = `(.+/)?${service.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')}`;
    return [`dataid=${quoted(dataid)}`, `job=~${quoted(job)}`, `otel_scope_name=${quoted(scope)}`];
  }
  return [`dataid=${quoted(dataid)}`, `service_name=${quoted(service)}`, `scope_name=${quoted(scope)}`];
}

function selector(metric: string, matchers: string[]): string {
  return PLAIN_NAME.test(metric)
    ? `${metric}{${matchers.join(', ')}}`
    : `{${[quoted(metric), ...matchers].join(', ')}}`;
}

function queriesOfCounter(entry: CatalogEntry, matchers: string[]): SuggestedQuery[] {
  const { __metric: metric, __original_type: original } = entry;
  // Each delta stands alone: rate() would take every fall for a restart.
  const growth = (name: string, range = '5m', cumulative = 'rate'): string =>
    `${entry.__temporality === 'delta' ? 'sum_over_time' : cumulative}(${selector(name, matchers)}[${range}])`;
  const hasParts = original === 'histogram' || original === 'summary' || original === 'avg';

  if (original === 'histogram' && metric.endsWith('_bucket')) {
    return [{ title: '95th percentile', promql: `histogram_quantile(0.95, sum by (le) (${growth(metric)}))` }];
  }
  if (hasParts && metric.endsWith('_sum')) {
    return [{ title: 'Average', promql: `sum(${growth(metric)}) / sum(${growth(metric.replace(/sum$/, 'count'))})` }];
  }
  if (original === 'histogram' && !metric.endsWith('_count')) {
    return [{ title: '95th percentile', promql: `histogram_quantile(0.95, sum(${growth(metric)}))` }];
  }
  return [
    { title: 'Per second', promql: `sum(${growth(metric)})${entry.__temporality === 'delta' ? ' / 300' : ''}` },
    { title: 'Total in the last hour', promql: `sum(${growth(metric, '1h', 'increase')})` },
  ];
}

function queriesOfReading(entry: CatalogEntry, matchers: string[]): SuggestedQuery[] {
  const { __usage: usage } = entry;
  const series = selector(entry.__metric, matchers);
  if (usage === 'min' || usage === 'max' || usage === 'avg') {
    return [{ title: `${EXTREMES[usage]} in 5 minutes`, promql: `${usage}(${usage}_over_time(${series}[5m]))` }];
  }
  if (usage === 'sum' && entry.__temporality === 'delta') {
    return [{ title: 'Net change in 5 minutes', promql: `sum(sum_over_time(${series}[5m]))` }];
  }
  return [
    { title: entry.__original_type === 'summary' ? 'Quantiles of each instance' : 'Current value', promql: series },
  ];
}

export function suggestedQueries(entry: CatalogEntry, naming: Naming): SuggestedQuery[] {
  const matchers = matchersOf(entry, naming);
  return entry.__type === 'counter' ? queriesOfCounter(entry, matchers) : queriesOfReading(entry, matchers);
}
