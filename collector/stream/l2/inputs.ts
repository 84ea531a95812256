import { sql } from 'kysely';
import { isAmong } from '../../db/bulk.ts';
import { piecesOf } from '../../db/pieces.ts';
import { ofRule, type Db, type RuleKey, type Write } from '../store/schema.ts';
import { Baselines, secondOf } from './baselines.ts';

const COMPACTIONS_PER_TTL = 8;
const PAGES_PER_WRITE = 32;

/** One rule's baselines in the shards of one partition. A shard is read when its first point arrives. */
export class Inputs {
  /** How many series are in memory. */
  size = 0;
  readonly #key: RuleKey;
  readonly #shards = new Map<number, Baselines>();
  #compactedMs = 0;

  constructor(key: RuleKey) {
    this.#key = key;
  }

  async load(db: Db, shards: readonly number[]): Promise<Baselines[]> {
    const missing = [...new Set(shards.filter((shard) => !this.#shards.has(shard)))];
    if (missing.length > 0) {
      const pages = await db
        .selectFrom('rollup_baselines')
        .select(['shard', 'page', 'points'])
        .where(ofRule(this.#key))
        .where(isAmong(db, 'shard', missing))
        .execute();
      for (const shard of missing) this.#shards.set(shard, new Baselines());
      for (const { shard, page, points } of pages) this.#shards.get(shard)!.load(page, points);
      for (const shard of missing) this.size += this.#shards.get(shard)!.size;
    }
    return shards.map((shard) => this.#shards.get(shard)!);
  }

  /** The statements that store what has changed. Nothing may change again until they have run. */
  writes(nowMs: number, ttlMs: number): Write[] {
    const writes = nowMs - this.#compactedMs >= ttlMs / COMPACTIONS_PER_TTL ? this.#compact(nowMs, ttlMs) : [];
    const rows = [...this.#shards].flatMap(([shard, { pages }]) =>
      pages.flatMap((page, number) => {
        if (!page?.isChanged) return [];
        page.isChanged = false;
        return [{ ...this.#key, shard, page: number, written_ms: nowMs, points: page.bytes }];
      }),
    );
    for (const piece of piecesOf(rows, PAGES_PER_WRITE)) {
      const replacement = { points: sql<Uint8Array>`excluded.points`, written_ms: nowMs };
      writes.push((db) =>
        db
          .insertInto('rollup_baselines')
          .values(piece)
          .onConflict((conflict) => conflict.columns(['dataid', 'rule', 'shard', 'page']).doUpdateSet(replacement))
          .execute(),
      );
    }
    return writes;
  }

  #compact(nowMs: number, ttlMs: number): Write[] {
    this.#compactedMs = nowMs;
    const replaced: number[] = [];
    for (const [shard, baselines] of this.#shards) {
      const kept = baselines.compacted(secondOf(nowMs - ttlMs));
      if (kept === undefined) continue;
      this.#shards.set(shard, kept);
      this.size += kept.size - baselines.size;
      replaced.push(shard);
    }
    if (replaced.length === 0) return [];
    return [
      (db) => db.deleteFrom('rollup_baselines').where(ofRule(this.#key)).where('shard', 'in', replaced).execute(),
    ];
  }
}
