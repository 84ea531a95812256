import { NONE, Part, type Batch } from '../batch/batch.ts';
import type { Description } from '../batch/meaning.ts';
import { labelIdsOf } from '../batch/read.ts';
import { copyBytes } from '../wire/bytes.ts';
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
  #set = -1;
  #nameLabel = NONE;
  #boundLabel = NONE;
  #seriesBytes = 0;
  #seriesAt = NOWHERE;
  readonly #runBytes = new Int32Array(3);
  readonly #runAt = new Int32Array(3);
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
    while (snappy.position < maxBytes && rows.next()) {
      if (rows.batch !== this.#batch) this.#beginBatch(rows.batch);
      this.#writeSeries(rows);
    }
    this.#batch = this.#exemplars = undefined;
    if (descriptions.length > 0) {
      const metadata = encodeDescriptions(descriptions);
      const at = snappy.literal(metadata.length);
      snappy.out.bytes.set(metadata, at);
    }
    return snappy.finish();
  }

  #beginBatch(batch: Batch): void {
    this.#batch = batch;
    this.#exemplars = exemplarsBySample(batch);
    this.#labels.begin(batch);
    this.#set = -1;
    this.#nameLabel = this.#boundLabel = NONE;
  }

  #writeSeries(rows: Rows): void {
    const { batch, set, nameLabel, boundLabel } = rows;
    const { textStart } = batch;
    const snappy = this.#snappy;
    const extras = this.#extras;
    const runBytes = this.#runBytes;
    const isNative = rows.part === Part.Native;
    const hasSample = rows.part < Part.Native;
    const timeMs = batch.pointTimeMs[rows.point]!;
    const timeBytes = timeMs === this.#timeMs ? this.#timeBytes : 1 + varintSize(timeMs);
    if (set !== this.#set) this.#measureRuns(batch, set);
    if (isNative || this.#exemplars !== undefined) this.#prepareExtras(rows);

    const ownLabelBytes =
      textStart[nameLabel + 1]! - textStart[nameLabel]! + textStart[boundLabel + 1]! - textStart[boundLabel]!;
    const sampleBytes = hasSample ? SAMPLE_HEAD_BYTES + VALUE_BYTES + timeBytes : 0;
    const seriesBytes = runBytes[0]! + runBytes[1]! + runBytes[2]! + ownLabelBytes + sampleBytes + extras.length;
    // Every piece of the last series is then within reach, wherever in this one it is wanted.
    const isLastNear = snappy.position + seriesBytes - this.#seriesAt < COPY_REACH - 8;
    this.#writeHead(seriesBytes, isLastNear);

    const isRepeat = isLastNear && set === this.#set;
    this.#writeRun(batch, set, 0, batch.setStart[set]!, batch.setNameAt[set]!, isRepeat);
    this.#labels.write(nameLabel, this.#nameLabel);
    this.#writeRun(batch, set, 1, batch.setNameAt[set]!, batch.setBoundAt[set]!, isRepeat);
    if (boundLabel !== NONE) this.#labels.write(boundLabel, this.#boundLabel);
    this.#writeRun(batch, set, 2, batch.setBoundAt[set]!, batch.setStart[set + 1]!, isRepeat);
    this.#set = set;
    this.#nameLabel = nameLabel;
    this.#boundLabel = boundLabel;

    if (hasSample) this.#writeSample(batch, rows.sample, timeMs, timeBytes);
    if (extras.length > 0) copyBytes(extras, 0, extras.length, snappy.out, snappy.literal(extras.length));
    extras.length = 0;
  }

  #measureRuns({ setStart, setNameAt, setBoundAt, setLabels, textStart }: Batch, set: number): void {
    const runBytes = this.#runBytes;
    const nameAt = setNameAt[set]!;
    const boundAt = setBoundAt[set]!;
    runBytes[0] = runBytes[1] = runBytes[2] = 0;
    for (let at = setStart[set]!; at < setStart[set + 1]!; at++) {
      const label = setLabels[at]!;
      runBytes[Number(at >= nameAt) + Number(at >= boundAt)]! += textStart[label + 1]! - textStart[label]!;
    }
  }

  #writeHead(seriesBytes: number, isLastNear: boolean): void {
    const snappy = this.#snappy;
    const position = snappy.position;
    const headBytes = 1 + varintSize(seriesBytes);
    if (isLastNear && seriesBytes === this.#seriesBytes) {
      snappy.copy(this.#seriesAt, headBytes);
    } else {
      const at = snappy.literal(headBytes);
      snappy.out.bytes[at] = SERIES_TAG;
      putVarint(snappy.out.bytes, at + 1, seriesBytes);
    }
    this.#seriesBytes = seriesBytes;
    this.#seriesAt = position;
  }

  #writeRun(
    { setStart, setLabels }: Batch,
    set: number,
    run: number,
    start: number,
    end: number,
    isRepeat: boolean,
  ): void {
    if (start === end) return;
    const position = this.#snappy.position;
    if (isRepeat) {
      this.#snappy.copy(this.#runAt[run]!, this.#runBytes[run]!);
    } else {
      const toNeighbour = this.#set < 0 ? 0 : setStart[this.#set]! - setStart[set]!;
      for (let at = start; at < end; at++) {
        this.#labels.write(setLabels[at]!, at + toNeighbour < setLabels.length ? setLabels[at + toNeighbour]! : NONE);
      }
    }
    this.#runAt[run] = position;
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

/** How many of two words' bytes are equal, from the low end. */
function equalLowBytes(left: number, right: number): number {
  const difference = left ^ right;
  return difference === 0 ? 4 : (31 - Math.clz32(difference & -difference)) >> 3;
}
