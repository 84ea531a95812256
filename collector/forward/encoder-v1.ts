import { compressSync, uncompressSync } from 'snappy';
import { NONE, Part, type Batch } from '../batch/batch.ts';
import type { Description } from '../batch/meaning.ts';
import { labelIdsOf } from '../batch/read.ts';
import { bytesOf, release } from '../wire/bytes.ts';
import { ProtoWriter, varintSize } from '../wire/proto-writer.ts';
import { REMOTE_WRITE } from '../wire/remote-write.ts';
import { tagsOf } from '../wire/schema.ts';
import { NOWHERE, SnappyWriter } from '../wire/snappy-writer.ts';
import { encodeDescriptions } from './descriptions.ts';
import type { Encoder } from './encoder.ts';
import { FIRST_RUN, LabelCopier, LAST_RUN, MIDDLE_RUN } from './label-copier.ts';
import { exemplarsBySample, type Rows } from './rows.ts';
import { MAX_TIME_BYTES, SampleCopier } from './sample-copier.ts';

const SERIES_TAG = tagsOf(REMOTE_WRITE, 'RequestV1').timeseries;
const SeriesTag = tagsOf(REMOTE_WRITE, 'SeriesV1');
const ExemplarTag = tagsOf(REMOTE_WRITE, 'ExemplarV1');
const HISTOGRAM_TIME_TAG = tagsOf(REMOTE_WRITE, 'Histogram').timestamp;

/** A Batch knows nothing of the labels in the one before. Below this size, a general compressor finds enough of those. */
const SMALL_BATCH_ROWS = 50;

// The words that are kept for the last series of each size.
const SIZE = 0;
const AT = 1;
/** Its `__name__` label if that came first, or else `NONE`. */
const NAME = 2;
const HEAD_WORDS = 4;
const SIZES = 64;

/**
 * Writes remote write 1, already compressed. A series is
 *
 *   head | labels | `__name__` | labels | `le` | labels | sample head | value | time
 *
 * and each piece that has been written before is a copy. Adjacent copies merge, so a run of alike series costs
 * little more than what differs between them.
 */
export class EncoderV1 implements Encoder {
  readonly version = 1;
  readonly headers = { 'content-type': 'application/x-protobuf', 'x-prometheus-remote-write-version': '0.1.0' };
  readonly #snappy = new SnappyWriter();
  readonly #labels = new LabelCopier(this.#snappy);
  readonly #samples = new SampleCopier(this.#snappy);
  /** The current series' exemplars and native histogram, which are rare enough to be plain literals. */
  readonly #extras = new ProtoWriter();
  #seriesCount = 0;
  #batchCount = 0;
  #batch: Batch | undefined;
  #exemplars: Map<number, number[]> | undefined;

  readonly #heads = new Int32Array(HEAD_WORDS * SIZES);
  // The last series' labels, from which new ones borrow their beginnings.
  #nameLabel = NONE;
  #boundLabel = NONE;

  encode(rows: Rows, descriptions: readonly Description[], maxBytes: number): Buffer {
    const snappy = this.#snappy;
    snappy.begin();
    this.#samples.begin();
    this.#extras.clear();
    this.#seriesCount = this.#batchCount = 0;
    this.#writeRows(rows, maxBytes);
    this.#samples.finish();
    this.#batch = this.#exemplars = undefined;
    if (descriptions.length > 0) {
      const metadata = Buffer.from(encodeDescriptions(descriptions));
      snappy.makeRoom(metadata.length);
      snappy.literal(bytesOf(metadata), 0, metadata.length);
    }
    const body = snappy.finish();
    const isFromSmallBatches = this.#batchCount > 1 && this.#seriesCount < SMALL_BATCH_ROWS * this.#batchCount;
    return isFromSmallBatches ? recompressed(body) : body;
  }

  /** Nothing follows the loop, since V8 compiles it while it runs, before what follows has ever been run. */
  #writeRows(rows: Rows, maxBytes: number): void {
    for (; this.#snappy.position < maxBytes && rows.next(); this.#seriesCount++) {
      if (rows.batch !== this.#batch) this.#beginBatch(rows.batch);
      this.#writeSeries(rows);
    }
  }

  #beginBatch(batch: Batch): void {
    this.#batchCount++;
    this.#batch = batch;
    this.#exemplars = exemplarsBySample(batch);
    this.#labels.begin(batch);
    this.#heads.fill(NOWHERE);
    this.#nameLabel = this.#boundLabel = NONE;
  }

  #writeSeries(rows: Rows): void {
    const { batch, set, nameLabel, boundLabel, point, sample } = rows;
    const labels = this.#labels;
    const samples = this.#samples;
    const extras = this.#extras;
    const hasSample = rows.part < Part.Native;
    if (!hasSample || this.#exemplars !== undefined) this.#prepareExtras(rows);

    const labelBytes = labels.sizeOfSet(set) + labels.sizeOf(nameLabel) + labels.sizeOf(boundLabel);
    const sampleBytes = hasSample ? samples.sizeAt(batch.pointTimeMs[point]!) : 0;
    this.#writeUpToName(labelBytes + sampleBytes + extras.length, set, nameLabel);
    labels.writeRun(set, MIDDLE_RUN);
    if (boundLabel !== NONE) {
      labels.writeLabel(boundLabel, this.#boundLabel);
      this.#boundLabel = boundLabel;
    }
    labels.writeRun(set, LAST_RUN);
    if (hasSample) samples.write(batch, point, sample);
    if (!hasSample || extras.length > 0) this.#writeExtras();
  }

  /** The last series of this size has the same head, and often the same name after it and the same time before it. */
  #writeUpToName(seriesBytes: number, set: number, nameLabel: number): void {
    const snappy = this.#snappy;
    const labels = this.#labels;
    const heads = this.#heads;
    const slot = HEAD_WORDS * (seriesBytes & (SIZES - 1));
    const from = heads[slot + SIZE] === seriesBytes ? heads[slot + AT]! : NOWHERE;
    const headBytes = 1 + varintSize(seriesBytes);
    snappy.makeRoom(MAX_TIME_BYTES + headBytes + seriesBytes);
    this.#samples.finish(from);

    const { position } = snappy;
    const isCopy = snappy.reaches(from);
    if (isCopy) snappy.copy(from, headBytes);
    else snappy.literalField(SERIES_TAG, seriesBytes);
    const isNameFirst = !labels.writeRun(set, FIRST_RUN);
    if (isCopy && isNameFirst && heads[slot + NAME] === nameLabel)
      snappy.copy(from + headBytes, labels.sizeOf(nameLabel));
    else labels.writeLabel(nameLabel, this.#nameLabel);
    this.#nameLabel = nameLabel;
    heads[slot + SIZE] = seriesBytes;
    heads[slot + AT] = position;
    heads[slot + NAME] = isNameFirst ? nameLabel : NONE;
  }

  #writeExtras(): void {
    const extras = this.#extras;
    this.#samples.finish();
    this.#snappy.literal(extras, 0, extras.length);
    this.#samples.interrupt();
    extras.length = 0;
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
