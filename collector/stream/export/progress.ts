/**
 * A backend may refuse a second value for a moment, or any value before its newest. So each minute is exported once,
 * in order, when it has had time to fill. What comes later reaches the backend through the series' running total.
 */
import { sql } from 'kysely';
import { STEP_MS } from '../../../contract/rollup-answers.ts';
import { upsert } from '../../db/bulk.ts';
import { piecesOf } from '../../db/pieces.ts';
import { startOf, type Minutes } from '../functions/minutes.ts';
import { OFFERS, type Row } from '../functions/values.ts';
import type { Round } from '../l2/round.ts';
import type { Rule } from '../rules/rule.ts';
import { shardOf, type SeriesKey } from '../rules/series.ts';
import { lookUp } from '../store/lookup.ts';
import type { Seat } from '../store/partitions.ts';
import { storedRules } from '../store/queries.ts';
import { readRows } from '../store/rows.ts';
import { keysOf } from '../store/scan.ts';
import { keyOf, ofRule, type ExportRow } from '../store/schema.ts';
import { lettersOf, minuteSeries, seriesTargetsOf, totalSeries } from './letters.ts';
import type { ExportedSeries } from './packing.ts';

const SERIES_PER_STEP = 2000;
const MINUTES_PER_STEP = 30;
const FIELD_OF_TOTAL = { sum: 'sum', count: 'count', calls: 'denominator' } as const;

function save(round: Round, rule: Rule, rows: ExportRow[], series: ExportedSeries[]): void {
  round.writes.push((db) => upsert(db, 'rollup_exports', ['dataid', 'rule', 'series'], rows));
  round.letters.push(...lettersOf(rule, round.settings, series, { isNew: true }));
}

function firstRow(rule: Rule, series: number, nowMs: number): ExportRow {
  const minutes = { exported_ms: 0, due_ms: null, newest_ms: 0 };
  return {
    ...keyOf(rule),
    series,
    shard: shardOf(series),
    ...minutes,
    total: 0,
    total_start_ms: nowMs,
    total_ms: nowMs,
  };
}

/** Notes which minutes wait for export, and exports running totals. Gives how many minutes had already gone. */
export async function trackExports(
  round: Round,
  rule: Rule,
  pending: ReadonlyMap<number, Minutes & { parsed: SeriesKey }>,
): Promise<number> {
  if (seriesTargetsOf(rule, round.settings).length === 0) return 0;
  const { db, nowMs } = round;
  let late = 0;
  for (const ids of piecesOf([...pending.keys()])) {
    const stored = await lookUp(
      db,
      db
        .selectFrom('rollup_exports')
        .selectAll()
        .where(ofRule(keyOf(rule))),
      { series: ids },
    );
    const known = new Map(stored.map((row) => [row.series, row]));
    const rows = ids.map((id) => known.get(id) ?? firstRow(rule, id, nowMs));
    const totals: ExportedSeries[] = [];
    for (const row of rows) {
      const minutes = pending.get(row.series)!;
      const key = minutes.parsed;
      const value = OFFERS[key.kind].total;
      minutes.forEach((state, minuteMs) => {
        if (minuteMs <= row.exported_ms) late++;
        else row.due_ms = Math.min(row.due_ms ?? Infinity, minuteMs);
        row.newest_ms = Math.max(row.newest_ms, minuteMs);
        if (value !== undefined) row.total += state[FIELD_OF_TOTAL[value]];
      });
      if (!Number.isFinite(row.total)) row.total = 0;
      row.total_ms = Math.max(nowMs, row.total_ms + 1);
      if (value !== undefined)
        totals.push(totalSeries(rule, key, value, [row.total_ms, row.total_start_ms, row.total]));
    }
    save(round, rule, rows, totals);
  }
  return late;
}

async function exportMinutes(round: Round, rule: Rule, due: ExportRow[], closedMs: number): Promise<void> {
  const fromMs = due[0]!.due_ms!;
  const toMs = Math.min(closedMs, fromMs + MINUTES_PER_STEP * STEP_MS.minute);
  const ids = due.map(({ series }) => series);
  const keys = await keysOf(round.db, rule, ids);
  const stored = await readRows(round.db, keyOf(rule), { step: 'minute', fromMs, toMs }, ids);
  const bySeries = Map.groupBy(stored, ({ series }) => series);
  const series = due.flatMap((row) => {
    const rows = (bySeries.get(row.series) ?? []).map(({ timeMs, state }): Row => [timeMs, state]);
    rows.sort(([left], [right]) => left - right);
    row.exported_ms = rows.at(-1)?.[0] ?? row.exported_ms;
    row.due_ms = row.newest_ms > toMs ? toMs + STEP_MS.minute : null;
    return keys.has(row.series) ? minuteSeries(rule, keys.get(row.series)!, rows) : [];
  });
  save(round, rule, due, series);
}

/**
 * Exports some of the minutes that ended `export_delay` before `completeMs`. Gives the moment at which more will be
 * due, unless it has added to the round, which must then be written before the next call.
 */
export async function exportDue(round: Round, { index, count }: Seat, completeMs: number): Promise<number | undefined> {
  const { db, settings } = round;
  const waitMs = STEP_MS.minute + settings.export_delay;
  const closedMs = startOf(completeMs - waitMs, STEP_MS.minute);
  const waiting = db
    .selectFrom('rollup_exports')
    .selectAll()
    .where('due_ms', 'is not', null)
    .where(sql`shard % ${sql.lit(count)}`, '=', Math.max(index, 0))
    .orderBy('due_ms');
  const due = await waiting.where('due_ms', '<=', closedMs).limit(SERIES_PER_STEP).execute();
  if (due.length === 0) return ((await waiting.limit(1).executeTakeFirst())?.due_ms ?? Infinity) + waitMs;

  for (const [dataid, ofDataid] of Map.groupBy(due, (row) => row.dataid)) {
    const rules = new Map((await storedRules(db, dataid)).map((rule) => [keyOf(rule).rule, rule]));
    for (const rows of Map.groupBy(ofDataid, (row) => `${row.rule} ${row.due_ms}`).values()) {
      const rule = rules.get(rows[0]!.rule);
      if (rule !== undefined) await exportMinutes(round, rule, rows, closedMs);
      else round.writes.push((db) => db.deleteFrom('rollup_exports').where(ofRule(rows[0]!)).execute());
    }
  }
  return undefined;
}
