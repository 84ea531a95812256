import { mkdirSync, rmSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { listSegments, segmentFileAt, type SegmentFile } from './layout.ts';
import { LOG_START, type Position } from './position.ts';
import type { SpoolReader } from './reader.ts';
import { frame, storedSize, type NewRecord } from './record.ts';
import { SyncedFile, syncFolder } from './synced-file.ts';

interface Segment extends SegmentFile {
  bytes: number;
  /** Open until it is complete and synced. */
  file?: SyncedFile;
}

/** The files of one DataID's log. The last segment takes appends, and its name alone preserves the log's end. */
export class Segments {
  readonly #dir: string;
  readonly #segments: Segment[];
  readonly #unsyncedFolders = new Set<string>();
  #foldersSynced: Promise<unknown> = Promise.resolve();
  end: Position;
  bytes: number;

  constructor(dir: string, reader: SpoolReader) {
    if (mkdirSync(dir, { recursive: true, mode: 0o700 }) !== undefined) this.#unsyncedFolders.add(dirname(dir));
    this.#dir = dir;
    this.#segments = listSegments(dir).map((file) => ({ ...file, bytes: statSync(file.path).size }));
    this.bytes = this.#segments.reduce((sum, segment) => sum + segment.bytes, 0);

    let end = this.#segments.at(-1)?.start ?? LOG_START;
    for (let last; (last = reader.read(dir, { from: end, until: Infinity }).at(-1));) end = last.next;
    this.end = end;
  }

  get start(): Position {
    return this.#segments[0]?.start ?? this.end;
  }

  /** Where the log would start without its oldest segment; undefined if that one takes appends. */
  get secondStart(): Position | undefined {
    return this.#segments[1]?.start;
  }

  /** Starts a new segment. Nothing is ever appended after a restart to an old one, whose tail may be torn. */
  roll(): void {
    const next = segmentFileAt(this.#dir, this.end);
    const file = new SyncedFile(next.path, 'w');
    if (this.#segments.at(-1)?.path === next.path) this.#forget(this.#segments.pop()!);
    this.#segments.push({ ...next, bytes: 0, file });
    this.#unsyncedFolders.add(this.#dir);
    this.end = { ...next.start, bookmark: { segment: next.path, offset: 0 } };
  }

  /** A write that fails leaves the end where it was, so the next one covers what it left. */
  append(record: NewRecord, segmentBytes: number): void {
    if (this.#segments.at(-1)!.bytes >= segmentBytes) this.roll();
    const segment = this.#segments.at(-1)!;
    segment.file!.write(frame(record, this.end), segment.bytes);
    const size = storedSize(record.payload.length);
    segment.bytes += size;
    this.bytes += size;
    this.end = {
      sequence: this.end.sequence + 1,
      samples: this.end.samples + record.samples,
      bookmark: { segment: segment.path, offset: segment.bytes },
    };
  }

  /** Deletes the segments that end at or before `sequence`, but for the one that takes appends. */
  deleteBefore(sequence: number): void {
    while ((this.secondStart?.sequence ?? Infinity) <= sequence) {
      rmSync(this.#segments[0]!.path, { force: true });
      this.#forget(this.#segments.shift()!);
    }
  }

  #forget(segment: Segment): void {
    segment.file?.close();
    segment.file = undefined;
    this.bytes -= segment.bytes;
  }

  async sync(): Promise<void> {
    if (this.#unsyncedFolders.size > 0) {
      this.#foldersSynced = Promise.all([...this.#unsyncedFolders].map(syncFolder));
      this.#unsyncedFolders.clear();
    }
    const open = this.#segments.slice(this.#segments.findLastIndex((segment) => segment.file === undefined) + 1);
    await Promise.all([this.#foldersSynced, ...open.map((segment) => segment.file!.sync())]);
    for (const complete of open.slice(0, -1)) {
      complete.file?.close();
      complete.file = undefined;
    }
  }

  close(): void {
    for (const segment of this.#segments.splice(0)) this.#forget(segment);
  }
}
