/** The queries of the chart's Grafana dashboard, with its variables set to "all". */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../../test/support/process.ts';

function queriesIn({ panels = [], targets = [] }): string[] {
  return [...targets.map((target) => target.expr), ...panels.flatMap(queriesIn)];
}

export function dashboardQueries(): string[] {
  const dashboard = JSON.parse(readFileSync(join(ROOT, 'charts/metricmeta/files/dashboard.json'), 'utf8'));
  return queriesIn(dashboard).map((query) =>
    query.replaceAll('$__rate_interval', '1m').replace(/\$(job|dataid)/g, '.*'),
  );
}
