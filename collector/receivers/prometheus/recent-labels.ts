import { areEqual, type Bytes } from '../../wire/bytes.ts';
import { MISS } from '../../wire/span-cache.ts';

const PLACES = 64;
const SLOTS = 512;
/** What a slot keeps of a label. `Next` is the slot of the label that last took its place. */
const Field = { Start: 0, Length: 1, Value: 2, Next: 3 } as const;
const FIELDS = 4;

/**
 * Guesses a series' label from the one at the same place in the series before: it is that again, or what followed
 * that last time, as bucket bounds do. Checking a guess costs less than parsing and hashing the label.
 */
export class RecentLabels {
  /** Offsets in `#slots`; that at 0 stays empty. */
  readonly #places = new Int32Array(PLACES);
  readonly #slots = new Int32Array(FIELDS * (SLOTS + 1));

  clear(): void {
    this.#places.fill(0);
    this.#slots.fill(0);
  }

  /** Steps over the label at the position and returns its value, if it was guessed, or else returns `MISS`. */
  take(source: Bytes & { pos: number }, place: number, end: number): number {
    if (place >= PLACES) return MISS;
    const slots = this.#slots;
    let slot = this.#places[place]!;
    if (!this.#isAt(source, slot, source.pos, end)) {
      slot = slots[slot + Field.Next]!;
      if (!this.#isAt(source, slot, source.pos, end)) return MISS;
      this.#places[place] = slot;
    }
    source.pos += slots[slot + Field.Length]!;
    return slots[slot + Field.Value]!;
  }

  /** The bytes must mark their own end, as a length or a closing quote does. */
  remember(place: number, start: number, end: number, value: number): void {
    if (place >= PLACES) return;
    const slots = this.#slots;
    const slot = FIELDS * (1 + (value & (SLOTS - 1)));
    slots[slot + Field.Start] = start;
    slots[slot + Field.Length] = end - start;
    slots[slot + Field.Value] = value;
    slots[this.#places[place]! + Field.Next] = slot;
    this.#places[place] = slot;
  }

  #isAt(source: Bytes, slot: number, start: number, end: number): boolean {
    const length = this.#slots[slot + Field.Length]!;
    return (
      length > 0 && length <= end - start && areEqual(source, this.#slots[slot + Field.Start]!, source, start, length)
    );
  }
}
