import { IdColumn } from '../../batch/columns.ts';
import type { Bytes } from '../../wire/bytes.ts';
import { NO_ENTRY, SpanTable } from '../prometheus/tables.ts';
import type { SeriesSpans } from './dialect.ts';

/** Finds a request's latest point with the same labels as another series. It hashes nothing until it is asked. */
export class SeriesIndex {
  /** Per series: where its labels start and end, and its last point. */
  readonly #noted = new IdColumn();
  readonly #table = new SpanTable();
  readonly #points = new IdColumn();

  clear(): void {
    this.#noted.clear();
    this.#table.clear();
    this.#points.clear();
  }

  note({ labelsStart, labelsEnd }: SeriesSpans, point: number): void {
    this.#noted.push(labelsStart);
    this.#noted.push(labelsEnd);
    this.#noted.push(point);
  }

  /** A point's index, or `NO_ENTRY`. */
  find(source: Bytes, { labelsStart, labelsEnd }: SeriesSpans): number {
    const { items, length } = this.#noted;
    for (let at = 0; at < length; at += 3) {
      const entry = this.#entryOf(source, items[at]!, items[at + 1]!);
      this.#points.items[entry] = items[at + 2]!;
    }
    this.#noted.length = 0;
    const entry = this.#entryOf(source, labelsStart, labelsEnd);
    return this.#points.items[entry]! | 0;
  }

  #entryOf(source: Bytes, start: number, end: number): number {
    const entry = this.#table.intern(source, start, end);
    if (this.#table.isNew) this.#points.push(NO_ENTRY);
    return entry;
  }
}
