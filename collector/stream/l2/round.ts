import type { Settings } from '../settings.ts';
import type { Letter } from '../store/outbox.ts';
import type { Db, Write } from '../store/schema.ts';

/** One round of one partition, while it is being prepared. */
export interface Round {
  db: Db;
  settings: Settings;
  nowMs: number;
  writes: Write[];
  letters: Letter[];
  rowsWritten: number;
  /** Active series by DataID and rule, with those that this round has let in. Read only when a series is new. */
  census: Map<number, Map<number, number>>;
}

export function newRound(db: Db, settings: Settings, nowMs: number): Round {
  return { db, settings, nowMs, writes: [], letters: [], rowsWritten: 0, census: new Map() };
}
