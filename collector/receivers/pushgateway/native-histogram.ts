import { RESET_HINT_GAUGE } from '../../batch/native-histogram.ts';
import { ProtoReader } from '../../wire/proto-reader.ts';
import { ProtoWriter } from '../../wire/proto-writer.ts';
import { REMOTE_WRITE } from '../../wire/remote-write.ts';
import { packed, tagsOf } from '../../wire/schema.ts';
import { isSoundNativeHistogram } from '../prometheus/native-check.ts';
import { EXPOSITION } from './schema.ts';

const From = tagsOf(EXPOSITION, 'Histogram');
const To = tagsOf(REMOTE_WRITE, 'Histogram');

/** Fields that both messages write alike, under other numbers. */
const RENUMBERED = new Map([
  ...(['schema', 'zeroThreshold', 'negativeSpans', 'positiveSpans'] as const).map(
    (key) => [From[key], To[key]] as const,
  ),
  ...(['negativeDeltas', 'negativeCounts', 'positiveDeltas', 'positiveCounts'] as const).flatMap((key) => [
    [From[key], To[key]] as const,
    [packed(From[key]), packed(To[key])] as const,
  ]),
]);

const FLOAT_BUCKETS = new Set([From.negativeCounts, From.positiveCounts].flatMap((tag) => [tag, packed(tag)]));

/** Rewrites the native half of a pushed histogram as remote write's message, a field at a time. */
export class NativeHistogram {
  readonly message = new ProtoWriter();
  readonly #check = new ProtoReader();
  #zeroCount = 0;
  #zeroCountFloat = 0;
  #hasFloatBuckets = false;
  /** Whether the histogram has a native half at all, by Prometheus's rule. */
  isPresent = false;

  clear(): void {
    this.message.clear();
    this.#zeroCount = this.#zeroCountFloat = 0;
    this.isPresent = this.#hasFloatBuckets = false;
  }

  /** Reads any field of the histogram, whose tag was just read, and keeps what belongs to the native half. */
  read(reader: ProtoReader, tag: number, end: number): void {
    const start = reader.pos;
    if (tag === From.zeroCount) this.isPresent = (this.#zeroCount = reader.varint(end)) > 0 || this.isPresent;
    else if (tag === From.zeroCountFloat)
      this.isPresent = (this.#zeroCountFloat = reader.double(end)) > 0 || this.isPresent;
    else if (tag === From.zeroThreshold) this.isPresent = reader.double(end) > 0 || this.isPresent;
    else reader.skip(tag, end);
    this.isPresent ||= tag === From.positiveSpans || tag === From.negativeSpans;
    // An empty packed run is just its length.
    this.#hasFloatBuckets ||= FLOAT_BUCKETS.has(tag) && reader.pos > start + 1;

    const renumbered = RENUMBERED.get(tag);
    if (renumbered === undefined) return;
    this.message.varint(renumbered);
    this.message.append(reader, start, reader.pos);
  }

  /** Ends the message, and returns whether it is sound. */
  finish(count: number, isCountFloat: boolean, sum: number, isGauge: boolean): boolean {
    const { message } = this;
    if (isCountFloat || this.#zeroCountFloat > 0 || this.#hasFloatBuckets) {
      message.doubleField(To.countFloat, count);
      message.doubleField(To.zeroCountFloat, this.#zeroCountFloat);
    } else {
      message.varintField(To.countInt, count);
      message.varintField(To.zeroCountInt, this.#zeroCount);
    }
    message.doubleField(To.sum, sum);
    if (isGauge) message.varintField(To.resetHint, RESET_HINT_GAUGE);
    return isSoundNativeHistogram(this.#check.open(message.bytes), message.length);
  }
}
