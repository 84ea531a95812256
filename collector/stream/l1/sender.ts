import { setImmediate as yieldToOthers } from 'node:timers/promises';
import { logDirOf } from '../../spool/layout.ts';
import type { Position } from '../../spool/position.ts';
import type { Plan } from '../plans.ts';
import type { Link, Shuffle } from '../shuffle/shuffle.ts';
import { Journal } from './journal.ts';
import { crewFor, mergeRange, type Crew, type Range } from './range.ts';

/** The part of a DataID's log that is not known to be kept. */
export interface Backlog {
  dataid: number;
  cursor: Position;
  /** Safe on disk up to here. */
  end: Position;
  plans: Plan[];
}

/** A DataID's records up to `end` no longer depend on the spool. */
export interface Kept extends Pick<Range, 'end' | 'samples' | 'receivedMs'> {
  dataid: number;
}

export interface SenderOptions {
  dataDir: string;
  spool: string;
  shuffle: Shuffle;
  onKept: (kept: Kept[]) => void;
}

const SEND_BYTES = 4 * 1024 * 1024;

/** Reads the spool in ranges, and shuffles what the rules make of each. */
export class Sender {
  /** Of the spool, sent but not yet kept. */
  unkeptBytes = 0;
  readonly #options: SenderOptions;
  readonly #journal: Journal;
  readonly #sent = new Map<number, Position>();
  readonly #crews = new Map<number, { rules: string; crew: Crew }>();
  #link: Link | undefined;

  constructor(options: SenderOptions) {
    this.#options = options;
    this.#journal = new Journal(options.dataDir, options.spool);
  }

  /** Sends one range of each backlog, so that none holds up another. Gives the bytes shuffled, and whether more waits. */
  async pass(backlogs: readonly Backlog[]): Promise<{ bytes: number; hasMore: boolean }> {
    try {
      const link = await this.#options.shuffle.open();
      if (link !== this.#link) this.#sent.clear();
      this.#link = link;
      return await this.#pass(backlogs, link);
    } catch (error) {
      this.#link = undefined;
      throw error;
    }
  }

  async #pass(backlogs: readonly Backlog[], link: Link): Promise<{ bytes: number; hasMore: boolean }> {
    let ranges: (Range & Kept)[] = [];
    let [bytes, sentBytes, hasMore] = [0, 0, false];
    for (const backlog of backlogs) {
      const range = this.#cut(backlog, link.partitions);
      if (range === undefined) continue;
      ranges.push({ ...range, dataid: backlog.dataid });
      hasMore ||= range.end.sequence < backlog.end.sequence;
      for (const envelope of range.envelopes) bytes += envelope.bytes.length;
      if (bytes - sentBytes >= SEND_BYTES) {
        await this.#send(ranges, link);
        [ranges, sentBytes] = [[], bytes];
      }
      await yieldToOthers();
    }
    if (ranges.length > 0) await this.#send(ranges, link);
    return { bytes, hasMore };
  }

  #cut({ dataid, cursor, end, plans }: Backlog, partitions: number): Range | undefined {
    const { dataDir, spool } = this.#options;
    const kept = this.#journal.resume(dataid, cursor);
    const sent = this.#sent.get(dataid);
    const from = sent !== undefined && sent.sequence >= kept.sequence ? sent : kept;
    if (from.sequence >= end.sequence) {
      // A power cut can leave the spool's cursor behind the journal.
      if (kept.sequence > cursor.sequence) this.#options.onKept([{ dataid, end: kept, samples: 0, receivedMs: 0 }]);
      return undefined;
    }

    const at = plans.findLastIndex((plan) => plan.from <= from.sequence);
    const earlierCut = this.#journal.cutAfter(dataid, from.sequence);
    const range = mergeRange({
      spool,
      logDir: logDirOf(dataDir, dataid),
      from,
      until: earlierCut ?? Math.min(end.sequence, plans[at + 1]?.from ?? Infinity),
      mayEndEarly: earlierCut === undefined,
      partitions,
      ...this.#crewOf(dataid, plans[at]),
      maxFutureMs: plans[at]?.maxFutureMs ?? 0,
    });
    if (range.end.sequence === end.sequence) range.end = end;
    if (earlierCut === undefined) this.#journal.cut(dataid, range.end.sequence);
    this.#sent.set(dataid, range.end);
    return range;
  }

  #crewOf(dataid: number, plan: Plan | undefined): Crew {
    const running = plan?.rules.filter(({ suspend }) => !suspend) ?? [];
    const rules = JSON.stringify(running);
    if (this.#crews.get(dataid)?.rules !== rules) this.#crews.set(dataid, { rules, crew: crewFor(running) });
    return this.#crews.get(dataid)!.crew;
  }

  async #send(ranges: (Range & Kept)[], link: Link): Promise<void> {
    this.#journal.save();
    const { kept } = await link.send(ranges.flatMap(({ envelopes }) => envelopes));
    const bytes = ranges.reduce((sum, range) => sum + range.bytes, 0);
    this.unkeptBytes += bytes;
    void this.#confirm(
      kept,
      bytes,
      ranges.map(({ dataid, end, samples, receivedMs }) => ({ dataid, end, samples, receivedMs })),
      link,
    );
  }

  async #confirm(kept: Promise<void>, bytes: number, all: Kept[], link: Link): Promise<void> {
    try {
      await kept;
      for (const { dataid, end } of all) this.#journal.keep(dataid, end);
      this.#options.onKept(all);
    } catch {
      if (this.#link === link) this.#link = undefined;
    }
    this.unkeptBytes -= bytes;
  }
}
