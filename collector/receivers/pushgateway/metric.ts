import { NONE } from '../../batch/batch.ts';
import { namesOf, type BatchBuilder } from '../../batch/builder.ts';
import { packMeaning, SUMMARY, unpackMeaning, type PackedMeaning } from '../../batch/meaning.ts';
import { explain } from '../../batch/rejection.ts';
import { spells, type Bytes } from '../../wire/bytes.ts';
import { malformed } from '../../wire/request-error.ts';
import { countsObservations, HISTOGRAM, meaningOfSeries, SUFFIXES } from '../prometheus/meanings.ts';
import type { MetricType, Suffix } from '../prometheus/meanings.ts';

const TRPC_PREFIX = 'trpc_';

/** A push is kept whole or not at all, so a `Rejection` ends it at once, while its place is still known. */
export function orRefuse(id: number, builder: BatchBuilder): number {
  if (id < 0) throw malformed(explain(id, builder.rules.limits).message);
  return id;
}

/** A family as a push declares it. It becomes one of the Batch's families for each form that its samples take. */
export class Metric {
  /** Equal for equal names, within a push. */
  readonly nameId: number;
  readonly isTrpc: boolean;
  readonly #source: Bytes;
  readonly #start: number;
  readonly #end: number;
  type: MetricType = 'unknown';
  /** Its declared type is not that of its data, or for trpc, of its `_type`. */
  isMistyped = false;
  // Dictionary ids.
  help = NONE;
  unit = NONE;
  /** Set for a metric that trpc's `_name` has renamed. */
  originalName = NONE;

  // The Batch's families, or -1.
  #bare = -1;
  #whole = -1;
  #suffixed: number[] | undefined;

  constructor(nameId: number, source: Bytes, start: number, end: number) {
    this.nameId = nameId;
    this.#source = source;
    this.#start = start;
    this.#end = end;
    this.isTrpc = spells(source, start, Math.min(start + TRPC_PREFIX.length, end), TRPC_PREFIX);
  }

  get name(): string {
    return this.#source.bytes.toString('utf8', this.#start, this.#end);
  }

  /** The same metric, for data that is not of the declared type. */
  retyped(type: MetricType): Metric {
    const copy = new Metric(this.nameId, this.#source, this.#start, this.#end);
    return Object.assign(copy, { type, help: this.help, unit: this.unit, isMistyped: true });
  }

  /** The family of single series with this ending, or of native histograms. */
  seriesFamily(builder: BatchBuilder, suffix: Suffix): number {
    if (suffix !== '') {
      return ((this.#suffixed ??= [])[SUFFIXES.indexOf(suffix)] ??= this.#addFamily(builder, suffix));
    }
    return this.#bare < 0 ? (this.#bare = this.#addFamily(builder, '')) : this.#bare;
  }

  /** The family of whole histograms or summaries. */
  wholeFamily(builder: BatchBuilder): number {
    if (this.#whole < 0) this.#whole = this.#addFamily(builder, '', this.type === 'summary' ? SUMMARY : HISTOGRAM);
    return this.#whole;
  }

  /** Call after setting `help` or `unit`, which may come after the first samples. */
  redescribe(builder: BatchBuilder): void {
    if (this.#bare >= 0) builder.redescribe(this.#bare, this.unit, this.help);
    this.#suffixed?.forEach((family, index) => {
      builder.redescribe(family, this.#unitOf(builder, SUFFIXES[index]!), this.help);
    });
  }

  #unitOf({ dictionary }: BatchBuilder, suffix: Suffix): number {
    if (suffix === '_created') return dictionary.string('s');
    return countsObservations(suffix) ? dictionary.string('1') : this.unit;
  }

  #addFamily(builder: BatchBuilder, suffix: Suffix, meaning = meaningOfSeries(this.type, suffix)): number {
    const { dictionary } = builder;
    const names =
      suffix === ''
        ? dictionary.metricNamesFromBytes(this.#source, this.#start, this.#end, namesOf(meaning), 'escape')
        : dictionary.metricNames(this.name + suffix, 1, 'escape');
    // A `_created` series is a gauge of its own, so it does not share the family's name.
    const originalName =
      suffix === '_created'
        ? dictionary.string(this.name + suffix)
        : this.originalName || dictionary.originalName(names, this.#source, this.#start, this.#end);
    const isInDoubt = this.isMistyped && this.originalName !== NONE;
    const unit = this.#unitOf(builder, suffix);
    return builder.family(
      orRefuse(names, builder),
      originalName,
      unit,
      this.help,
      isInDoubt ? doubted(meaning) : meaning,
    );
  }
}

/** Such samples are forwarded, and their entry is counted as skipped. */
function doubted(meaning: PackedMeaning): PackedMeaning {
  return packMeaning({ ...unpackMeaning(meaning), temporality: 'unknown' });
}
