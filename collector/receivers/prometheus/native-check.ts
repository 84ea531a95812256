/** What makes a native histogram valid. https://prometheus.io/docs/specs/native_histograms/ */
import { bucketsAddUp } from '../../batch/native-histogram.ts';
import type { ProtoReader } from '../../wire/proto-reader.ts';
import { REMOTE_WRITE } from '../../wire/remote-write.ts';
import { packed, tagsOf } from '../../wire/schema.ts';

const HistogramTag = tagsOf(REMOTE_WRITE, 'Histogram');
const SpanTag = tagsOf(REMOTE_WRITE, 'BucketSpan');

const CUSTOM_BUCKETS_SCHEMA = -53;
/** Wider than what is in use, since Prometheus keeps these for later exponential schemas. */
const [MIN_SCHEMA, MAX_SCHEMA] = [-9, 52];

const isRunOf = (numberTag: number, tag: number): boolean => tag === numberTag || tag === packed(numberTag);

/** The positive or the negative buckets, as far as they have been read. */
class Side {
  spans = 0;
  firstIndex = 0;
  /** The index after the last bucket. */
  endIndex = 0;
  /** The observations in integer buckets. */
  total = 0;
  #spanned = 0;
  #deltas = 0;
  #floats = 0;
  #lastBucket = 0;
  #hasNegative = false;

  readSpan(reader: ProtoReader, end: number): void {
    let [offset, length] = [0, 0];
    while (reader.pos < end) {
      const tag = reader.varint(end);
      if (tag === SpanTag.offset) offset = reader.signedVarint(end);
      else if (tag === SpanTag.length) length = reader.varint(end);
      else reader.skip(tag, end);
    }
    if (this.spans++ === 0) this.firstIndex = offset;
    else this.#hasNegative ||= offset < 0;
    this.#spanned += length;
    this.endIndex += offset + length;
  }

  readDeltas(reader: ProtoReader, end: number): void {
    for (; reader.pos < end; this.#deltas++) {
      this.total += this.#lastBucket += reader.signedVarint(end);
      this.#hasNegative ||= this.#lastBucket < 0;
    }
  }

  readFloats(reader: ProtoReader, end: number): void {
    for (; reader.pos < end; this.#floats++) if (reader.double(end) < 0) this.#hasNegative = true;
  }

  isSound(isFloat: boolean): boolean {
    const [buckets, strays] = isFloat ? [this.#floats, this.#deltas] : [this.#deltas, this.#floats];
    return buckets === this.#spanned && strays === 0 && !this.#hasNegative;
  }
}

class CustomBounds {
  count = 0;
  areRising = true;
  #last = 0;

  /** `+Inf` is implied, and may not be given. */
  read(reader: ProtoReader, end: number): void {
    for (; reader.pos < end; this.count++) {
      const bound = reader.double(end);
      this.areRising &&= bound < Infinity && (this.count === 0 || bound > this.#last);
      this.#last = bound;
    }
  }
}

/**
 * Whether the `Histogram` message at the reader's position is valid. Prometheus refuses a whole version 1 request for
 * one that is not, long after its sender could be told.
 */
export function isSoundNativeHistogram(reader: ProtoReader, end: number): boolean {
  const [positive, negative, bounds] = [new Side(), new Side(), new CustomBounds()];
  let [schema, count, sum, zeroCount, zeroThreshold] = [0, 0, 0, 0, 0];
  let isFloat = false;
  while (reader.pos < end) {
    const tag = reader.varint(end);
    if (tag === HistogramTag.countInt || tag === HistogramTag.countFloat) {
      isFloat = tag === HistogramTag.countFloat;
      count = isFloat ? reader.double(end) : reader.varint(end);
    } else if (tag === HistogramTag.sum) sum = reader.double(end);
    else if (tag === HistogramTag.schema) schema = reader.signedVarint(end);
    else if (tag === HistogramTag.zeroThreshold) zeroThreshold = reader.double(end);
    else if (tag === HistogramTag.zeroCountInt) zeroCount = reader.varint(end);
    else if (tag === HistogramTag.zeroCountFloat) zeroCount = reader.double(end);
    else if (tag === HistogramTag.negativeSpans) negative.readSpan(reader, reader.enter(end));
    else if (tag === HistogramTag.positiveSpans) positive.readSpan(reader, reader.enter(end));
    else if (isRunOf(HistogramTag.negativeDeltas, tag)) negative.readDeltas(reader, reader.enterNumbers(tag, end));
    else if (isRunOf(HistogramTag.positiveDeltas, tag)) positive.readDeltas(reader, reader.enterNumbers(tag, end));
    else if (isRunOf(HistogramTag.negativeCounts, tag)) negative.readFloats(reader, reader.enterNumbers(tag, end));
    else if (isRunOf(HistogramTag.positiveCounts, tag)) positive.readFloats(reader, reader.enterNumbers(tag, end));
    else if (isRunOf(HistogramTag.customValues, tag)) bounds.read(reader, reader.enterNumbers(tag, end));
    else reader.skip(tag, end);
  }

  if (!positive.isSound(isFloat) || !negative.isSound(isFloat) || count < 0 || zeroCount < 0) return false;
  // Floats, and integers past 2^53, are too rough to compare.
  const isExact = !isFloat && Number.isSafeInteger(count);
  if (isExact && !bucketsAddUp(zeroCount + positive.total + negative.total, count, sum)) return false;
  if (schema !== CUSTOM_BUCKETS_SCHEMA) return schema >= MIN_SCHEMA && schema <= MAX_SCHEMA && bounds.count === 0;
  const isOneSided = negative.spans === 0 && zeroCount === 0 && zeroThreshold === 0;
  return isOneSided && bounds.areRising && positive.firstIndex >= 0 && positive.endIndex <= bounds.count + 1;
}
