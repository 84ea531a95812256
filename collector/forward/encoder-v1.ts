import { compressSync, uncompressSync } from 'snappy';
import { Part, type Batch } from '../batch/batch.ts';
import type { Description } from '../batch/meaning.ts';
import { labelIdsOf } from '../batch/read.ts';
import { copyBytes, release } from '../wire/bytes.ts';
import { ProtoWriter, putVarint, varintSize } from '../wire/proto-writer.ts';
import { REMOTE_WRITE } from '../wire/remote-write.ts';
import { tagsOf } from '../wire/schema.ts';
import { COPY_REACH, SnappyWriter } from '../wire/snappy-writer.ts';
import { encodeDescriptions } from './descriptions.ts';
import type { Encoder } from './encoder.ts';
import { LabelCopier } from './label-copier.ts';
import { exemplarsBySample, type Rows } from './rows.ts';

const SERIES_TAG = tagsOf(REMOTE_WRITE, 'RequestV1').timeseries;
const SeriesTag = tagsOf(REMOTE_WRITE, 'SeriesV1');
const SampleTag = tagsOf(REMOTE_WRITE, 'Sample');
const ExemplarTag = tagsOf(REMOTE_WRITE, 'ExemplarV1');
const HISTOGRAM_TIME_TAG = tagsOf(REMOTE_WRITE, 'Histogram').timestamp;

/** A sample's tag, its length, and the tag of its value. */
const SAMPLE_HEAD_BYTES = 3;
const VALUE_BYTES = 8;
/** A Batch knows nothing of the labels in the one before. Below this size, a general compressor finds enough of those. */
const SMALL_BATCH_ROWS = 50;
const NOWHERE = -COPY_REACH;

/**
 * Writes remote write 1, already compressed. A series is
 *
 *   head | labels | `__name__` | labels | `le` | labels | sample head | value | time
 *
 * and each piece that equals the last series' is a copy of it. Adjacent copies merge, so a run of alike series costs
 * little more than what differs between them.
 */
export class EncoderV1 implements Encoder {
  readonly version = 1;
  readonly headers = { 'content-type': 'application/x-protobuf', 'x-prometheus-remote-write-version': '0.1.0' };
  readonly #snappy = new SnappyWriter();
  readonly #labels = new LabelCopier(this.#snappy);
  /** The current series' exemplars and native histogram, which are rare enough to be plain literals. */
  readonly #extras = new ProtoWriter();
  #batch: Batch | undefined;
  #exemplars: Map<number, number[]> | undefined;

  // The last series: what it held, and where in the uncompressed stream each piece began.
  #seriesBytes = 0;
  #seriesAt = NOWHERE;
  #timeMs = NaN;
  #timeBytes = 0;
  #valueLow = 0;
  #valueHigh = 0;
  #sampleAt = NOWHERE;

  encode(rows: Rows, descriptions: readonly Description[], maxBytes: number): Buffer {
    const snappy = this.#snappy;
    snappy.begin();
    this.#seriesAt = this.#sampleAt = NOWHERE;
    this.#extras.clear();
    let series = 0;
    let batches = 0;
    for (; snappy.position < maxBytes && rows.next(); series++) {
      if (rows.batch !== this.#batch) {
        this.#beginBatch(rows.batch);
        batches++;
      }
      this.#writeSeries(rows);
    }
    this.#batch = this.#exemplars = undefined;
    if (descriptions.length > 0) {
      const metadata = encodeDescriptions(descriptions);
      const at = snappy.literal(metadata.length);
      snappy.out.bytes.set(metadata, at);
    }
    const body = snappy.finish();
    const isFromSmallBatches = batches > 1 && series < SMALL_BATCH_ROWS * batches;
    return isFromSmallBatches ? recompressed(body) : body;
  }

  #beginBatch(batch: Batch): void {
    this.#batch = batch;
    this.#exemplars = exemplarsBySample(batch);
    this.#labels.begin(batch);
  }

  #writeSeries(rows: Rows): void {
    const { batch, set, nameLabel, boundLabel, part } = rows;
    const extras = this.#extras;
    const hasSample = part < Part.Native;
    const timeMs = batch.pointTimeMs[rows.point]!;
    const timeBytes = timeMs === this.#timeMs ? this.#timeBytes : 1 + varintSize(timeMs);
    if (!hasSample || this.#exemplars !== undefined) this.#prepareExtras(rows);

    const sampleBytes = hasSample ? SAMPLE_HEAD_BYTES + VALUE_BYTES + timeBytes : 0;
    this.#writeHead(this.#labels.measure(set, nameLabel, boundLabel) + sampleBytes + extras.length);
    this.#labels.write(set, nameLabel, boundLabel);
    if (hasSample) this.#writeSample(batch, rows.sample, timeMs, timeBytes);
    if (extras.length === 0) return;
    copyBytes(extras, 0, extras.length, this.#snappy.out, this.#snappy.literal(extras.length));
    extras.length = 0;
  }

  #writeHead(seriesBytes: number): void {
    const snappy = this.#snappy;
    const position = snappy.position;
    const headBytes = 1 + varintSize(seriesBytes);
    if (seriesBytes === this.#seriesBytes && position - this.#seriesAt < COPY_REACH) {
      snappy.copy(this.#seriesAt, headBytes);
    } else {
      const at = snappy.literal(headBytes);
      snappy.out.bytes[at] = SERIES_TAG;
      putVarint(snappy.out.bytes, at + 1, seriesBytes);
    }
    this.#seriesBytes = seriesBytes;
    this.#seriesAt = position;
  }

  #writeSample({ valueBits }: Batch, sample: number, timeMs: number, timeBytes: number): void {
    const snappy = this.#snappy;
    const position = snappy.position;
    const from = this.#sampleAt;
    const low = valueBits[2 * sample]! | 0;
    const high = valueBits[2 * sample + 1]! | 0;
    const isLastAlike = position - from < COPY_REACH && timeBytes === this.#timeBytes;

    // A whole number's low bytes are zero, so two values mostly begin alike.
    let sameBytes = 0;
    if (isLastAlike) {
      sameBytes = low === this.#valueLow ? 4 + equalLowBytes(high, this.#valueHigh) : 0;
      snappy.copy(from, SAMPLE_HEAD_BYTES + sameBytes);
    } else {
      const at = snappy.literal(SAMPLE_HEAD_BYTES);
      snappy.out.bytes[at] = SeriesTag.samples;
      snappy.out.bytes[at + 1] = 1 + VALUE_BYTES + timeBytes;
      snappy.out.bytes[at + 2] = SampleTag.value;
    }
    if (sameBytes === 0) {
      const at = snappy.literal(VALUE_BYTES);
      snappy.out.view.setInt32(at, low, true);
      snappy.out.view.setInt32(at + 4, high, true);
    } else if (sameBytes < VALUE_BYTES) {
      let at = snappy.literal(VALUE_BYTES - sameBytes);
      for (let byte = sameBytes - 4; byte < 4; byte++) snappy.out.bytes[at++] = high >> (8 * byte);
    }
    if (isLastAlike && timeMs === this.#timeMs) {
      snappy.copy(from + SAMPLE_HEAD_BYTES + VALUE_BYTES, timeBytes);
    } else {
      const at = snappy.literal(timeBytes);
      snappy.out.bytes[at] = SampleTag.timestamp;
      putVarint(snappy.out.bytes, at + 1, timeMs);
    }
    this.#sampleAt = position;
    this.#valueLow = low;
    this.#valueHigh = high;
    this.#timeMs = timeMs;
    this.#timeBytes = timeBytes;
  }

  #prepareExtras({ batch, point, part, sample }: Rows): void {
    const out = this.#extras;
    const append = (id: number): void => out.append(batch.text, batch.textStart[id]!, batch.textStart[id + 1]!);
    for (const exemplar of this.#exemplars?.get(sample) ?? []) {
      const start = out.begin(SeriesTag.exemplars);
      labelIdsOf(batch, batch.exemplarSet[exemplar]!).forEach(append);
      out.doubleField(ExemplarTag.value, batch.exemplarValue[exemplar]!);
      out.varintField(ExemplarTag.timestamp, batch.exemplarTimeMs[exemplar]!);
      out.end(start);
    }
    if (part === Part.Native) {
      const start = out.begin(SeriesTag.histograms);
      append(batch.values[sample]!);
      out.varintField(HISTOGRAM_TIME_TAG, batch.pointTimeMs[point]!);
      out.end(start);
    }
  }
}

function recompressed(body: Buffer): Buffer {
  const plain = uncompressSync(body, { asBuffer: true }) as Buffer;
  const packed = compressSync(plain);
  // The library leaves room for the worst case, which would be held for as long as the request.
  const fitted = Buffer.from(packed);
  release(plain);
  release(packed);
  return fitted;
}

/** How many of two words' bytes are equal, from the low end. */
function equalLowBytes(left: number, right: number): number {
  const difference = left ^ right;
  return difference === 0 ? 4 : (31 - Math.clz32(difference & -difference)) >> 3;
}
