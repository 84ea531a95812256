/** Roll-ups and alarms as people read them in a terminal. */
import type { AlarmsAnswer, AlertsAnswer, Silence } from '../../contract/alarm-answers.ts';
import type { RollupRecord, RollupSeries, RulesAnswer, TopAnswer } from '../../contract/rollup-answers.ts';
import { conditionText, extentOf, labelsText, matchersText, numberText } from '../../contract/rollup-text.ts';
import { printable, table } from '../terminal.ts';

const BARS = '▁▂▃▄▅▆▇█';
const TREND_WIDTH = 24;

const timeOf = (ms: number): string => new Date(ms).toISOString().replace(/\.\d+Z$/, 'Z');

export function rulesView({ rules }: RulesAnswer): string {
  const rows = rules.map((rule) => {
    const state = rule.suspended ? 'suspended' : 'running';
    return [rule.name, rule.source, rule.function, rule.by.join(), state, rule.revision, rule.earlier_revisions.join()];
  });
  return table([['RULE', 'SOURCE', 'FUNCTION', 'BY', 'STATE', 'REVISION', 'EARLIER'], ...rows]);
}

/** Each bar is the greatest point of its share of `times`, and a dot where there is none. */
function trendOf(series: RollupSeries, times: number[]): string {
  const { min, max } = extentOf(series);
  const values = new Map(series.points);
  const width = Math.min(times.length, TREND_WIDTH);
  const bars = Array.from({ length: width }, (_, bar) => {
    const share = times.slice((bar * times.length) / width, ((bar + 1) * times.length) / width);
    const greatest = share.reduce((most, ms) => Math.max(most, values.get(ms) ?? -Infinity), -Infinity);
    return greatest === -Infinity ? '·' : BARS[Math.round(((greatest - min) / (max - min || 1)) * (BARS.length - 1))];
  });
  return bars.join('');
}

export function seriesView(all: RollupSeries[]): string {
  const times = [...new Set(all.flatMap(({ points }) => points.map(([ms]) => ms)))].sort((a, b) => a - b);
  const rows = all.map((series) => {
    const { last, min, max } = extentOf(series);
    const figures = [last, min, max].map(numberText);
    return [labelsText(series.labels), series.value, series.unit, ...figures, trendOf(series, times)];
  });
  const range = `${timeOf(times[0] ?? 0)} to ${timeOf(times.at(-1) ?? 0)}`;
  return table([['SERIES', 'VALUE', 'UNIT', 'LAST', 'MIN', 'MAX', range], ...rows]);
}

export function pointsView(all: RollupSeries[]): string {
  const rows = all.flatMap(({ labels, points, unit }) => {
    const name = labelsText(labels);
    return points.map(([ms, value]) => [timeOf(ms), value, unit, name]);
  });
  return table([['TIME', 'VALUE', 'UNIT', 'SERIES'], ...rows]);
}

export function recordsView(records: RollupRecord[], maxWidth?: number, indent = ''): string {
  const rows = records.map(({ time, value, trace_id = '', body, labels }) => {
    // What tells records apart comes first, since a terminal cuts the rest.
    const { span_name, db_query_text, db_statement, ...others } = labels;
    const details = [span_name, db_query_text ?? db_statement, body, labelsText(others)].filter(Boolean).join('  ');
    return [timeOf(time), value === undefined ? null : numberText(value), trace_id, details];
  });
  return table([['TIME', 'VALUE', 'TRACE', 'DETAILS'], ...rows], { maxWidth, indent });
}

export function topView({ groups }: TopAnswer, maxWidth?: number): string {
  return groups
    .map(({ labels, records }) => `${printable(labelsText(labels)) || 'all'}\n${recordsView(records, maxWidth, '  ')}`)
    .join('\n');
}

export function alarmsView({ alarms }: AlarmsAnswer): string {
  const rows = alarms.map((alarm) => {
    const { rule, name, firing, suspended, destinations, problem } = alarm;
    const state = firing > 0 ? `${firing} firing` : 'quiet';
    return [
      rule,
      name,
      conditionText(alarm),
      destinations.join(),
      suspended ? 'suspended' : state,
      problem?.message ?? '',
    ];
  });
  return table([['RULE', 'ALARM', 'CONDITION', 'TO', 'STATE', 'PROBLEM'], ...rows]);
}

export function alertsView({ alerts }: AlertsAnswer, maxWidth?: number): string {
  const rows = alerts.map(({ rule, alarm, labels, started, ended, silenced_by, message }) => {
    const whileFiring = silenced_by === undefined ? 'firing' : 'silenced';
    const state = ended === undefined ? whileFiring : `resolved ${timeOf(ended)}`;
    return [`${rule}/${alarm}`, labelsText(labels), timeOf(started), state, message];
  });
  return table([['ALERT', 'LABELS', 'SINCE', 'STATE', 'MESSAGE'], ...rows], { maxWidth });
}

export function silencesView(silences: Silence[], maxWidth?: number): string {
  const rows = silences.map((it) => [
    it.id,
    matchersText(it),
    it.state,
    timeOf(it.starts),
    timeOf(it.ends),
    it.comment,
  ]);
  return table([['SILENCE', 'MATCHES', 'STATE', 'STARTS', 'ENDS', 'COMMENT'], ...rows], { maxWidth });
}
