import { NONE } from '../../batch/batch.ts';
import type { BatchBuilder, Point } from '../../batch/builder.ts';
import { UNSTATED } from '../../batch/meaning.ts';
import { Rejection } from '../../batch/rejection.ts';
import type { ProtoReader } from '../../wire/proto-reader.ts';
import { REMOTE_WRITE } from '../../wire/remote-write.ts';
import { tagsOf } from '../../wire/schema.ts';
import { MISS, SpanCache } from '../../wire/span-cache.ts';
import { isNameKey, LabelPair } from '../prometheus/label-pair.ts';
import { RecentLabels } from '../prometheus/recent-labels.ts';
import { SetTable } from '../prometheus/set-table.ts';
import type { Dialect, SeriesSpans } from './dialect.ts';

const SeriesTag = tagsOf(REMOTE_WRITE, 'SeriesV1');
const EXEMPLAR_LABELS_TAG = tagsOf(REMOTE_WRITE, 'ExemplarV1').labels;
const NO_FAMILY = -0x4000_0000;

/** Version 1 spells out every label of every series. It ties no metadata to a series, so none is read. */
export class Version1 implements Dialect {
  readonly tags = {
    series: tagsOf(REMOTE_WRITE, 'RequestV1').timeseries,
    foreignSeries: tagsOf(REMOTE_WRITE, 'RequestV2').timeseries,
    histograms: SeriesTag.histograms,
    exemplars: SeriesTag.exemplars,
  };
  readonly #reader: ProtoReader;
  readonly #builder: BatchBuilder;
  readonly #sets: SetTable;
  readonly #pair = new LabelPair();
  /** Both hold what `#decode` gives. */
  readonly #recent = new RecentLabels();
  readonly #known = new SpanCache();
  /** The labels after a leading name are guessed as one, for their set. */
  readonly #recentSets = new RecentLabels();

  constructor(reader: ProtoReader, builder: BatchBuilder) {
    this.#reader = reader;
    this.#builder = builder;
    this.#sets = new SetTable(builder);
  }

  begin(): void {
    this.#sets.begin();
    this.#recent.clear();
    this.#recentSets.clear();
    this.#known.clear();
  }

  identify(end: number, point: Point, spans: SeriesSpans): void {
    const reader = this.#reader;
    const recent = this.#recent;
    const sets = this.#sets;
    let family = NO_FAMILY;
    let afterName = end;
    let guessed = MISS;
    spans.labelsStart = spans.labelsEnd = reader.pos;
    spans.dataStart = end;
    for (let place = 0; reader.pos < end;) {
      const start = reader.pos;
      let decoded = reader.bytes[start] === SeriesTag.labels ? recent.take(reader, place, end) : MISS;
      if (decoded === MISS) {
        const tag = reader.varint(end);
        if (tag !== SeriesTag.labels) {
          spans.dataStart = Math.min(spans.dataStart, start);
          reader.skip(tag, end);
          continue;
        }
        decoded = this.#read(reader.enter(end));
        recent.remember(place, start, reader.pos, decoded);
      }
      if ((decoded & 1) === 0) sets.add(decoded >> 1);
      else family = family === NO_FAMILY ? decoded >> 1 : Rejection.DuplicateLabel;
      if (place++ === 0 && family >= 0) {
        afterName = reader.pos;
        guessed = this.#recentSets.take(reader, 0, end);
        if (guessed !== MISS) place += sets.resume(guessed);
      }
      spans.labelsEnd = reader.pos;
    }
    point.family = family === NO_FAMILY ? Rejection.EmptyMetricName : family;
    point.set = sets.finish();
    const isOnlyLabels = afterName < spans.labelsEnd && spans.labelsEnd <= spans.dataStart && family >= 0;
    if (isOnlyLabels && point.set >= 0 && point.set !== guessed) {
      this.#recentSets.remember(0, afterName, spans.labelsEnd, point.set);
    }
  }

  exemplarSet(end: number): number {
    const reader = this.#reader;
    const { sets } = this.#builder;
    for (let pairEnd; (pairEnd = reader.seek(EXEMPLAR_LABELS_TAG, end)) >= 0;) {
      sets.add(this.#labelOf(this.#pair.read(reader, pairEnd)));
    }
    return sets.finishAlone();
  }

  #read(end: number): number {
    const reader = this.#reader;
    const known = this.#known.find(reader, reader.pos, end);
    if (known === MISS) return this.#known.store(this.#decode(this.#pair.read(reader, end)));
    reader.pos = end;
    return known;
  }

  /** Twice a label's id, or for `__name__`, twice its family's and one. */
  #decode(pair: LabelPair): number {
    const reader = this.#reader;
    const builder = this.#builder;
    if (!isNameKey(reader, pair.nameStart, pair.nameEnd)) return 2 * this.#labelOf(pair);
    const names = builder.dictionary.metricNamesFromBytes(reader, pair.valueStart, pair.valueEnd, 1, 'verbatim');
    return 2 * builder.family(names, NONE, NONE, NONE, UNSTATED) + 1;
  }

  #labelOf({ nameStart, nameEnd, valueStart, valueEnd }: LabelPair): number {
    // One series may have millions of labels before it has a point.
    this.#builder.checkSizeAfter(1);
    return this.#builder.dictionary.labelFromBytes(this.#reader, nameStart, nameEnd, valueStart, valueEnd, 'verbatim');
  }
}
