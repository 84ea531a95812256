import { labelsOf, metricOf } from '../../batch/read.ts';
import type { BatchHashes } from './batch-hashes.ts';
import { NAME, type Condition } from './condition.ts';
import { HashMap } from './hash-map.ts';
import { SetHashes } from './set-hashes.ts';
import { StableHash } from './stable-hash.ts';

/** Some of the conditions, by their places. Equal choices are one object, with a hash of its own. */
interface Choice {
  places: number[];
  testsLabels: boolean;
  low: number;
  high: number;
}

const MAX_BYTES = 16 * 2 ** 20;
const ENTRY_BYTES = 48;
const CHOICE_BYTES = 200;

/**
 * Tells which of many conditions a point's name and labels may meet, so that a point costs nothing for the others.
 * Each is tried once on a family or a label set that is new.
 */
export class Shortlist {
  readonly #conditions: readonly Condition[];
  /** One that has `__name__` among its labels cannot be judged by a set, and is left on the list. */
  readonly #testsLabels: boolean[];
  readonly #sets: SetHashes;
  readonly #all: number[];
  readonly #choices = new Map<string, Choice>();
  #byFamily = new HashMap<Choice>();
  #byLabels = new HashMap<Choice>();
  #bytes = 0;
  #hashes!: BatchHashes;
  // Neighbouring points mostly share a family.
  #family = -1;
  #named!: Choice;

  constructor(conditions: readonly Condition[]) {
    this.#conditions = conditions;
    this.#testsLabels = conditions.map(({ labelNames }) => labelNames.length > 0 && !labelNames.includes(NAME));
    this.#sets = SetHashes.over(new Set(conditions.flatMap(({ labelNames }) => labelNames)));
    this.#all = [...conditions.keys()];
  }

  open(hashes: BatchHashes): void {
    this.#hashes = hashes;
    this.#family = -1;
  }

  /** In rising order. */
  placesFor(point: number): readonly number[] {
    if (this.#all.length < 2) return this.#all;
    const { pointFamily, pointSet } = this.#hashes.batch;
    if (pointFamily[point] !== this.#family) {
      this.#family = pointFamily[point]!;
      this.#named = this.#chooseByName(this.#family);
    }
    return (this.#named.testsLabels ? this.#chooseByLabels(this.#named, pointSet[point]!) : this.#named).places;
  }

  #chooseByName(family: number): Choice {
    const { low, high, batch } = this.#hashes.start().addFamily(family);
    const known = this.#byFamily.get(low, high);
    if (known !== undefined) return known;
    const { metric, name } = metricOf(batch, family);
    const choice = this.#choiceOf(this.#all.filter((place) => this.#conditions[place]!.takesName(metric, name)));
    return this.#byFamily.add(low, high, choice);
  }

  #chooseByLabels(named: Choice, set: number): Choice {
    const sets = this.#sets.of(this.#hashes, set);
    const low = (sets.low + named.low) | 0;
    const high = (sets.high + named.high) | 0;
    const known = this.#byLabels.get(low, high);
    if (known !== undefined) return known;
    const labels = new Map(labelsOf(this.#hashes.batch, set));
    const choice = this.#choiceOf(
      named.places.filter((place) => !this.#testsLabels[place] || this.#conditions[place]!.takesLabels(labels)),
    );
    return this.#byLabels.add(low, high, choice);
  }

  /** Also makes room for the entry that will hold it. */
  #choiceOf(places: number[]): Choice {
    if ((this.#bytes += ENTRY_BYTES) > MAX_BYTES) this.#forget();
    const key = places.join();
    let choice = this.#choices.get(key);
    if (choice === undefined) {
      const { low, high } = places.reduce((hash, place) => hash.addWord(place), new StableHash().reset()).finish();
      choice = { places, testsLabels: places.some((place) => this.#testsLabels[place]), low, high };
      this.#choices.set(key, choice);
      this.#bytes += CHOICE_BYTES + key.length + 8 * places.length;
    }
    return choice;
  }

  #forget(): void {
    this.#choices.clear();
    this.#byFamily = new HashMap();
    this.#byLabels = new HashMap();
    this.#bytes = 0;
  }
}
