import type { Batch } from '../batch/batch.ts';
import { equalLowBytes } from '../wire/bytes.ts';
import { varintSize } from '../wire/proto-writer.ts';
import { REMOTE_WRITE } from '../wire/remote-write.ts';
import { tagsOf } from '../wire/schema.ts';
import { COPY_REACH, NOWHERE, type SnappyWriter } from '../wire/snappy-writer.ts';

const SAMPLES_TAG = tagsOf(REMOTE_WRITE, 'SeriesV1').samples;
const { value: VALUE_TAG, timestamp: TIME_TAG } = tagsOf(REMOTE_WRITE, 'Sample');

/** A sample's tag, its length, and the tag of its value. */
const HEAD_BYTES = 3;
const VALUE_BYTES = 8;
export const MAX_TIME_BYTES = 11;

// The words that are kept for a sample.
const AT = 0;
const LOW = 1;
const HIGH = 2;
const SLOT_WORDS = 4;
/** Samples lie at least this far apart in the stream, so each that a copy reaches has a slot of its own. */
const SPACING_BITS = 4;
const LOW_HASH_BITS = 10;

const slotOf = (position: number): number => SLOT_WORDS * ((position & (COPY_REACH - 1)) >> SPACING_BITS);

/** Writes each series' one sample into a snappy stream, as far as it can by letting the copy before it run on. */
export class SampleCopier {
  readonly #snappy: SnappyWriter;
  readonly #samples = new Int32Array(SLOT_WORDS * (COPY_REACH >> SPACING_BITS));
  /** Where the last sample lies, by a hash of its value's low word. */
  readonly #byLow = new Int32Array(1 << LOW_HASH_BITS);
  #timeMs = NaN;
  #timeBytes = 0;
  /** The samples from this position on have times of this size, and so the same head. */
  #sameHeadFrom = 0;
  /** From this position on, each series ends in this time. */
  #sameTimeFrom = 0;
  #timeAt = NOWHERE;
  #isTimeOwed = false;

  constructor(snappy: SnappyWriter) {
    this.#snappy = snappy;
  }

  begin(): void {
    this.#samples.fill(NOWHERE);
    this.#byLow.fill(NOWHERE);
    this.#timeAt = NOWHERE;
    this.#sameHeadFrom = 0;
    this.#isTimeOwed = false;
  }

  sizeAt(timeMs: number): number {
    return HEAD_BYTES + VALUE_BYTES + (timeMs === this.#timeMs ? this.#timeBytes : 1 + varintSize(timeMs));
  }

  /** Writes all but the time, which `finish` must add. */
  write({ valueBits, pointTimeMs }: Batch, point: number, sample: number): void {
    const snappy = this.#snappy;
    const samples = this.#samples;
    const { position } = snappy;
    const low = valueBits[2 * sample]! | 0;
    const high = valueBits[2 * sample + 1]! | 0;
    if (pointTimeMs[point] !== this.#timeMs) this.#changeTime(pointTimeMs[point]!);

    // Values often begin alike: a whole number's low bytes are zero, and a decimal's repeat a short pattern.
    const lowHash = Math.imul(low, 0x9e3779b1) >>> (32 - LOW_HASH_BITS);
    let from = snappy.copySource;
    let slot = slotOf(from);
    let isAlike = from >= this.#sameHeadFrom && samples[slot + AT] === from;
    if (!isAlike || samples[slot + LOW] !== low) {
      const other = this.#byLow[lowHash]!;
      if (other >= this.#sameHeadFrom && snappy.reaches(other) && samples[slotOf(other) + LOW] === low) {
        slot = slotOf((from = other));
        isAlike = true;
      }
    }
    const sameBytes = isAlike && samples[slot + LOW] === low ? 4 + equalLowBytes(high, samples[slot + HIGH]!) : 0;
    if (isAlike) snappy.copy(from, HEAD_BYTES + sameBytes);
    else this.#writeHead();
    if (sameBytes < VALUE_BYTES) {
      snappy.literalWords(sameBytes === 0 ? low : high >> (8 * (sameBytes - 4)), high, VALUE_BYTES - sameBytes);
    }

    slot = slotOf(position);
    samples[slot + AT] = this.#byLow[lowHash] = position;
    samples[slot + LOW] = low;
    samples[slot + HIGH] = high;
    this.#isTimeOwed = true;
  }

  /** Ends the last sample. If the next series will start as a copy of the one at `nextFrom`, one copy may do for both. */
  finish(nextFrom = NOWHERE): void {
    if (!this.#isTimeOwed) return;
    const snappy = this.#snappy;
    const { position } = snappy;
    const timeBytes = this.#timeBytes;
    const before = nextFrom - timeBytes;
    if (!snappy.reaches(this.#timeAt)) {
      snappy.literalField(TIME_TAG, this.#timeMs);
      this.#sameTimeFrom = position;
    } else {
      snappy.copy(before >= this.#sameTimeFrom && snappy.reaches(before) ? before : this.#timeAt, timeBytes);
    }
    this.#timeAt = position;
    this.#isTimeOwed = false;
  }

  /** Call when a series ends in something other than a time. */
  interrupt(): void {
    this.#sameTimeFrom = this.#snappy.position;
  }

  #changeTime(timeMs: number): void {
    const timeBytes = 1 + varintSize(timeMs);
    if (timeBytes !== this.#timeBytes) this.#sameHeadFrom = this.#snappy.position;
    this.#timeMs = timeMs;
    this.#timeBytes = timeBytes;
    this.#timeAt = NOWHERE;
  }

  #writeHead(): void {
    this.#snappy.literalWords(
      SAMPLES_TAG | ((1 + VALUE_BYTES + this.#timeBytes) << 8) | (VALUE_TAG << 16),
      0,
      HEAD_BYTES,
    );
  }
}
