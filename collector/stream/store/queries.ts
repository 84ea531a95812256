/** What readers ask. Only rows that a round has committed are seen. */
import { sql } from 'kysely';
import {
  STEP_MS,
  type RecordsAnswer,
  type RecordsQuery,
  type RollupRecord,
  type RollupSeries,
  type SeriesQuery,
  type TopAnswer,
  type TopQuery,
} from '../../../contract/rollup-answers.ts';
import { malformed, quote, RequestError } from '../../wire/request-error.ts';
import { State } from '../functions/state.ts';
import { BUCKETS, linesOf, offers, scalarOf, unitOfValue, valuesOf, type Line, type Row } from '../functions/values.ts';
import { DEFAULT_BUCKETS, DEFAULT_TOP_SIZE, type Rule } from '../rules/rule.ts';
import type { SeriesKey } from '../rules/series.ts';
import { hasLabels, mayHaveLabels } from './label-filter.ts';
import { scan, type Reading } from './scan.ts';
import { keyOf, ofRule, type Db } from './schema.ts';

const MAX_POINTS = 500_000;
const MAX_TOP_RECORDS = 50_000;

function tooMuch(what: string): RequestError {
  return malformed(`the answer would have over ${what}; choose labels, a shorter time or a longer step`);
}

function inOrderOfLabels<Value>(bySeries: Map<SeriesKey, Value>): [SeriesKey, Value][] {
  const texts = new Map(Array.from(bySeries.keys(), (key) => [key, JSON.stringify(key)]));
  return [...bySeries].sort(([left], [right]) => (texts.get(left)! < texts.get(right)! ? -1 : 1));
}

const byTime = ([left]: readonly [number, unknown], [right]: readonly [number, unknown]): number => left - right;

/** One series' answer so far. Whole rows are kept only for buckets, whose lines depend on all of them. */
interface Found {
  value: string;
  isOffered: boolean;
  points: Line['points'];
  rows: Row[];
}

/** Series of a kind that lacks the value are left out. If all do, that is an error. */
export async function* findSeries(
  reading: Reading,
  query: SeriesQuery,
  maxPoints = Infinity,
): AsyncGenerator<RollupSeries> {
  const { rule } = reading;
  const spanMs = STEP_MS[query.step];
  const found = new Map<SeriesKey, Found>();
  let points = 0;
  await scan(reading, query, (key, timeMs, state) => {
    if (!found.has(key)) {
      const value = query.value ?? valuesOf(key.kind)[0]!;
      found.set(key, { value, isOffered: offers(key.kind, value), points: [], rows: [] });
    }
    const own = found.get(key)!;
    if (!own.isOffered) return;
    if (own.value === BUCKETS) {
      own.rows.push([timeMs, state]);
      points += key.kind === 'histogram' ? (rule.buckets ?? DEFAULT_BUCKETS) + 1 : (state.buckets?.size ?? 1);
    } else {
      const number = scalarOf(key.kind, own.value, state, spanMs);
      if (Number.isFinite(number)) own.points.push([timeMs, number]);
      points++;
    }
    if (points > maxPoints) throw tooMuch(`${maxPoints} points`);
  });

  if (found.size > 0 && !found.values().some(({ isOffered }) => isOffered)) {
    const others = new Set(found.keys().flatMap(({ kind }) => valuesOf(kind)));
    throw malformed(`rule ${rule.name} has no value ${quote(query.value!)}; use one of ${[...others].join(', ')}`);
  }
  for (const [key, { value, points, rows }] of inOrderOfLabels(found)) {
    const lines =
      value === BUCKETS
        ? linesOf(rule, key, value, rows.sort(byTime), spanMs)
        : [{ labels: key.labels, points: points.sort(byTime) }];
    const about = { kind: key.kind, unit: unitOfValue(key, value), value, values: valuesOf(key.kind) };
    for (const line of lines) if (line.points.length > 0) yield { ...line, ...about };
  }
}

export function listSeries(reading: Reading, query: SeriesQuery): Promise<RollupSeries[]> {
  return Array.fromAsync(findSeries(reading, query, MAX_POINTS));
}

export async function findTop(reading: Reading, query: TopQuery): Promise<TopAnswer> {
  const { rule } = reading;
  if (rule.function !== 'top') throw malformed(`rule ${rule.name} has function ${rule.function}, not top`);
  const size = Math.min(query.limit ?? Infinity, rule.size ?? DEFAULT_TOP_SIZE);
  const found = new Map<SeriesKey, State>();
  let records = 0;
  await scan(reading, query, (key, _timeMs, state) => {
    const best = found.get(key) ?? new State();
    records -= best.top?.length ?? 0;
    found.set(key, best.combine(state, size));
    if ((records += best.top?.length ?? 0) > MAX_TOP_RECORDS) throw tooMuch(`${MAX_TOP_RECORDS} records`);
  });
  return { groups: inOrderOfLabels(found).map(([{ labels }, { top = [] }]) => ({ labels, records: top })) };
}

export async function findRecords({ db, settings, nowMs, rule }: Reading, query: RecordsQuery): Promise<RecordsAnswer> {
  if (rule.function !== 'records') throw malformed(`rule ${rule.name} has function ${rule.function}, not records`);
  const after = query.after === undefined ? undefined : /^(\d{1,15}):([\w.-]+)$/.exec(query.after);
  if (after === null) throw malformed(`after: ${quote(query.after!)} is not the \`next\` of an earlier answer`);
  const rows = await db
    .selectFrom('rollup_records')
    .select(['time_ms', 'id', 'record'])
    .where(ofRule(keyOf(rule)))
    .where(
      'time_ms',
      '>=',
      Math.ceil(Math.min(Math.max(query.from, nowMs - settings.retention.records), Number.MAX_SAFE_INTEGER)),
    )
    .where('time_ms', '<=', Math.floor(Math.max(0, Math.min(query.to, nowMs + settings.max_future))))
    .$if(after !== undefined, (page) => page.where(sql<boolean>`(time_ms, id) < (${Number(after![1])}, ${after![2]})`))
    .where(mayHaveLabels('record', query.labels))
    .orderBy('time_ms', 'desc')
    .orderBy('id', 'desc')
    .limit(query.limit + 1)
    .execute();
  const page = rows.slice(0, query.limit);
  const last = rows.length > page.length ? page.at(-1) : undefined;
  return {
    records: page.map(({ record }) => JSON.parse(record) as RollupRecord).filter(hasLabels(query.labels)),
    next: last && `${last.time_ms}:${last.id}`,
  };
}

/** Every revision of a DataID's rules that has rows, newest first. */
export async function storedRules(db: Db, dataid: number): Promise<Rule[]> {
  const rows = await db
    .selectFrom('rollup_rules')
    .select('definition')
    .where('dataid', '=', dataid)
    .orderBy('seen_ms', 'desc')
    .execute();
  return rows.map(({ definition }) => JSON.parse(definition) as Rule);
}
