import { NONE, type Batch } from '../batch/batch.ts';
import { commonPrefix, copyBytes } from '../wire/bytes.ts';
import { COPY_REACH, type SnappyWriter } from '../wire/snappy-writer.ts';

/** A copy takes two or three bytes and splits a literal, so a shorter match saves nothing. */
const MIN_MATCH = 5;
/** A label starts with its tag and length, which often differ between labels of one name. */
const HEAD_BYTES = 2;
const NEVER = -COPY_REACH;

/** Writes a Batch's labels into a snappy stream. Each remembers where it was last written, so a repeat is a copy. */
export class LabelCopier {
  readonly #snappy: SnappyWriter;
  #batch!: Batch;
  #writtenAt = new Int32Array(1024);

  constructor(snappy: SnappyWriter) {
    this.#snappy = snappy;
  }

  begin(batch: Batch): void {
    const labels = batch.textStart.length;
    this.#batch = batch;
    if (labels > this.#writtenAt.length || 64 * labels < this.#writtenAt.length - 65_536) {
      this.#writtenAt = new Int32Array(2 * labels);
    }
    this.#writtenAt.fill(NEVER, 0, labels);
  }

  /** `neighbour` is the label that stood in this place in the last series; a new label borrows its beginning. */
  write(label: number, neighbour: number): void {
    const snappy = this.#snappy;
    const { textStart } = this.#batch;
    const position = snappy.position;
    const from = this.#writtenAt[label]!;
    if (position - from < COPY_REACH) snappy.copy(from, textStart[label + 1]! - textStart[label]!);
    else this.#writeNew(label, neighbour);
    this.#writtenAt[label] = position;
  }

  #writeNew(label: number, neighbour: number): void {
    const snappy = this.#snappy;
    const { text, textStart } = this.#batch;
    const start = textStart[label]!;
    const end = textStart[label + 1]!;
    const from = this.#writtenAt[neighbour]!;
    let done = 0;
    if (neighbour !== NONE && snappy.position - from < COPY_REACH) {
      const other = textStart[neighbour]!;
      const shorter = Math.min(end - start, textStart[neighbour + 1]! - other);
      done = commonPrefix(text, start, other, shorter);
      if (done >= MIN_MATCH) {
        snappy.copy(from, done);
      } else {
        done = this.#borrowName(start, other, shorter, from);
      }
    }
    copyBytes(text, start + done, end, snappy.out, snappy.literal(end - start - done));
  }

  #borrowName(start: number, other: number, shorter: number, from: number): number {
    const snappy = this.#snappy;
    const { text } = this.#batch;
    const same = commonPrefix(text, start + HEAD_BYTES, other + HEAD_BYTES, shorter - HEAD_BYTES);
    if (same < MIN_MATCH) return 0;
    copyBytes(text, start, start + HEAD_BYTES, snappy.out, snappy.literal(HEAD_BYTES));
    snappy.copy(from + HEAD_BYTES, same);
    return HEAD_BYTES + same;
  }
}
