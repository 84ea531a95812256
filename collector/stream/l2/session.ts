import { setImmediate as yieldToOthers } from 'node:timers/promises';
import type { Step } from '../../../contract/rollup-answers.ts';
import { piecesOf } from '../../db/pieces.ts';
import { State } from '../functions/state.ts';
import { DEFAULT_TOP_SIZE, type Rule } from '../rules/rule.ts';
import { readRows, rowWrites } from '../store/rows.ts';
import { keyOf } from '../store/schema.ts';
import type { Round } from './round.ts';

const IDLE_MS: Record<Step, number> = { minute: 70_000, hour: 280_000, day: 280_000 };

export type Increments = [series: number, increment: State][];

/** The rows of one rule that were written lately, so that most rounds read nothing back. */
export class Session {
  readonly #moments = new Map<string, { rows: Map<number, State>; expiresMs: number }>();

  /** Reads what is missing, merges, and prepares the writes. Gives the whole rows, by series. */
  async merge(
    round: Round,
    rule: Rule,
    step: Step,
    timeMs: number,
    increments: Increments,
  ): Promise<Map<number, State>> {
    const key = keyOf(rule);
    const rows = this.#moments.get(`${step} ${timeMs}`)?.rows ?? new Map<number, State>();
    this.#moments.set(`${step} ${timeMs}`, { rows, expiresMs: round.nowMs + IDLE_MS[step] });

    const changed = [...new Set(increments.map(([series]) => series))];
    for (const series of piecesOf(changed.filter((id) => !rows.has(id)))) {
      const stored = await readRows(round.db, key, { step, fromMs: timeMs, toMs: timeMs }, series);
      for (const row of stored) rows.set(row.series, row.state);
      for (const id of series) if (!rows.has(id)) rows.set(id, new State());
      await yieldToOthers();
    }
    for (const [series, increment] of increments) rows.get(series)!.combine(increment, rule.size ?? DEFAULT_TOP_SIZE);
    round.writes.push(
      ...rowWrites(
        key,
        step,
        timeMs,
        changed.map((series) => [series, rows.get(series)!]),
      ),
    );
    round.rowsWritten += changed.length;
    return rows;
  }

  expire(nowMs: number): void {
    for (const [moment, { expiresMs }] of this.#moments) if (expiresMs < nowMs) this.#moments.delete(moment);
  }
}
