import { mkdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { listSegments, segmentFileAt, type SegmentFile } from './layout.ts';
import { LOG_START, type Position } from './position.ts';
import type { SpoolReader } from './reader.ts';
import { frame, storedSize, type NewRecord } from './record.ts';
import { SyncedFile, syncFolder } from './synced-file.ts';

interface Segment extends SegmentFile {
  bytes: number;
  file: SyncedFile;
}

/** The files of one DataID's log. The last segment takes appends, and its name alone preserves the log's end. */
export class Segments {
  readonly #dir: string;
  readonly #segments: Segment[];
  readonly #unsyncedFolders = new Set<string>();
  #syncingFolders: Promise<unknown> | undefined;
  /** The last segment's tail may be torn, by a crash or a failed write, so nothing more is appended to it. */
  #isSealed = true;
  /** What followed the last whole record when the log was opened. */
  readonly tornBytes: number;
  end: Position;
  bytes: number;

  constructor(dir: string, reader: SpoolReader) {
    this.#dir = dir;
    this.#makeFolder();
    this.#segments = listSegments(dir).map((file) => ({
      ...file,
      bytes: statSync(file.path).size,
      file: new SyncedFile(file.path),
    }));
    this.bytes = this.#segments.reduce((sum, segment) => sum + segment.bytes, 0);

    let end = this.#segments.at(-1)?.start ?? LOG_START;
    for (let last; (last = reader.read(dir, { from: end, until: Infinity }).at(-1));) end = last.next;
    this.end = end;
    this.tornBytes = (this.#segments.at(-1)?.bytes ?? 0) - (end.bookmark?.offset ?? 0);
  }

  #makeFolder(): void {
    const isNew = mkdirSync(this.#dir, { recursive: true, mode: 0o700 }) !== undefined;
    if (isNew) this.#unsyncedFolders.add(dirname(this.#dir));
  }

  get openFiles(): SyncedFile[] {
    return this.#segments.map(({ file }) => file).filter((file) => file.isOpen);
  }

  get start(): Position {
    return this.#segments[0]?.start ?? this.end;
  }

  /** Where the log would start without its oldest segment; undefined if that one takes appends. */
  get secondStart(): Position | undefined {
    return this.#segments[1]?.start;
  }

  roll(): void {
    const next = segmentFileAt(this.#dir, this.end);
    this.#makeFolder();
    writeFileSync(next.path, '', { mode: 0o600 });
    if (this.#segments.at(-1)?.path === next.path) this.#forget(this.#segments.pop()!);
    this.#segments.push({ ...next, bytes: 0, file: new SyncedFile(next.path) });
    this.#isSealed = false;
    this.#unsyncedFolders.add(this.#dir);
    this.end = { ...next.start, bookmark: { segment: next.path, offset: 0 } };
  }

  /** A write that fails leaves the end where it was, and the next one starts a segment. */
  append(record: NewRecord, segmentBytes: number): void {
    if (this.#isSealed || this.#segments.at(-1)!.bytes >= segmentBytes) this.roll();
    const segment = this.#segments.at(-1)!;
    this.#isSealed = true;
    segment.file.write(frame(record, this.end), segment.bytes);
    this.#isSealed = false;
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
    segment.file.close();
    this.bytes -= segment.bytes;
  }

  async sync(): Promise<void> {
    await Promise.all([this.#syncFolders(), ...this.openFiles.map((file) => file.sync())]);
  }

  /** A folder that fails is tried again by the next call. */
  async #syncFolders(): Promise<void> {
    while (this.#syncingFolders !== undefined) await this.#syncingFolders;
    if (this.#unsyncedFolders.size === 0) return;
    const folders = [...this.#unsyncedFolders];
    this.#unsyncedFolders.clear();
    try {
      await (this.#syncingFolders = Promise.all(folders.map(syncFolder)));
    } catch (error) {
      for (const folder of folders) this.#unsyncedFolders.add(folder);
      throw error;
    } finally {
      this.#syncingFolders = undefined;
    }
  }

  close(): void {
    for (const segment of this.#segments.splice(0)) this.#forget(segment);
  }
}
