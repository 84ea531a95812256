import type { Logger } from 'pino';
import { Cursor } from './cursor.ts';
import { cursorPathOf } from './layout.ts';
import type { Ledger, Outcome } from './ledger.ts';
import type { Position } from './position.ts';
import type { SpoolReader } from './reader.ts';
import type { NewRecord } from './record.ts';
import { Segments } from './segments.ts';

export interface LogDependencies {
  reader: SpoolReader;
  ledger: Ledger;
  logger: Logger;
  /** Told of each change in the bytes on disk. */
  onResize: (bytes: number) => void;
}

/** One DataID's records and its readers' cursors. A segment goes once every reader has passed it. */
export class Log {
  readonly dataid: number;
  readonly dir: string;
  readonly #segments: Segments;
  readonly #cursors = new Map<string, Cursor>();
  readonly #dependencies: LogDependencies;
  #reportedBytes = 0;

  /** `readers` are those that the spool already had; one that has lost its cursor starts at the oldest record. */
  constructor(dataid: number, dir: string, readers: readonly string[], dependencies: LogDependencies) {
    this.dataid = dataid;
    this.dir = dir;
    this.#dependencies = dependencies;
    const segments = (this.#segments = new Segments(dir, dependencies.reader));
    for (const reader of readers) {
      const cursor = new Cursor(cursorPathOf(dir, reader), segments.start);
      this.#cursors.set(reader, cursor);
      // After a power cut a cursor may be ahead of the records. No sequence is ever used twice.
      if (cursor.position.sequence > segments.end.sequence) segments.end = cursor.position;
    }
    if (segments.tornBytes > 0) {
      const message = 'the spool ends in a torn or damaged record, which is left out';
      dependencies.logger.warn({ dataid, bytes: segments.tornBytes }, message);
    }
    this.#attempt('start a spool segment', () => segments.roll());
    this.#saveUnsaved();
    for (const reader of readers) dependencies.ledger.recover(reader, dataid, this.queuedSamples(reader));
    this.#release();
  }

  get end(): Position {
    return this.#segments.end;
  }

  get bytes(): number {
    return this.#segments.bytes;
  }

  /** It has no record, and every cursor is on disk. */
  get isAtRest(): boolean {
    return this.bytes === 0 && this.#cursors.values().every(({ isUnsaved, file }) => !isUnsaved && file.isSynced);
  }

  positionOf(reader: string): Position {
    return this.#cursors.get(reader)?.position ?? this.end;
  }

  queuedSamples(reader: string): number {
    return this.end.samples - this.positionOf(reader).samples;
  }

  /** Records before this sequence may have reached the reader without an answer. */
  attemptedUntil(reader: string): number {
    return this.#cursors.get(reader)?.attemptedUntil ?? 0;
  }

  markAttempt(reader: string, untilSequence: number): void {
    const cursor = this.#cursors.get(reader);
    if (cursor === undefined || cursor.attemptedUntil === untilSequence) return;
    cursor.attemptedUntil = untilSequence;
    this.#save(cursor);
  }

  append(record: NewRecord, segmentBytes: number): void {
    this.#segments.append(record, segmentBytes);
    this.#release();
  }

  /** Moves a reader on. Of the samples passed, those that `outcome` does not name count as dropped for `dropReason`. */
  advance(reader: string, to: Position, outcome: Outcome): void {
    const cursor = this.#cursors.get(reader);
    if (cursor === undefined || to.sequence <= cursor.position.sequence) return;
    this.#dependencies.ledger.settle(reader, this.dataid, to.samples - cursor.position.samples, outcome);
    cursor.position = to;
    this.#save(cursor);
    this.#release();
  }

  addReader(reader: string): void {
    const cursor = new Cursor(cursorPathOf(this.dir, reader), this.end);
    cursor.position = this.end;
    cursor.attemptedUntil = 0;
    this.#cursors.set(reader, cursor);
    this.#save(cursor);
  }

  removeReader(reader: string): void {
    this.advance(reader, this.end, { dropReason: 'reader_removed' });
    this.#cursors.get(reader)?.delete();
    this.#cursors.delete(reader);
    this.#release();
  }

  /** Drops the oldest segment if only readers that `mayLose` it still need it, and says whether it did. */
  evictOldest(mayLose: (reader: string) => boolean): boolean {
    const next = this.#segments.secondStart ?? this.end;
    const behind = [...this.#cursors.keys()].filter((reader) => this.positionOf(reader).sequence < next.sequence);
    if (this.bytes === 0 || !behind.every(mayLose)) return false;
    this.#discardUntil(next, 'spool_full');
    // A read-only disk keeps the segment.
    return this.#segments.start.sequence >= next.sequence;
  }

  /** Gives back the space of the segment that takes appends, if every reader has passed it. */
  trim(): void {
    this.#attempt('free a spool segment', () => {
      if (this.#slowestSequence === this.end.sequence && this.bytes > 0) this.#segments.roll();
    });
    this.#release();
  }

  /** Drops every record. The log's end stays, so that no position is used twice. */
  purge(): void {
    this.#discardUntil(this.end, 'purged');
  }

  #discardUntil(position: Position, dropReason: string): void {
    if (position.sequence === this.end.sequence) this.#segments.roll();
    for (const reader of this.#cursors.keys()) this.advance(reader, position, { dropReason });
    this.#release();
  }

  /** Upkeep that fails costs space, or a resend after a restart. So forwarding goes on, and frees the disk. */
  #attempt(action: string, upkeep: () => void): void {
    try {
      upkeep();
    } catch (error) {
      this.#dependencies.logger.debug({ err: error, dataid: this.dataid }, `could not ${action}`);
    }
  }

  #save(cursor: Cursor): void {
    this.#attempt('save a spool cursor', () => cursor.save());
  }

  #saveUnsaved(): void {
    for (const cursor of this.#cursors.values()) if (cursor.isUnsaved) this.#save(cursor);
  }

  get #slowestSequence(): number {
    let slowest = this.end.sequence;
    for (const cursor of this.#cursors.values()) slowest = Math.min(slowest, cursor.position.sequence);
    return slowest;
  }

  #release(): void {
    this.#attempt('delete a spool segment', () => this.#segments.deleteBefore(this.#slowestSequence));
    this.#dependencies.onResize(this.bytes - this.#reportedBytes);
    this.#reportedBytes = this.bytes;
  }

  syncRecords(): Promise<void> {
    return this.#segments.sync();
  }

  /** Also closes the files that have not been written since they were last synced. */
  async sync(): Promise<void> {
    this.#saveUnsaved();
    const cursorFiles = Array.from(this.#cursors.values(), ({ file }) => file);
    for (const file of [...this.#segments.openFiles, ...cursorFiles]) if (file.isSynced) file.close();
    await this.#segments.sync();
    for (const file of cursorFiles) await file.sync();
  }

  close(): void {
    this.#segments.close();
    for (const cursor of this.#cursors.values()) cursor.file.close();
    this.#cursors.clear();
  }
}
