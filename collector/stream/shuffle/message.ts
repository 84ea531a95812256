/**
 * What one rule made of one range of a spool, for one partition. Little-endian:
 *
 *    0  u32  format              8  u32  bytes of series    16  f64  until      32  f64  part
 *    4  u32  bytes of header    12  u32  bytes of cells     24  f64  receipt    40  header, series, cells, points
 *
 * The header is JSON. A series is its id (f64), the bytes of its key (u32), and the key.
 * A cell is a merged part of a minute's row: series (u32), bytes of state (u32), minute (f64), state.
 * Points are those that cannot be merged; `PointAt` gives their layout.
 */
import type { SkipReason } from '../../../contract/rollup-answers.ts';
import { ByteWriter } from '../../wire/byte-writer.ts';
import { bytesOf, type Bytes } from '../../wire/bytes.ts';
import { FLAG_BITS } from '../functions/observe.ts';
import { readState, State, writeState } from '../functions/state.ts';
import type { RunningRule } from '../rules/rule.ts';

const MESSAGE_FORMAT = 1;
const PREFIX_BYTES = 40;
const SERIES_PREFIX_BYTES = 12;
const CELL_PREFIX_BYTES = 16;

/**
 * Offsets in doubles. `Head` is two 32-bit words: the series and flags, and the number of values. `Key` is two as
 * well: the hash of the input series. A number has one value; a distribution has more.
 */
export const PointAt = { Head: 0, Key: 1, Time: 2, Start: 3, Values: 4 } as const;

/** Messages from one spool and DataID are ordered by `until`, then `part`. */
export interface Origin {
  spool: string;
  /** The sequence at which the range ends. */
  until: number;
  part: number;
  /** How many partitions the range was split into. */
  partitions: number;
  /** When the range's last record was received. */
  receivedMs: number;
}

/** Points by what became of them; `late` counts changes to minutes that had been exported. */
export type Tally = Partial<Record<SkipReason | 'matched' | 'late', number>>;

export function addTo(tally: Tally, outcome: keyof Tally, count = 1): void {
  if (count > 0) tally[outcome] = (tally[outcome] ?? 0) + count;
}

export type StoredRecord = [id: string, timeMs: number, json: string];

interface Contents {
  rule: RunningRule;
  records: StoredRecord[];
  tally: Tally;
}

export class MessageWriter {
  tally: Tally = {};
  #records: StoredRecord[] = [];
  readonly #series = new ByteWriter();
  readonly #cells = new ByteWriter();
  readonly #points = new ByteWriter();
  #seriesCount = 0;
  #textBytes = 0;

  /** Roughly. */
  get bytes(): number {
    return this.#textBytes + this.#series.length + this.#cells.length + this.#points.length;
  }

  addSeries(id: number, key: string): number {
    const series = this.#series;
    const at = series.reserve(SERIES_PREFIX_BYTES);
    series.text(key);
    series.view.setFloat64(at, id, true);
    series.view.setUint32(at + 8, series.length - at - SERIES_PREFIX_BYTES, true);
    return this.#seriesCount++;
  }

  addRecord(record: StoredRecord): void {
    this.#textBytes += Buffer.byteLength(record[2]);
    this.#records.push(record);
  }

  addCell(series: number, minuteMs: number, state: State): void {
    const cells = this.#cells;
    const at = cells.reserve(CELL_PREFIX_BYTES);
    writeState(cells, state);
    cells.view.setUint32(at, series, true);
    cells.view.setUint32(at + 4, cells.length - at - CELL_PREFIX_BYTES, true);
    cells.view.setFloat64(at + 8, minuteMs, true);
  }

  addPoint(
    series: number,
    flags: number,
    key: { low: number; high: number },
    timeMs: number,
    startMs: number,
    values: Float64Array,
    first: number,
    width: number,
  ): void {
    const at = this.#points.reserve(8 * (PointAt.Values + width));
    const { view } = this.#points;
    view.setInt32(at + 8 * PointAt.Head, (series << FLAG_BITS) | flags, true);
    view.setInt32(at + 8 * PointAt.Head + 4, width, true);
    view.setInt32(at + 8 * PointAt.Key, key.low, true);
    view.setInt32(at + 8 * PointAt.Key + 4, key.high, true);
    view.setFloat64(at + 8 * PointAt.Time, timeMs, true);
    view.setFloat64(at + 8 * PointAt.Start, startMs, true);
    for (let index = 0; index < width; index++) {
      view.setFloat64(at + 8 * (PointAt.Values + index), values[first + index]!, true);
    }
  }

  /** Gives the message, which still needs its `stamp`, and starts the next. */
  seal(rule: RunningRule, spool: string, partitions: number): Buffer {
    const json = JSON.stringify({ spool, partitions, rule, records: this.#records, tally: this.tally });
    // Padded, so that the points can be read where they lie.
    const padding = -(PREFIX_BYTES + Buffer.byteLength(json) + this.#series.length + this.#cells.length) & 7;
    const header = Buffer.from(json + ' '.repeat(padding));
    const prefix = new Uint32Array(PREFIX_BYTES / 4);
    prefix.set([MESSAGE_FORMAT, header.length, this.#series.length, this.#cells.length]);
    const sections = [this.#series, this.#cells, this.#points];
    const bytes = Buffer.concat([Buffer.from(prefix.buffer), header, ...sections.map(({ written }) => written)]);
    this.#records = [];
    this.tally = {};
    this.#seriesCount = this.#textBytes = 0;
    for (const section of sections) section.clear();
    return bytes;
  }
}

/** Writes what is known only once the whole range has been read. */
export function stamp(message: Buffer, { part, until, receivedMs }: Omit<Origin, 'spool' | 'partitions'>): void {
  message.writeDoubleLE(part, 32);
  message.writeDoubleLE(until, 16);
  message.writeDoubleLE(receivedMs, 24);
}

/** Runs of doubles, some of which are pairs of words. */
export interface Points {
  readonly floats: Float64Array;
  readonly words: Int32Array;
}

export function pointsOf(bytes: Uint8Array): Points {
  const { buffer, byteOffset } = bytes.byteOffset % 8 === 0 ? bytes : Uint8Array.from(bytes);
  return {
    floats: new Float64Array(buffer, byteOffset, bytes.length / 8),
    words: new Int32Array(buffer, byteOffset, bytes.length / 4),
  };
}

type CellVisitor = (place: number, minuteMs: number, state: State) => void;

export interface Message extends Origin, Contents {
  /** Cells and points name a series by its place here. */
  seriesIds: number[];
  keyAt: (place: number) => string;
  /** A state lasts only for its visit. */
  forEachCell: (visit: CellVisitor) => void;
  points: Points;
}

function seriesOf({ bytes, view }: Bytes): Pick<Message, 'seriesIds' | 'keyAt'> {
  const starts = [0];
  const seriesIds: number[] = [];
  for (let at = 0; at < bytes.length;) {
    seriesIds.push(view.getFloat64(at, true));
    starts.push((at += SERIES_PREFIX_BYTES + view.getUint32(at + 8, true)));
  }
  return {
    seriesIds,
    keyAt: (place) => bytes.toString('utf8', starts[place]! + SERIES_PREFIX_BYTES, starts[place + 1]),
  };
}

const cellState = new State();

function visitCells(cells: Bytes, visit: CellVisitor): void {
  const { bytes, view } = cells;
  for (let at = 0, end; at < bytes.length; at = end) {
    end = at + CELL_PREFIX_BYTES + view.getUint32(at + 4, true);
    visit(
      view.getUint32(at, true),
      view.getFloat64(at + 8, true),
      readState(cells, at + CELL_PREFIX_BYTES, end, cellState),
    );
  }
}

export function readMessage(bytes: Buffer): Message {
  const format = bytes.readUInt32LE(0);
  if (format !== MESSAGE_FORMAT) {
    throw new Error(`a shuffled message has format ${format}, but this release reads only ${MESSAGE_FORMAT}`);
  }
  const seriesAt = PREFIX_BYTES + bytes.readUInt32LE(4);
  const cellsAt = seriesAt + bytes.readUInt32LE(8);
  const pointsAt = cellsAt + bytes.readUInt32LE(12);
  return {
    ...(JSON.parse(bytes.toString('utf8', PREFIX_BYTES, seriesAt)) as Pick<Origin, 'spool' | 'partitions'> & Contents),
    part: bytes.readDoubleLE(32),
    until: bytes.readDoubleLE(16),
    receivedMs: bytes.readDoubleLE(24),
    ...seriesOf(bytesOf(bytes.subarray(seriesAt, cellsAt))),
    forEachCell: (visit) => visitCells(bytesOf(bytes.subarray(cellsAt, pointsAt)), visit),
    points: pointsOf(bytes.subarray(pointsAt)),
  };
}
