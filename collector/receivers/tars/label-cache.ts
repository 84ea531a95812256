import type { Dictionary } from '../../batch/dictionary.ts';

/** The labels of one name in one Batch, each added to the dictionary once. */
export class LabelCache {
  readonly #dictionary: Dictionary;
  readonly #name: string;
  #lastValue: string | undefined;
  #lastLabel = 0;
  #known: Map<string, number> | undefined;

  constructor(dictionary: Dictionary, name: string) {
    this.#dictionary = dictionary;
    this.#name = name;
  }

  get(value: string): number {
    if (value === this.#lastValue) return this.#lastLabel;
    // Most names have one value in a Batch, and so never need the map.
    if (this.#lastValue !== undefined) (this.#known ??= new Map()).set(this.#lastValue, this.#lastLabel);
    this.#lastValue = value;
    return (this.#lastLabel = this.#known?.get(value) ?? this.#dictionary.label(this.#name, value));
  }
}
