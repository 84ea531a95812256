/** The catalog as people read it in a terminal. */
import type { FieldChange } from '../../contract/catalog-changes.ts';
import { suggestedQueries } from '../../contract/catalog-promql.ts';
import type { CatalogEntry, CatalogSummary, CatalogVersion, Conflict } from '../../contract/catalog.ts';
import { identityOf, type Difference } from './diff.ts';
import { printable, table } from '../terminal.ts';

const INDENTED = { indent: '  ' };

const timeOf = (iso: string): string => `${iso.slice(0, 19)}Z`;

function describe({ field, from, to }: FieldChange): string {
  const show = (value: FieldChange['from']): string => (value === null ? 'none' : JSON.stringify(value));
  return `${field.slice(2).replace('_', ' ')} ${show(from)} → ${show(to)}`;
}

export function entriesView(entries: CatalogEntry[], maxWidth: number | undefined): string {
  const rows = entries.map((it) => [
    it.__metric,
    it.service_name,
    it.scope_name,
    it.__type,
    it.__unit,
    it.__description,
  ]);
  return table([['METRIC', 'SERVICE', 'SCOPE', 'TYPE', 'UNIT', 'DESCRIPTION'], ...rows], { maxWidth });
}

function entryView(entry: CatalogEntry, versions: CatalogVersion[], { naming }: CatalogSummary): string {
  const facts = [
    ['Service', entry.service_name],
    ['Scope', entry.scope_name],
    ['Description', entry.__description],
    ['Unit', entry.__unit],
    ['Type', `${entry.__type}, ${entry.__temporality}`],
    ['Sent as', `${entry.__name} (${entry.__original_type})`],
    ['Combine by', entry.__usage],
    ...(entry.__interval === null ? [] : [['Interval', `${entry.__interval} ms`]]),
    ['First seen', timeOf(entry.first_seen)],
    ['Last seen', timeOf(entry.last_seen)],
  ];
  const queries = suggestedQueries(entry, naming).map(({ title, promql }) => [title, promql]);
  const changes = versions.flatMap((it) => it.changes.map((change) => [timeOf(it.first_seen), describe(change)]));
  const history = changes.length === 0 ? '' : `  History\n${table(changes, { indent: '    ' })}`;
  return `${printable(entry.__metric)}\n${table(facts, INDENTED)}  PromQL\n${table(queries, { indent: '    ' })}${history}`;
}

export function metricView(
  entries: CatalogEntry[],
  versions: CatalogVersion[],
  conflicts: Conflict[],
  summary: CatalogSummary,
): string {
  const versionsOf = Map.groupBy(versions, identityOf);
  const views = entries.map((entry) => entryView(entry, versionsOf.get(identityOf(entry)) ?? [], summary));
  return [...views, ...conflicts.map(conflictView)].join('\n');
}

export function conflictView({ metric, fields, entries, entry_count: count }: Conflict): string {
  const header = ['SERVICE', 'SCOPE', 'UNIT', 'TYPE', 'TEMPORALITY', 'SENT AS', 'LAST SEEN'];
  const rows = entries.map((it) => {
    return [it.service_name, it.scope_name, it.__unit, it.__type, it.__temporality, it.__name, timeOf(it.last_seen)];
  });
  const rest = count > entries.length ? `  and ${count - entries.length} more\n` : '';
  return `${printable(metric)}: conflict in ${fields.join(', ')}\n${table([header, ...rows], INDENTED)}${rest}`;
}

export function differencesView(differences: Difference[]): string {
  const rows = differences.map(({ kind, entry, changes }) => {
    return [kind, entry.__metric, entry.service_name, entry.scope_name, changes.map(describe).join('; ')];
  });
  return table([['CHANGE', 'METRIC', 'SERVICE', 'SCOPE', 'DETAILS'], ...rows]);
}
