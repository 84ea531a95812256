import { NONE } from '../../batch/batch.ts';
import type { BatchBuilder, Point } from '../../batch/builder.ts';
import { IdColumn } from '../../batch/columns.ts';
import { UNSTATED } from '../../batch/meaning.ts';
import { Rejection } from '../../batch/rejection.ts';
import type { ProtoReader } from '../../wire/proto-reader.ts';
import { METRIC_TYPES, REMOTE_WRITE } from '../../wire/remote-write.ts';
import { packed, tagsOf } from '../../wire/schema.ts';
import { countsObservations, meaningOfSeries, suffixOf } from '../prometheus/meanings.ts';
import { SetTable } from '../prometheus/set-table.ts';
import { TupleTable } from '../prometheus/tables.ts';
import type { Dialect, SeriesSpans } from './dialect.ts';
import { Symbols } from './symbols.ts';

const SeriesTag = tagsOf(REMOTE_WRITE, 'SeriesV2');
const MetadataTag = tagsOf(REMOTE_WRITE, 'MetadataV2');
/** A series and an exemplar have their references under the same number. */
const isRefs = (tag: number): boolean => tag === packed(SeriesTag.labelRefs) || tag === SeriesTag.labelRefs;
const NO_REF = -1;

/** Version 2 refers to a table of strings, and each series carries its type, help and unit. */
export class Version2 implements Dialect {
  readonly tags = {
    series: tagsOf(REMOTE_WRITE, 'RequestV2').timeseries,
    foreignSeries: tagsOf(REMOTE_WRITE, 'RequestV1').timeseries,
    histograms: SeriesTag.histograms,
    exemplars: SeriesTag.exemplars,
  };
  readonly #reader: ProtoReader;
  readonly #builder: BatchBuilder;
  readonly #symbols: Symbols;
  readonly #sets: SetTable;
  readonly #familyKeys = new TupleTable();
  readonly #families = new IdColumn();

  /** A name whose value is yet to be read; references need not be packed into one field. */
  #keyRef = NO_REF;
  // Of the series being read.
  #nameRef = NO_REF;
  #type = 0;
  #helpRef = 0;
  #unitRef = 0;
  #isNative = false;

  constructor(reader: ProtoReader, builder: BatchBuilder) {
    this.#reader = reader;
    this.#builder = builder;
    this.#symbols = new Symbols(reader, builder);
    this.#sets = new SetTable(builder);
  }

  begin(): void {
    this.#sets.begin();
    this.#familyKeys.clear();
    this.#families.clear();
    this.#keyRef = NO_REF;
    this.#symbols.begin();
  }

  identify(end: number, point: Point, spans: SeriesSpans): void {
    const reader = this.#reader;
    this.#nameRef = NO_REF;
    this.#type = this.#helpRef = this.#unitRef = 0;
    this.#isNative = false;
    spans.labelsStart = spans.labelsEnd = reader.pos;
    spans.dataStart = end;
    while (reader.pos < end) {
      const start = reader.pos;
      const tag = reader.varint(end);
      if (isRefs(tag)) {
        this.#readRefs(reader.enterNumbers(tag, end));
        spans.labelsEnd = reader.pos;
      } else if (tag === SeriesTag.metadata) {
        this.#readMetadata(reader.enter(end));
      } else {
        this.#isNative ||= tag === SeriesTag.histograms;
        spans.dataStart = Math.min(spans.dataStart, start);
        reader.skip(tag, end);
      }
    }
    this.#sets.add(this.#endRefs());
    point.set = this.#sets.finish();
    point.family = this.#family();
    // The cause of a missing name may well be the set's.
    if (point.family < 0 && point.set < 0) point.family = point.set;
  }

  exemplarSet(end: number): number {
    const reader = this.#reader;
    const { sets } = this.#builder;
    while (reader.pos < end) {
      const tag = reader.varint(end);
      if (!isRefs(tag)) {
        reader.skip(tag, end);
        continue;
      }
      for (const runEnd = reader.enterNumbers(tag, end); reader.pos < runEnd;) {
        const ref = reader.varint(runEnd);
        if (this.#keyRef !== NO_REF) sets.add(this.#symbols.label(this.#keyRef, ref));
        this.#keyRef = this.#keyRef === NO_REF ? ref : NO_REF;
      }
    }
    sets.add(this.#endRefs());
    return sets.finishAlone();
  }

  #readRefs(end: number): void {
    const reader = this.#reader;
    const symbols = this.#symbols;
    let keyRef = this.#keyRef;
    while (reader.pos < end) {
      const ref = reader.varint(end);
      if (keyRef === NO_REF) {
        keyRef = ref;
        continue;
      }
      if (!symbols.isNameKey(keyRef)) this.#sets.add(symbols.label(keyRef, ref));
      else if (this.#nameRef === NO_REF) this.#nameRef = ref;
      else this.#sets.add(Rejection.DuplicateLabel);
      keyRef = NO_REF;
    }
    this.#keyRef = keyRef;
  }

  /** `NONE`, or a `Rejection` if a name was left without a value. */
  #endRefs(): number {
    const isPaired = this.#keyRef === NO_REF;
    this.#keyRef = NO_REF;
    return isPaired ? NONE : Rejection.BadReference;
  }

  #readMetadata(end: number): void {
    const reader = this.#reader;
    while (reader.pos < end) {
      const tag = reader.varint(end);
      if (tag === MetadataTag.type) this.#type = reader.varint(end);
      else if (tag === MetadataTag.helpRef) this.#helpRef = reader.varint(end);
      else if (tag === MetadataTag.unitRef) this.#unitRef = reader.varint(end);
      else reader.skip(tag, end);
    }
    if (this.#type >= METRIC_TYPES.length) this.#type = 0;
  }

  #family(): number {
    if (this.#nameRef === NO_REF) return Rejection.EmptyMetricName;
    if (Math.max(this.#nameRef, this.#helpRef, this.#unitRef) >= this.#symbols.count) return Rejection.BadReference;
    const kind = 2 * (this.#unitRef * METRIC_TYPES.length + this.#type) + Number(this.#isNative);
    const entry = this.#familyKeys.intern(this.#nameRef, this.#helpRef, kind);
    if (this.#familyKeys.isNew) this.#families.push(this.#addFamily());
    return this.#families.items[entry]! | 0;
  }

  #addFamily(): number {
    const reader = this.#reader;
    const builder = this.#builder;
    const symbols = this.#symbols;
    const start = symbols.startOf(this.#nameRef);
    const end = symbols.endOf(this.#nameRef);
    const names = builder.dictionary.metricNamesFromBytes(reader, start, end, 1, 'verbatim');
    if (names < 0 || (this.#type | this.#helpRef | this.#unitRef) === 0) {
      return builder.family(names, NONE, NONE, NONE, UNSTATED);
    }
    const type = METRIC_TYPES[this.#type]!;
    const suffix = this.#isNative ? '' : suffixOf(type, reader, start, end);
    // Only a family of several series is known to have a name of its own; a counter's may or may not end in `_total`.
    const isPart = suffix !== '' && suffix !== '_total' && suffix !== '_info' && suffix !== '_created';
    const originalName = isPart
      ? builder.dictionary.bytes(reader, start, end - suffix.length)
      : symbols.text(this.#nameRef);
    const unit = countsObservations(suffix) ? builder.dictionary.string('1') : symbols.text(this.#unitRef);
    return builder.family(names, originalName, unit, symbols.text(this.#helpRef), meaningOfSeries(type, suffix));
  }
}
