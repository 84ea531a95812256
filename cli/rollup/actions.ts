import { closest } from 'fastest-levenshtein';
import type { AlarmsAnswer, AlertsAnswer, Silence, SilencesAnswer } from '../../contract/alarm-answers.ts';
import type * as api from '../../contract/rollup-answers.ts';
import { ApiClient, type Connection } from '../api-client.ts';
import { asJson, print, printable } from '../terminal.ts';
import { parseTime } from './time.ts';
import * as views from './views.ts';

const DEFAULT_RECORDS = 100;
const RECORDS_PER_PAGE = 1000;
const NOTHING = 'Nothing in this range. Rows become readable once they are written, which by default is every 25 s.\n';

interface Options extends Connection {
  json?: boolean;
  label?: string[];
}

interface ShowOptions extends Options {
  step?: api.Step;
  from?: string;
  to?: string;
  value?: string;
  revision?: string;
  limit?: number;
  points?: boolean;
}

type Query = Record<string, string | number | string[] | undefined>;

export async function show(name: string | undefined, options: ShowOptions): Promise<void> {
  const { json, step, value, limit, label, revision } = options;
  const nowMs = Date.now();
  const time = (key: 'from' | 'to'): number | undefined =>
    options[key] === undefined ? undefined : parseTime(options[key], `--${key}`, -1, nowMs);
  // All options go to the route, which names one that does not suit the rule.
  const query = { from: time('from'), to: time('to'), step, value, limit, label, revision };
  const client = new ApiClient(options);
  const { rules } = await client.request<api.RulesAnswer>('rollups', 'rules');
  if (name === undefined) {
    if (json) return print(asJson({ rules }));
    return print(rules.length === 0 ? 'This DataID has no roll-up rule.\n' : views.rulesView({ rules }));
  }
  const rule = rules.find((candidate) => candidate.name === name);
  if (rule === undefined) {
    const names = rules.map((other) => other.name);
    const advice = names.length === 0 ? '' : `; did you mean ${printable(closest(name, names))}?`;
    throw new Error(`this DataID has no rule ${JSON.stringify(name)}${advice}`);
  }

  const { columns } = process.stdout;
  if (rule.function === 'top') {
    const answer = await client.request<api.TopAnswer>(`rollups/${name}/top`, 'groups', { query });
    return print(json ? asJson(answer) : views.topView(answer, columns) || NOTHING);
  }
  if (rule.function === 'records') {
    const records = await readRecords(client, name, { ...query, to: query.to ?? nowMs }, limit ?? DEFAULT_RECORDS);
    if (json) return print(asJson({ records }));
    return print(records.length === 0 ? NOTHING : views.recordsView(records, columns));
  }
  const { series } = await client.request<api.SeriesAnswer>(`rollups/${name}`, 'series', { query });
  if (json) return print(asJson({ series }));
  const view = options.points ? views.pointsView : views.seriesView;
  return print(series.length === 0 ? NOTHING : view(series));
}

async function readRecords(client: ApiClient, rule: string, query: Query, limit: number): Promise<api.RollupRecord[]> {
  const records: api.RollupRecord[] = [];
  let after: string | undefined;
  do {
    const page = await client.request<api.RecordsAnswer>(`rollups/${rule}/records`, 'records', {
      query: { ...query, after, limit: Math.min(limit - records.length, RECORDS_PER_PAGE) },
    });
    records.push(...page.records);
    after = page.next;
  } while (after !== undefined && records.length < limit);
  if (after !== undefined) process.stderr.write(`There may be more than ${limit} records; raise --limit.\n`);
  return records;
}

export async function alarms(options: Options & { resolved?: boolean; limit: number }): Promise<void> {
  const client = new ApiClient(options);
  const query = { limit: options.limit, state: options.resolved ? undefined : 'firing' };
  const [defined, found, { silences }] = await Promise.all([
    client.request<AlarmsAnswer>('alarms', 'alarms'),
    client.request<AlertsAnswer>('alerts', 'alerts', { query }),
    client.request<SilencesAnswer>('silences', 'silences'),
  ]);
  const open = silences.filter(({ state }) => state !== 'ended');
  const { columns } = process.stdout;
  const sections = [
    defined.alarms.length === 0 ? 'This DataID has no alarm.\n' : views.alarmsView(defined),
    found.alerts.length > 0 && views.alertsView(found, columns),
    open.length > 0 && views.silencesView(open, columns),
  ];
  await print(options.json ? asJson({ ...defined, ...found, silences: open }) : sections.filter(Boolean).join('\n'));
  if (found.total > options.limit) process.stderr.write(`There are ${found.total} alerts; raise --limit.\n`);
}

const printSilence = (answer: Silence, { json }: Options): Promise<void> =>
  print(json ? asJson(answer) : views.silencesView([answer]));

export async function silence(
  duration: string,
  options: Options & { rule?: string; alarm?: string; starts?: string; comment?: string },
): Promise<void> {
  const { rule, alarm, comment, label = [] } = options;
  const labels = Object.fromEntries(label.map((text) => text.split(/=(.*)/s, 2)));
  if (Object.keys(labels).length < label.length) throw new Error('--label: give each name once');
  const starts = options.starts === undefined ? undefined : parseTime(options.starts, '--starts', 1, Date.now());
  const body = { rule, alarm, labels, starts, duration, comment };
  await printSilence(
    await new ApiClient(options).request<Silence>('silences', 'id', { method: 'POST', body }),
    options,
  );
}

export async function unsilence(id: string, options: Options): Promise<void> {
  if (!/^[\w-]+$/.test(id.trim())) throw new Error("give a silence's id, as `metricmeta rollup alarms` lists it");
  const route = `silences/${id.trim()}`;
  await printSilence(await new ApiClient(options).request<Silence>(route, 'id', { method: 'DELETE' }), options);
}
