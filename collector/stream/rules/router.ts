import type { SkipReason } from '../../../contract/rollup-answers.ts';
import { labelsOf, metricOf, type Metric } from '../../batch/read.ts';
import { EXEMPLARS_SHAPE, NUMBER_SHAPE } from '../../batch/shapes.ts';
import { bytesOf } from '../../wire/bytes.ts';
import type { BatchHashes } from './batch-hashes.ts';
import { Condition, NAME, spellingsOf, valueOf, type Labels } from './condition.ts';
import { HashMap } from './hash-map.ts';
import type { Rule } from './rule.ts';
import { seriesIdOf, shardOf, type SeriesKey, type TotalKey } from './series.ts';
import { SetHashes } from './set-hashes.ts';
import { StableHash } from './stable-hash.ts';
import { treat, type Treatment } from './treatment.ts';

export interface Series {
  readonly id: number;
  readonly shard: number;
  /** The JSON of a `SeriesKey`. */
  readonly key: string;
  /** Left to the caller, to save it a lookup. While it is set, every route to the series has this one object. */
  track: unknown;
}

/** Where points of one family and label set go. One with a reason in `skip` has nothing else. */
export interface Route {
  readonly skip: SkipReason | undefined;
  readonly series: Series;
  readonly treatment: Treatment;
  readonly inNumerator: boolean;
  readonly inDenominator: boolean;
  /** What `value_from` gives. */
  readonly value: number | undefined;
}

/** All that matters to the rule about a family. Families that are alike in it share routes. */
interface Verdict {
  treatment: Treatment | SkipReason;
  inNumerator: boolean;
  inDenominator: boolean;
  name: string | undefined;
  isNameKept: boolean;
  total: Pick<TotalKey, 'description' | 'meaning'> | undefined;
}

interface HashedVerdict extends Verdict {
  low: number;
  high: number;
}

/** A bucket or quantile that arrives as a series of its own is never added to its siblings. */
const BOUND_LABELS = ['le', 'quantile'];
/** About what one remembered family or route takes, besides its text. */
const ENTRY_BYTES = 200;

/** Decides which series a rule puts each point in. Strings are made only for what it has not seen before. */
export class Router {
  readonly rule: Rule;
  readonly match: Condition;
  readonly numerator: Condition;
  readonly denominator: Condition;
  readonly #by: Set<string>;
  readonly #valueFrom: string[] | undefined;
  /** A running total keeps all its labels, and its description. */
  readonly #keepsAll: boolean;
  readonly #isNameUsed: boolean;
  #verdicts = new HashMap<HashedVerdict | null>();
  #routes = new HashMap<Route | null>();
  #series = new Map<string, Series>();
  readonly #maxBytes: number;
  #bytes = 0;
  #hashes!: BatchHashes;
  readonly #sets: SetHashes;
  // Neighbouring points mostly share a family.
  #familyAndShape = -1;
  #verdict: HashedVerdict | null = null;

  /** Without `isGrouping` it only tells which points the rule uses, and so has far less to remember. */
  constructor(rule: Rule, { isGrouping = true } = {}) {
    this.rule = rule;
    this.#maxBytes = (isGrouping ? 128 : 8) * 2 ** 20;
    this.match = new Condition(rule.match);
    this.numerator = new Condition(rule.numerator);
    this.denominator = new Condition(rule.denominator);
    const bounds = rule.source === 'metrics' ? BOUND_LABELS : [];
    this.#by = new Set(isGrouping ? [...rule.by.flatMap(spellingsOf), ...bounds] : []);
    this.#valueFrom = rule.value_from === undefined ? undefined : spellingsOf(rule.value_from);
    const tested = [this.match, this.numerator, this.denominator].flatMap(({ labelNames }) => labelNames);
    const names = new Set([...this.#by, ...tested, ...(this.#valueFrom ?? [])]);
    this.#keepsAll = rule.function === 'totals' && isGrouping;
    this.#sets = SetHashes.over(this.#keepsAll ? undefined : names);
    this.#isNameUsed = this.#keepsAll || names.has(NAME);
  }

  open(hashes: BatchHashes): void {
    this.#hashes = hashes;
    this.#familyAndShape = -1;
  }

  /** Null if the point's names or labels do not match. Conditions on its value are left to the caller. */
  route(point: number): Route | null {
    const hashes = this.#hashes;
    const { pointFamily, pointShape, pointSet } = hashes.batch;
    const isDistribution = pointShape[point] !== NUMBER_SHAPE && pointShape[point] !== EXEMPLARS_SHAPE;
    const familyAndShape = 2 * pointFamily[point]! + Number(isDistribution);
    if (familyAndShape !== this.#familyAndShape) {
      this.#familyAndShape = familyAndShape;
      this.#verdict = this.#verdictOf(pointFamily[point]!, isDistribution);
    }
    const verdict = this.#verdict;
    if (verdict === null) return null;

    const set = pointSet[point]!;
    const sets = this.#sets.of(hashes, set);
    const low = (sets.low + verdict.low) | 0;
    const high = (sets.high + verdict.high) | 0;
    const known = this.#routes.get(low, high);
    if (known !== undefined) return known;
    this.#makeRoom(0);
    return this.#routes.add(low, high, this.#findRoute(verdict, set));
  }

  #makeRoom(textBytes: number): void {
    if ((this.#bytes += ENTRY_BYTES + textBytes) <= this.#maxBytes) return;
    this.#verdicts = new HashMap();
    this.#routes = new HashMap();
    this.#series = new Map(this.#series.entries().filter(([, { track }]) => track !== undefined));
    this.#bytes = 0;
  }

  #verdictOf(family: number, isDistribution: boolean): HashedVerdict | null {
    const hashes = this.#hashes.start(Number(isDistribution)).addFamily(family);
    if (this.#keepsAll) hashes.addText(hashes.batch.familyDescription[family]!);
    const { low, high, batch } = hashes;
    const known = this.#verdicts.get(low, high);
    if (known !== undefined) return known;
    const verdict = this.#judge(metricOf(batch, family), batch.familyMeaning[family]!, isDistribution);
    this.#makeRoom(verdict === null ? 0 : JSON.stringify(verdict).length);
    return this.#verdicts.add(low, high, verdict && withHash(verdict));
  }

  #judge(metric: Metric, meaning: number, isDistribution: boolean): Verdict | null {
    const { metric: output, name: original, originalType, description } = metric;
    const treatment = this.match.takesName(output, original) ? treat(this.rule, metric, isDistribution) : undefined;
    if (treatment === undefined) return null;
    const isAboutPoints = this.match.isAboutPoints || this.numerator.isAboutPoints || this.denominator.isAboutPoints;
    const isLoosePart = !isDistribution && (originalType === 'histogram' || originalType === 'summary');
    const isNameKept = this.#by.has(NAME) || (isLoosePart && this.rule.function === 'auto');
    return {
      treatment: isDistribution && isAboutPoints ? 'unsuitable' : treatment,
      inNumerator: this.numerator.takesName(output, original),
      inDenominator: this.denominator.takesName(output, original),
      name: this.#isNameUsed || isNameKept ? output : undefined,
      isNameKept,
      total: this.#keepsAll ? { description, meaning } : undefined,
    };
  }

  #findRoute(verdict: Verdict, set: number): Route | null {
    const { treatment, name } = verdict;
    const labels = new Map(labelsOf(this.#hashes.batch, set));
    if (name !== undefined) labels.set(NAME, name);
    if (!this.match.takesLabels(labels)) return null;
    const isSkipped = typeof treatment === 'string';
    return {
      skip: isSkipped ? treatment : undefined,
      series: isSkipped ? undefined! : this.#seriesOf(labels, treatment, verdict),
      treatment: isSkipped ? undefined! : treatment,
      inNumerator: verdict.inNumerator && this.numerator.takesLabels(labels),
      inDenominator: verdict.inDenominator && this.denominator.takesLabels(labels),
      value: this.#valueFrom && Number(valueOf(labels, this.#valueFrom).trim() || NaN),
    };
  }

  #seriesOf(all: Labels, { kind, unit }: Treatment, { isNameKept, total }: Verdict): Series {
    const kept = [...all].filter(([name]) => total !== undefined || (name === NAME ? isNameKept : this.#by.has(name)));
    const labels = Object.fromEntries(kept.sort(([left], [right]) => (left < right ? -1 : 1)));
    const key = JSON.stringify({ labels, kind, unit, ...total } satisfies SeriesKey);
    const known = this.#series.get(key);
    if (known !== undefined) return known;
    // A backend knows a running total by its labels alone.
    const id = seriesIdOf(this.rule, total === undefined ? key : JSON.stringify(labels));
    const series = { id, shard: shardOf(id), key, track: undefined };
    this.#series.set(key, series);
    this.#bytes += key.length;
    return series;
  }
}

function withHash(verdict: Verdict): HashedVerdict {
  const text = bytesOf(Buffer.from(JSON.stringify(verdict)));
  const { low, high } = new StableHash().reset().addBytes(text, 0, text.bytes.length).finish();
  return { ...verdict, low, high };
}
