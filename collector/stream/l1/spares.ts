/** Objects that outlive the range that used them. Making them anew for each would keep the garbage collector busy. */
export class Spares<Item> {
  readonly #items: Item[] = [];
  readonly #make: () => Item;
  readonly #maxSize: number;
  /** Counted apart, as a list that shrinks gives its room away. */
  #size = 0;

  constructor(make: () => Item, maxSize: number) {
    this.#make = make;
    this.#maxSize = maxSize;
  }

  take(): Item {
    return this.#size === 0 ? this.#make() : this.#items[--this.#size]!;
  }

  give(item: Item): void {
    if (this.#size < this.#maxSize) this.#items[this.#size++] = item;
  }
}
