/** Turns a window's sums into points. */
import { STAT_LABELS } from '../../../contract/tars-config.ts';
import { NONE } from '../../batch/batch.ts';
import { Distribution, namesOf, Point, type BatchBuilder } from '../../batch/builder.ts';
import { additive, type PackedMeaning } from '../../batch/meaning.ts';
import { BucketSum } from '../bucket-sum.ts';
import { LabelCache } from './label-cache.ts';
import type { Role, View } from './stat-views.ts';

const COUNTER = additive('number', 'counter', 'delta');
const HISTOGRAM = additive('histogram', 'histogram', 'delta');
/** Worst first. Tars has one histogram for all outcomes, which is filed under the worst that occurred. */
const OUTCOMES = ['exception', 'timeout', 'success'] as const;

interface Families {
  total: number;
  seconds: number;
}

const buckets = new BucketSum();
const distribution = new Distribution();

/** Fills one Batch. */
export class StatSeries {
  readonly #builder: BatchBuilder;
  readonly #intervalMs: number;
  readonly #point = new Point();
  readonly #caches: LabelCache[];
  readonly #outcomeLabels: number[];
  readonly #originals: Partial<Record<Role, Families>> = {};
  readonly #aggregates: Partial<Record<Role, Families>> = {};

  constructor(builder: BatchBuilder, timeMs: number, intervalMs: number) {
    this.#builder = builder;
    this.#intervalMs = intervalMs;
    this.#point.timeMs = timeMs;
    this.#caches = STAT_LABELS.map((name) => new LabelCache(builder.dictionary, name));
    this.#outcomeLabels = OUTCOMES.map((outcome) => builder.dictionary.label('code_type', outcome));
  }

  /** Adds up views that have the same labels. */
  add(views: readonly View[]): void {
    const builder = this.#builder;
    const point = this.#point;
    const first = views[0]!;
    const labels = first.values.map((value, index) => this.#caches[index]!.get(value));
    const { total, seconds } = this.#familiesOf(first);

    let worstSet: number | undefined;
    point.family = total;
    for (let outcome = 0; outcome < OUTCOMES.length; outcome++) {
      let calls = 0;
      for (const { tally } of views) calls += tally[OUTCOMES[outcome]!];
      if (calls === 0) continue;
      point.set = this.#setOf(labels, outcome);
      worstSet ??= point.set;
      builder.addNumber(point, calls);
    }

    let totalMs = 0;
    buckets.begin();
    for (const { tally } of views) {
      totalMs += tally.totalMs;
      for (let at = 0; at < tally.buckets.length; at += 2)
        buckets.add(tally.buckets[at]! / 1000, tally.buckets[at + 1]!);
    }
    buckets.writeTo(distribution);
    distribution.sum = totalMs / 1000;
    point.family = seconds;
    point.set = worstSet ?? this.#setOf(labels, OUTCOMES.indexOf('success'));
    builder.addHistogram(point, distribution);
  }

  #setOf(labels: readonly number[], outcome: number): number {
    const { sets } = this.#builder;
    for (const label of labels) sets.add(label);
    sets.add(this.#outcomeLabels[outcome]!);
    return sets.finish();
  }

  #familiesOf({ role, isAggregate }: View): Families {
    return isAggregate
      ? (this.#aggregates[role] ??= this.#newFamilies(`rpc_${role}_handled`, this.#intervalMs))
      : (this.#originals[role] ??= this.#newFamilies(`origin_rpc_${role}_handled`, 0));
  }

  #newFamilies(stem: string, intervalMs: number): Families {
    return {
      total: this.#family(`${stem}_total`, '1', COUNTER, intervalMs),
      seconds: this.#family(`${stem}_seconds`, 's', HISTOGRAM, intervalMs),
    };
  }

  #family(name: string, unit: string, meaning: PackedMeaning, intervalMs: number): number {
    const { dictionary } = this.#builder;
    const names = dictionary.metricNames(name, namesOf(meaning));
    return this.#builder.family(names, dictionary.string(name), dictionary.string(unit), NONE, meaning, intervalMs);
  }
}
