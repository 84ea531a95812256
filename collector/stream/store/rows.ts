import { sql, type SelectQueryBuilder } from 'kysely';
import { STEP_MS, type Step } from '../../../contract/rollup-answers.ts';
import { isSqlite } from '../../db/bulk.ts';
import { piecesOf } from '../../db/pieces.ts';
import { ByteWriter } from '../../wire/byte-writer.ts';
import { bytesOf } from '../../wire/bytes.ts';
import { readState, writeState, type State } from '../functions/state.ts';
import { lookUp } from './lookup.ts';
import { ofRule, type Db, type RuleKey, type Tables, type Write } from './schema.ts';

/** Stored in every row's key. */
const ROWS_PER_PERIOD = 15;

export const minutesOf = (step: Step): number => STEP_MS[step] / STEP_MS.minute;
export const periodOf = (step: Step, timeMs: number): number => Math.floor(timeMs / STEP_MS[step] / ROWS_PER_PERIOD);

export interface RowRange {
  step: Step;
  /** Rows' starts; both count. */
  fromMs: number;
  toMs: number;
}

export interface StoredRow {
  series: number;
  timeMs: number;
  state: State;
}

type Selected = Pick<Tables['rollup_rows'], 'series' | 'time_ms' | 'state'>;

function rowsIn(
  db: Db,
  key: RuleKey,
  { step, fromMs, toMs }: RowRange,
): SelectQueryBuilder<Tables, 'rollup_rows', Selected> {
  return db
    .selectFrom('rollup_rows')
    .select(['series', 'time_ms', 'state'])
    .where(ofRule(key))
    .where('step', '=', minutesOf(step))
    .where('time_ms', '>=', fromMs)
    .where('time_ms', '<=', toMs);
}

const decode = ({ series, time_ms, state }: Selected): StoredRow => ({
  series,
  timeMs: time_ms,
  state: readState(bytesOf(Buffer.from(state.buffer, state.byteOffset, state.length))),
});

/** The rows of some series, in no order. */
export async function readRows(db: Db, key: RuleKey, range: RowRange, series: number[]): Promise<StoredRow[]> {
  const first = periodOf(range.step, range.fromMs);
  const periods = Array.from({ length: periodOf(range.step, range.toMs) - first + 1 }, (_, index) => first + index);
  return (await lookUp(db, rowsIn(db, key, range), { period: periods, series })).map(decode);
}

/** The next rows of any series, in the order in which they are stored. */
export async function pageOfRows(
  db: Db,
  key: RuleKey,
  range: RowRange,
  after: StoredRow | undefined,
  size: number,
): Promise<StoredRow[]> {
  const { series = -1, timeMs = range.fromMs } = after ?? {};
  const query = rowsIn(db, key, range)
    .where(sql<boolean>`(period, series, time_ms) > (${periodOf(range.step, timeMs)}, ${series}, ${timeMs})`)
    .where('period', '<=', periodOf(range.step, range.toMs))
    .orderBy('period')
    .orderBy('series')
    .orderBy('time_ms');
  return (await query.limit(size).execute()).map(decode);
}

const out = new ByteWriter();

/** Whole rows of one moment. Their states travel as one value, which the database cuts up. */
export function rowWrites(
  { dataid, rule }: RuleKey,
  step: Step,
  timeMs: number,
  rows: [series: number, State][],
): Write[] {
  rows.sort(([left], [right]) => left - right);
  return Array.from(piecesOf(rows), (piece) => {
    out.clear();
    const places = piece.map(([series, state]) => {
      const start = out.length;
      writeState(out, state);
      return [series, start + 1, out.length - start];
    });
    const [json, states] = [JSON.stringify(places), Buffer.from(out.written)];
    return (db) => {
      const list = isSqlite(db) ? sql`json_each(${json})` : sql`jsonb_array_elements(${json})`;
      const bytes = isSqlite(db) ? sql`${states}` : sql`${states}::bytea`;
      // Without "where", SQLite takes the "on" below for part of a join.
      return sql`
        insert into rollup_rows (dataid, rule, step, period, time_ms, series, state)
        select ${dataid}, ${rule}, ${minutesOf(step)}, ${periodOf(step, timeMs)}, ${timeMs}, cast(value ->> 0 as bigint),
          substr(${bytes}, cast(value ->> 1 as integer), cast(value ->> 2 as integer))
        from ${list} where true
        on conflict (dataid, rule, step, period, series, time_ms) do update set state = excluded.state
      `.execute(db);
    };
  });
}
