import { NONE, type Batch } from '../batch/batch.ts';
import { commonPrefix, copyBytes } from '../wire/bytes.ts';
import { COPY_REACH, type SnappyWriter } from '../wire/snappy-writer.ts';

/** A copy takes two or three bytes and splits a literal, so a shorter match saves nothing. */
const MIN_MATCH = 5;
/** A label starts with its tag and length, which often differ between labels of one name. */
const HEAD_BYTES = 2;
const NEVER = -COPY_REACH;
/** A set's labels form three runs: before `__name__`, between that and `le`, and after. */
const RUNS = 3;

/** An array of at least `length` items, all `NEVER`. One that a large Batch left is not kept for small ones. */
function refilled(array: Int32Array, length: number): Int32Array {
  const fits = length <= array.length && array.length <= 64 * length + 65_536;
  return (fits ? array : new Int32Array(2 * length)).fill(NEVER, 0, length);
}

/**
 * Writes a Batch's labels into a snappy stream. Each label, and each run of a set's labels, remembers where it was
 * last written, so a repeat is one copy.
 */
export class LabelCopier {
  readonly #snappy: SnappyWriter;
  #batch!: Batch;
  #labelAt: Int32Array = new Int32Array(0);
  #runAt: Int32Array = new Int32Array(0);
  #runBytes: Int32Array = new Int32Array(0);

  // The last series' labels, from which new ones borrow their beginnings.
  #set = 0;
  #nameLabel = NONE;
  #boundLabel = NONE;

  constructor(snappy: SnappyWriter) {
    this.#snappy = snappy;
  }

  begin(batch: Batch): void {
    this.#batch = batch;
    this.#labelAt = refilled(this.#labelAt, batch.textStart.length);
    this.#runAt = refilled(this.#runAt, RUNS * batch.setStart.length);
    this.#runBytes = refilled(this.#runBytes, RUNS * batch.setStart.length);
    this.#set = 0;
    this.#nameLabel = this.#boundLabel = NONE;
  }

  /** The size of a series' labels. Call it before `write`. */
  measure(set: number, nameLabel: number, boundLabel: number): number {
    const runBytes = this.#runBytes;
    const first = RUNS * set;
    if (runBytes[first] === NEVER) this.#measureRuns(set);
    const setBytes = runBytes[first]! + runBytes[first + 1]! + runBytes[first + 2]!;
    return setBytes + this.#sizeOf(nameLabel) + this.#sizeOf(boundLabel);
  }

  write(set: number, nameLabel: number, boundLabel: number): void {
    this.#writeRun(set, 0);
    this.#writeLabel(nameLabel, this.#nameLabel);
    this.#writeRun(set, 1);
    if (boundLabel !== NONE) this.#writeLabel(boundLabel, this.#boundLabel);
    this.#writeRun(set, 2);
    this.#set = set;
    this.#nameLabel = nameLabel;
    this.#boundLabel = boundLabel;
  }

  #sizeOf(label: number): number {
    const { textStart } = this.#batch;
    return textStart[label + 1]! - textStart[label]!;
  }

  /** The index in `setLabels` at which a run starts, and the one before it ends. */
  #runStart(set: number, run: number): number {
    const { setStart, setNameAt, setBoundAt } = this.#batch;
    if (run === 1) return setNameAt[set]!;
    if (run === 2) return setBoundAt[set]!;
    return setStart[run === 0 ? set : set + 1]!;
  }

  #measureRuns(set: number): void {
    const { setLabels } = this.#batch;
    for (let run = 0; run < RUNS; run++) {
      const end = this.#runStart(set, run + 1);
      let bytes = 0;
      for (let at = this.#runStart(set, run); at < end; at++) bytes += this.#sizeOf(setLabels[at]!);
      this.#runBytes[RUNS * set + run] = bytes;
    }
  }

  #writeRun(set: number, run: number): void {
    const index = RUNS * set + run;
    const bytes = this.#runBytes[index]!;
    if (bytes === 0) return;
    const position = this.#snappy.position;
    const from = this.#runAt[index]!;
    if (position - from < COPY_REACH) this.#snappy.copy(from, bytes);
    else this.#writeEachLabel(set, run);
    this.#runAt[index] = position;
  }

  #writeEachLabel(set: number, run: number): void {
    const { setStart, setLabels } = this.#batch;
    const toNeighbour = setStart[this.#set]! - setStart[set]!;
    const end = this.#runStart(set, run + 1);
    for (let at = this.#runStart(set, run); at < end; at++) {
      this.#writeLabel(setLabels[at]!, at + toNeighbour < setLabels.length ? setLabels[at + toNeighbour]! : NONE);
    }
  }

  /** `neighbour` is the label that stood in this place in the last series. */
  #writeLabel(label: number, neighbour: number): void {
    const position = this.#snappy.position;
    const from = this.#labelAt[label]!;
    if (position - from < COPY_REACH) this.#snappy.copy(from, this.#sizeOf(label));
    else this.#writeNew(label, neighbour);
    this.#labelAt[label] = position;
  }

  #writeNew(label: number, neighbour: number): void {
    const snappy = this.#snappy;
    const { text, textStart } = this.#batch;
    const start = textStart[label]!;
    const end = textStart[label + 1]!;
    const from = this.#labelAt[neighbour]!;
    let done = 0;
    if (snappy.position - from < COPY_REACH) {
      const other = textStart[neighbour]!;
      const shorter = Math.min(end - start, this.#sizeOf(neighbour));
      const head = text.bytes[start + 1] === text.bytes[other + 1] ? 0 : HEAD_BYTES;
      const same = commonPrefix(text, start + head, other + head, shorter - head);
      if (same >= MIN_MATCH) {
        if (head > 0) copyBytes(text, start, start + head, snappy.out, snappy.literal(head));
        snappy.copy(from + head, same);
        done = head + same;
      }
    }
    copyBytes(text, start + done, end, snappy.out, snappy.literal(end - start - done));
  }
}
