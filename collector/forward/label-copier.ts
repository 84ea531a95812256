import { NONE, type Batch } from '../batch/batch.ts';
import { commonPrefix } from '../wire/bytes.ts';
import { NOWHERE, type SnappyWriter } from '../wire/snappy-writer.ts';

/** A copy takes two or three bytes and splits a literal, so a shorter match saves nothing. */
const MIN_MATCH = 5;
/** A label starts with its tag and length, which often differ between labels of one name. */
const HEAD_BYTES = 2;

/** A set's labels form three runs: before `__name__`, between that and `le`, and after. */
export const FIRST_RUN = 0;
export const MIDDLE_RUN = 1;
export const LAST_RUN = 2;

// The words that are kept for a set. The first two are followed by one more for each later run.
const RUN_AT = 0;
const RUN_BYTES = 3;
const SET_BYTES = 6;
/** An earlier set that probably has most of the same labels. */
const MODEL = 7;
const SET_WORDS = 8;

const MODEL_BITS = 8;

/** An array of at least `length` items, all `NOWHERE`. One that a large Batch left is not kept for small ones. */
function refilled(array: Int32Array, length: number): Int32Array {
  const fits = length <= array.length && array.length <= 64 * length + 65_536;
  return (fits ? array : new Int32Array(2 * length)).fill(NOWHERE, 0, length);
}

/**
 * Writes a Batch's labels into a snappy stream. Each label, and each run of a set's labels, remembers where it was
 * last written, so a repeat is one copy. A new set copies what it can from its model.
 */
export class LabelCopier {
  readonly #snappy: SnappyWriter;
  #batch!: Batch;
  #labelAt: Int32Array = new Int32Array(0);
  #sets: Int32Array = new Int32Array(0);
  /** The last set, by a hash of those of its labels that were not new. */
  readonly #models = new Int32Array(1 << MODEL_BITS);
  #lastNewSet = 0;
  /** Ids rise in the order of first use, so a higher one is new. */
  #newestLabel = 0;

  constructor(snappy: SnappyWriter) {
    this.#snappy = snappy;
  }

  begin(batch: Batch): void {
    this.#batch = batch;
    this.#labelAt = refilled(this.#labelAt, batch.textStart.length);
    this.#sets = refilled(this.#sets, SET_WORDS * batch.setNameAt.length);
    this.#models.fill(NOWHERE);
    this.#lastNewSet = this.#newestLabel = 0;
  }

  sizeOf(label: number): number {
    const { textStart } = this.#batch;
    return textStart[label + 1]! - textStart[label]!;
  }

  /** Call it before the set's runs are written. */
  sizeOfSet(set: number): number {
    const bytes = this.#sets[SET_WORDS * set + SET_BYTES]!;
    return bytes === NOWHERE ? this.#measure(set) : bytes;
  }

  /** Returns whether the run has any labels. */
  writeRun(set: number, run: number): boolean {
    const sets = this.#sets;
    const words = SET_WORDS * set + run;
    const bytes = sets[words + RUN_BYTES]!;
    if (bytes === 0) return false;
    const snappy = this.#snappy;
    const { position } = snappy;
    const from = sets[words + RUN_AT]!;
    if (snappy.reaches(from)) snappy.copy(from, bytes);
    else this.#writeFromModel(set, run);
    sets[words + RUN_AT] = position;
    return true;
  }

  /** If the label is new, it borrows the beginning of `neighbour`, which stood in this place before. */
  writeLabel(label: number, neighbour: number): void {
    const snappy = this.#snappy;
    const { position } = snappy;
    const from = this.#labelAt[label]!;
    if (snappy.reaches(from)) snappy.copy(from, this.sizeOf(label));
    else this.#writeNew(label, neighbour, this.#labelAt[neighbour]!);
    this.#labelAt[label] = position;
  }

  /** The index in `setLabels` at which a run starts, and the one before it ends. */
  #runStart(set: number, run: number): number {
    const { setStart, setNameAt, setBoundAt } = this.#batch;
    if (run === MIDDLE_RUN) return setNameAt[set]!;
    if (run === LAST_RUN) return setBoundAt[set]!;
    return setStart[run === FIRST_RUN ? set : set + 1]!;
  }

  /** Also chooses the set's model. */
  #measure(set: number): number {
    const { setLabels, textStart } = this.#batch;
    const sets = this.#sets;
    const words = SET_WORDS * set;
    const newestKnown = this.#newestLabel;
    let newest = newestKnown;
    let hash = 0;
    let setBytes = 0;
    for (let run = FIRST_RUN, at = this.#runStart(set, run); run <= LAST_RUN; run++) {
      let bytes = 0;
      for (const end = this.#runStart(set, run + 1); at < end; at++) {
        const label = setLabels[at]! | 0;
        bytes = (bytes + textStart[label + 1]! - textStart[label]!) | 0;
        if (label <= newestKnown) hash = Math.imul(hash ^ label, 0x9e3779b1);
        else if (label > newest) newest = label;
      }
      sets[words + RUN_BYTES + run] = bytes;
      setBytes += bytes;
    }
    const slot = hash >>> (32 - MODEL_BITS);
    const alike = this.#models[slot]!;
    const isInReach = alike !== NOWHERE && this.#snappy.reaches(sets[SET_WORDS * alike + RUN_AT + MIDDLE_RUN]!);
    sets[words + MODEL] = isInReach ? alike : this.#lastNewSet;
    this.#models[slot] = this.#lastNewSet = set;
    this.#newestLabel = newest;
    return (sets[words + SET_BYTES] = setBytes);
  }

  /** Walks the run beside its model's, and copies from that for as long as the two agree. */
  #writeFromModel(set: number, run: number): void {
    const snappy = this.#snappy;
    const { setLabels, textStart } = this.#batch;
    const model = this.#sets[SET_WORDS * set + MODEL]!;
    const modelEnd = this.#runStart(model, run + 1);
    const end = this.#runStart(set, run + 1);
    let from = this.#sets[SET_WORDS * model + RUN_AT + run]!;
    let other = this.#runStart(model, run);
    for (let at = this.#runStart(set, run); at < end; at++, other++) {
      if (other >= modelEnd || !snappy.reaches(from)) {
        this.writeLabel(setLabels[at]!, NONE);
        continue;
      }
      let sameBytes = 0;
      for (let label; at < end && other < modelEnd && (label = setLabels[at]!) === setLabels[other]; at++, other++) {
        sameBytes = (sameBytes + textStart[label + 1]! - textStart[label]!) | 0;
      }
      if (sameBytes > 0) snappy.copy(from, sameBytes);
      from += sameBytes;
      if (at === end) return;
      const neighbour = other < modelEnd ? setLabels[other]! : NONE;
      this.#labelAt[neighbour] = from;
      this.writeLabel(setLabels[at]!, neighbour);
      from += this.sizeOf(neighbour);
    }
  }

  #writeNew(label: number, neighbour: number, from: number): void {
    const snappy = this.#snappy;
    const { text, textStart } = this.#batch;
    const start = textStart[label]!;
    const end = textStart[label + 1]!;
    let done = 0;
    if (snappy.reaches(from)) {
      const other = textStart[neighbour]!;
      const shorter = Math.min(end - start, this.sizeOf(neighbour));
      const head = text.bytes[start + 1] === text.bytes[other + 1] ? 0 : HEAD_BYTES;
      const same = commonPrefix(text, start + head, other + head, shorter - head);
      if (same >= MIN_MATCH) {
        snappy.literal(text, start, start + head);
        snappy.copy(from + head, same);
        done = head + same;
      }
    }
    snappy.literal(text, start + done, end);
  }
}
