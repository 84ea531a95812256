import { compressSync } from 'snappy';
import { NONE, Part, type Batch } from '../batch/batch.ts';
import { isDimensionless } from '../batch/meaning.ts';
import { labelIdsOf, labelNameOf, labelValueOf, metricOf } from '../batch/read.ts';
import { ProtoWriter } from '../wire/proto-writer.ts';
import { REMOTE_WRITE, WRITE_V2_TYPE } from '../wire/remote-write.ts';
import { packed, tagsOf } from '../wire/schema.ts';
import { remoteMetadataOf } from './descriptions.ts';
import type { Encoder } from './encoder.ts';
import { exemplarsBySample, type Rows } from './rows.ts';

const RequestTag = tagsOf(REMOTE_WRITE, 'RequestV2');
const SeriesTag = tagsOf(REMOTE_WRITE, 'SeriesV2');
const SampleTag = tagsOf(REMOTE_WRITE, 'Sample');
const HistogramTag = tagsOf(REMOTE_WRITE, 'Histogram');
const ExemplarTag = tagsOf(REMOTE_WRITE, 'ExemplarV2');
const MetadataTag = tagsOf(REMOTE_WRITE, 'MetadataV2');

/** Writes remote write 2, in which each series carries its type, help, unit and start time. */
export class EncoderV2 implements Encoder {
  readonly version = 2;
  readonly headers = {
    'content-type': `application/x-protobuf;proto=${WRITE_V2_TYPE}`,
    'x-prometheus-remote-write-version': '2.0.0',
  };
  readonly #symbols = new ProtoWriter();
  readonly #series = new ProtoWriter();
  readonly #symbolRefs = new Map<string, number>();
  /** For each of the current Batch's labels: the references of its name and value, or zeros. */
  #labelRefs = new Uint32Array(0);
  #exemplars: Map<number, number[]> | undefined;
  /** The metadata of the last output name. */
  readonly #metadata = new ProtoWriter();

  encode(rows: Rows, _descriptions: unknown, maxBytes: number): Buffer {
    const symbols = this.#symbols.clear();
    const series = this.#series.clear();
    let batch: Batch | undefined;
    let nameLabel = NONE;
    this.#symbol('');
    while (symbols.length + series.length < maxBytes && rows.next()) {
      // Version 2 forbids a series with no sample.
      if (rows.part === Part.Exemplars) {
        rows.passedOver.push(rows.row);
        continue;
      }
      if (rows.batch !== batch) {
        batch = rows.batch;
        nameLabel = NONE;
        this.#labelRefs = new Uint32Array(2 * batch.textStart.length);
        this.#exemplars = exemplarsBySample(batch);
      }
      if (rows.nameLabel !== nameLabel) this.#prepareMetadata(rows);
      nameLabel = rows.nameLabel;
      this.#writeSeries(rows);
    }
    this.#symbolRefs.clear();
    symbols.append(series, 0, series.length);
    return compressSync(symbols.written);
  }

  #symbol(text: string): number {
    let ref = this.#symbolRefs.get(text);
    if (ref === undefined) {
      ref = this.#symbolRefs.size;
      this.#symbolRefs.set(text, ref);
      this.#symbols.stringField(RequestTag.symbols, text);
    }
    return ref;
  }

  #writeLabel(batch: Batch, label: number): void {
    const refs = this.#labelRefs;
    this.#series.varint((refs[2 * label] ||= this.#symbol(labelNameOf(batch, label))));
    this.#series.varint((refs[2 * label + 1] ||= this.#symbol(labelValueOf(batch, label))));
  }

  #prepareMetadata({ batch, family, part }: Rows): void {
    // Metadata describes the family here, so a histogram's buckets and count have its unit too.
    const { type, help, unit } = remoteMetadataOf(metricOf(batch, family, isDimensionless(part) ? Part.Sum : part));
    const out = this.#metadata.clear();
    const start = out.begin(SeriesTag.metadata);
    out.varintField(MetadataTag.type, type);
    out.varintField(MetadataTag.helpRef, this.#symbol(help));
    out.varintField(MetadataTag.unitRef, this.#symbol(unit));
    out.end(start);
  }

  #writeSeries(rows: Rows): void {
    const { batch, set } = rows;
    const out = this.#series;
    const series = out.begin(RequestTag.timeseries);
    const refs = out.begin(packed(SeriesTag.labelRefs));
    const end = batch.setStart[set + 1]!;
    for (let at = batch.setStart[set]!; at <= end; at++) {
      if (at === batch.setNameAt[set]) this.#writeLabel(batch, rows.nameLabel);
      if (at === batch.setBoundAt[set] && rows.boundLabel !== NONE) this.#writeLabel(batch, rows.boundLabel);
      if (at < end) this.#writeLabel(batch, batch.setLabels[at]!);
    }
    out.end(refs);
    this.#writeSample(rows);
    for (const exemplar of this.#exemplars?.get(rows.sample) ?? []) this.#writeExemplar(batch, exemplar);
    out.append(this.#metadata, 0, this.#metadata.length);
    out.end(series);
  }

  #writeSample({ batch, point, part, sample }: Rows): void {
    const out = this.#series;
    const isNative = part === Part.Native;
    const start = out.begin(isNative ? SeriesTag.histograms : SeriesTag.samples);
    if (isNative) {
      const message = batch.values[sample]!;
      out.append(batch.text, batch.textStart[message]!, batch.textStart[message + 1]!);
    } else {
      out.bitsField(SampleTag.value, batch.valueBits[2 * sample]!, batch.valueBits[2 * sample + 1]!);
    }
    out.varintField(isNative ? HistogramTag.timestamp : SampleTag.timestamp, batch.pointTimeMs[point]!);
    const startMs = batch.pointStartMs[point]!;
    if (startMs !== 0) out.varintField(isNative ? HistogramTag.startTimestamp : SampleTag.startTimestamp, startMs);
    out.end(start);
  }

  #writeExemplar(batch: Batch, exemplar: number): void {
    const out = this.#series;
    const start = out.begin(SeriesTag.exemplars);
    const refs = out.begin(packed(ExemplarTag.labelRefs));
    for (const label of labelIdsOf(batch, batch.exemplarSet[exemplar]!)) this.#writeLabel(batch, label);
    out.end(refs);
    out.doubleField(ExemplarTag.value, batch.exemplarValue[exemplar]!);
    out.varintField(ExemplarTag.timestamp, batch.exemplarTimeMs[exemplar]!);
    out.end(start);
  }
}
