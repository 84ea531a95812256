import { sql } from 'kysely';
import { STEP_MS, type LIMIT_REASONS } from '../../../contract/rollup-answers.ts';
import { upsert } from '../../db/bulk.ts';
import { piecesOf } from '../../db/pieces.ts';
import type { Rule } from '../rules/rule.ts';
import type { Settings } from '../settings.ts';
import { lookUp } from '../store/lookup.ts';
import { BY_AGE, keyOf, ofRule, type Tables } from '../store/schema.ts';
import type { Round } from './round.ts';

export type Refusal = (typeof LIMIT_REASONS)[number];

/** How stale the time at which something was last seen may be in the database. */
export const refreshMsOf = ({ series_ttl }: Settings): number => Math.min(STEP_MS.hour, series_ttl / 4);

async function censusOf({ db, settings, nowMs, census }: Round, dataid: number): Promise<Map<number, number>> {
  if (!census.has(dataid)) {
    const rows = await db
      .selectFrom('rollup_series')
      .select(['rule', sql<number>`count(*)`.as('series')])
      .where('dataid', '=', dataid)
      .where(BY_AGE)
      .where('seen_ms', '>', nowMs - settings.series_ttl)
      .groupBy('rule')
      .execute();
    census.set(dataid, new Map(rows.map(({ rule, series }) => [rule, series])));
  }
  return census.get(dataid)!;
}

/** Lets a rule's series in, up to its limits, and keeps the list of them. Those that are active always pass. */
export class Admission {
  /** When each series was last seen, as the database has it. */
  readonly #seenMs = new Map<number, number>();

  /** Gives the series that are refused. */
  async admit(round: Round, rule: Rule, series: ReadonlyMap<number, { key: string }>): Promise<Map<number, Refusal>> {
    const { db, settings, nowMs } = round;
    const key = keyOf(rule);
    for (const [id, seenMs] of this.#seenMs) if (nowMs - seenMs >= refreshMsOf(settings)) this.#seenMs.delete(id);
    const unsure = [...series.keys()].filter((id) => !this.#seenMs.has(id));
    const refused = new Map<number, Refusal>();

    for (const piece of piecesOf(unsure)) {
      const listed = db.selectFrom('rollup_series').select(['series', 'seen_ms']).where(ofRule(key));
      const found = await lookUp(db, listed, { series: piece });
      const storedMs = new Map(found.map((row) => [row.series, row.seen_ms]));
      const rows: Tables['rollup_series'][] = [];
      for (const id of piece) {
        const ageMs = nowMs - (storedMs.get(id) ?? -Infinity);
        const refusal =
          ageMs < settings.series_ttl ? undefined : take(await censusOf(round, rule.dataid), rule, settings);
        if (refusal !== undefined) refused.set(id, refusal);
        else if (ageMs < refreshMsOf(settings)) this.#seenMs.set(id, nowMs - ageMs);
        else rows.push({ ...key, series: id, key: series.get(id)!.key, seen_ms: nowMs });
      }
      for (const row of rows) this.#seenMs.set(row.series, nowMs);
      round.writes.push((transaction) => upsert(transaction, 'rollup_series', ['dataid', 'rule', 'series'], rows));
    }
    return refused;
  }
}

function take(census: Map<number, number>, rule: Rule, settings: Settings): Refusal | undefined {
  const own = census.get(keyOf(rule).rule) ?? 0;
  if (own >= Math.min(rule.max_series ?? Infinity, settings.max_series_per_rule)) return 'rule_series';
  if (census.values().reduce((sum, count) => sum + count, 0) >= settings.max_series_per_dataid) return 'dataid_series';
  census.set(keyOf(rule).rule, own + 1);
  return undefined;
}
