import type { BatchBuilder } from '../../batch/builder.ts';
import { tooLarge } from '../../wire/request-error.ts';
import { Distributions } from './distributions.ts';
import type { GroupingKey } from './grouping-key.ts';
import { PushLabels } from './labels.ts';
import type { Metric } from './metric.ts';
import { PushSeries } from './series.ts';
import { TrpcMetrics } from './trpc.ts';

/** Each name takes an object, so more than this are refused before they fill the heap. */
const MAX_NAMES = 250_000;

/** What the readers of all formats build a push with. It is reused, like the builder. */
export class PushState {
  readonly builder: BatchBuilder;
  readonly labels: PushLabels;
  readonly series: PushSeries;
  readonly distributions: Distributions;
  #trpc: TrpcMetrics | undefined;
  #names = 0;

  constructor(builder: BatchBuilder) {
    this.builder = builder;
    this.labels = new PushLabels(builder);
    this.series = new PushSeries(builder);
    this.distributions = new Distributions(builder, this.series, this.labels.sets);
  }

  begin(key: GroupingKey): void {
    this.labels.begin(key);
    this.series.begin();
    this.distributions.begin();
    this.#trpc = undefined;
    this.#names = 0;
  }

  newNameId(): number {
    if (this.#names === MAX_NAMES) throw tooLarge(`a push has over ${MAX_NAMES} metric names`);
    return this.#names++;
  }

  /** The metric that a series belongs to, once its labels are read. */
  metricOfSeries(declared: Metric): Metric {
    if (!declared.isTrpc) return declared;
    this.#trpc ??= new TrpcMetrics(this.builder, () => this.newNameId());
    return this.#trpc.resolve(declared, this.labels);
  }
}
