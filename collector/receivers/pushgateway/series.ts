import { Point, type BatchBuilder, type Distribution } from '../../batch/builder.ts';
import type { Bytes } from '../../wire/bytes.ts';
import { malformed, quote } from '../../wire/request-error.ts';
import { SUFFIXES, type Suffix } from '../prometheus/meanings.ts';
import { TupleTable } from '../prometheus/tables.ts';
import type { Metric } from './metric.ts';

export interface Exemplar {
  set: number;
  value: number;
  timeMs: number;
}

/** Adds a push's samples to the builder, and refuses a second one for a series and time, as a backend would. */
export class PushSeries {
  /** Set its `set` and times before each call. */
  readonly point = new Point();
  readonly #builder: BatchBuilder;
  readonly #seen = new TupleTable();

  constructor(builder: BatchBuilder) {
    this.#builder = builder;
  }

  begin(): void {
    this.#seen.clear();
  }

  addNumber(metric: Metric, suffix: Suffix, value: number): void {
    this.#claim(metric, suffix);
    this.point.family = metric.seriesFamily(this.#builder, suffix);
    this.#builder.addNumber(this.point, value);
  }

  addNativeHistogram(metric: Metric, message: Bytes, length: number): void {
    this.#claim(metric, '');
    this.point.family = metric.seriesFamily(this.#builder, '');
    this.#builder.addNativeHistogram(this.point, message, 0, length);
  }

  /** Returns whether the point was kept; if not, the push will be refused. */
  addWhole(metric: Metric, distribution: Distribution): boolean {
    this.#claim(metric, '_count');
    this.point.family = metric.wholeFamily(this.#builder);
    if (metric.type === 'summary') return this.#builder.addSummary(this.point, distribution);
    return this.#builder.addHistogram(this.point, distribution);
  }

  /** Attaches an exemplar to what was just added. */
  addExemplar({ set, value, timeMs }: Exemplar): void {
    this.#builder.addExemplar(set, value, timeMs);
  }

  #claim(metric: Metric, suffix: Suffix): void {
    const name = metric.nameId * SUFFIXES.length + (suffix === '' ? 0 : SUFFIXES.indexOf(suffix));
    this.#seen.intern(name, this.point.set, this.point.timeMs);
    if (this.#seen.isNew) return;
    const note = 'labels that the path sets do not tell series apart';
    throw malformed(`${quote(metric.name + suffix)} has two samples with the same labels and time; ${note}`);
  }
}
