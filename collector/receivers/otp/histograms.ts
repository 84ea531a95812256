import { checkBoundCount, Distribution } from '../../batch/builder.ts';
import type { ProtoReader } from '../../wire/proto-reader.ts';
import { tagsOf } from '../../wire/schema.ts';
import { BucketSum } from '../bucket-sum.ts';
import { SpanTable } from '../span-table.ts';
import { NEGATIVE, OTP } from './schema.ts';

const HistogramTag = tagsOf(OTP, 'Histogram');
const BucketTag = tagsOf(OTP, 'Bucket');

// The SDK leaves out empty buckets. Its default bounds are filled in, or sums by `le` over time would come out short.
export const CUSTOM_BOUNDS = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10];
export const RPC_BOUNDS = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 5];

const UPPER_BOUND = /\.\.\.([+-]?\d+(?:\.\d+)?(?:e[+-]?\d+)?)$/i;

/** A range is `low...high`. One that cannot be read counts only towards `+Inf`. */
function upperBoundOf(range: string): number {
  const bound = Number(UPPER_BOUND.exec(range)?.[1]);
  return Number.isFinite(bound) ? bound : Infinity;
}

export class Histograms {
  readonly #reader: ProtoReader;
  readonly #bounds: SpanTable<number>;
  readonly #buckets = new BucketSum();
  readonly #distribution = new Distribution();

  constructor(reader: ProtoReader) {
    this.#reader = reader;
    this.#bounds = new SpanTable(reader, (start, end) => upperBoundOf(reader.bytes.toString('latin1', start, end)));
  }

  /** Call for each request. */
  begin(): void {
    this.#bounds.clear();
  }

  /** Reads a histogram or an average, valid until the next. Returns undefined if a count is negative. */
  read(start: number, end: number, defaultBounds: readonly number[]): Distribution | undefined {
    const reader = this.#reader;
    const distribution = this.#distribution;
    let count = 0;
    distribution.sum = 0;
    this.#buckets.begin(defaultBounds);
    for (reader.pos = start; reader.pos < end;) {
      const tag = reader.varint(end);
      if (tag === HistogramTag.buckets) this.#readBucket(reader.enter(end));
      else if (tag === HistogramTag.sum) distribution.sum = reader.double(end);
      else if (tag === HistogramTag.count) count = reader.varint(end);
      else reader.skip(tag, end);
    }
    this.#buckets.writeTo(distribution);
    // With sampling, the SDK scales and rounds the count and each bucket separately.
    distribution.count = Math.max(distribution.count, count);
    return distribution.count < NEGATIVE ? distribution : undefined;
  }

  #readBucket(end: number): void {
    const reader = this.#reader;
    let bound = Infinity;
    let count = 0;
    while (reader.pos < end) {
      const tag = reader.varint(end);
      if (tag === BucketTag.range) bound = this.#bounds.get(reader.delimited(end), reader.pos);
      else if (tag === BucketTag.count) count = reader.varint(end);
      else reader.skip(tag, end);
    }
    this.#buckets.add(bound, count);
    checkBoundCount(this.#buckets.size);
  }
}
