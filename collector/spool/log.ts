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
    segments.roll();
    for (const reader of readers) dependencies.ledger.recover(reader, dataid, this.queuedSamples(reader));
    this.#release();
  }

  get end(): Position {
    return this.#segments.end;
  }

  get bytes(): number {
    return this.#segments.bytes;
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
    return true;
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

  /** A cursor that cannot be saved only causes a resend after a restart, so forwarding goes on and frees the disk. */
  #save(cursor: Cursor): void {
    try {
      cursor.save();
    } catch (error) {
      this.#dependencies.logger.debug({ err: error, dataid: this.dataid }, 'could not save a spool cursor');
    }
  }

  #release(): void {
    let slowest = this.end.sequence;
    for (const cursor of this.#cursors.values()) slowest = Math.min(slowest, cursor.position.sequence);
    try {
      this.#segments.deleteBefore(slowest);
    } catch (error) {
      this.#dependencies.logger.debug({ err: error, dataid: this.dataid }, 'could not delete a spool segment');
    }
    this.#dependencies.onResize(this.bytes - this.#reportedBytes);
    this.#reportedBytes = this.bytes;
  }

  syncRecords(): Promise<void> {
    return this.#segments.sync();
  }

  async sync(): Promise<void> {
    await this.#segments.sync();
    for (const cursor of this.#cursors.values()) await cursor.sync();
  }

  close(): void {
    this.#segments.close();
    for (const cursor of this.#cursors.values()) cursor.close();
    this.#cursors.clear();
  }
}
