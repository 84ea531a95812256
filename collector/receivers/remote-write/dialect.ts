import type { Point } from '../../batch/builder.ts';

/** Where the parts of one series lie in the request. Other fields may stand between its labels. */
export class SeriesSpans {
  labelsStart = 0;
  labelsEnd = 0;
  /** No sample, histogram or exemplar starts before this. */
  dataStart = 0;
}

/** What differs between the two versions: the numbers of some fields, and how labels and metadata are written. */
export interface Dialect {
  /** `foreignSeries` is where the other version has its series. */
  readonly tags: Readonly<Record<'series' | 'foreignSeries' | 'histograms' | 'exemplars', number>>;
  /** Called with the reader at the start of a request. */
  begin(): void;
  /** Reads the series at the reader's position for its family, label set and spans. */
  identify(end: number, point: Point, spans: SeriesSpans): void;
  /** Reads the exemplar at the reader's position for its label set, or a `Rejection`. */
  exemplarSet(end: number): number;
}
