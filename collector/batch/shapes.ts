import { NONE, Part } from './batch.ts';
import type { Dictionary } from './dictionary.ts';
import type { Draft } from './draft.ts';
import { formatBound } from './naming.ts';
import { Rejection } from './rejection.ts';

/** The shapes that every Batch starts with. */
export const NUMBER_SHAPE = 0;
export const NATIVE_SHAPE = 1;
export const EXEMPLARS_SHAPE = 2;

/** A bit for each part that a point has. */
export const partBit = (part: number): number => 1 << part;

const TOTALS = [Part.Count, Part.Sum, Part.Min, Part.Max];

const MAX_SPELLED_BOUNDS = 4096;

interface Known {
  parts: number;
  bounds: readonly number[];
  shape: number;
}

/** Finds or adds the rows that a histogram or summary point expands to: one per bound, then its totals. */
export class Shapes {
  readonly #draft: Draft;
  readonly #dictionary: Dictionary;
  /** By a sum of the bounds. Shapes whose sums are equal take turns here, and are stored again. */
  readonly #known = new Map<number, Known>();
  #last: Known | undefined;
  /** Outlives a Batch, since senders keep their bounds and writing a double out is slow. */
  readonly #spelled = new Map<number, string>();

  constructor(draft: Draft, dictionary: Dictionary) {
    this.#draft = draft;
    this.#dictionary = dictionary;
  }

  begin(): void {
    if (this.#known.size > 0) this.#known.clear();
    this.#last = undefined;
    this.#draft.shapeStart.push(0);
    for (const part of [Part.Value, Part.Native, Part.Exemplars]) {
      this.#addRow(part, NONE, 0);
      this.#close();
    }
  }

  /** `parts` holds `Part.Bucket` for a histogram, which gets a last bucket `+Inf`, or `Part.Value` for a summary. */
  shapeFor(parts: number, bounds: readonly number[]): number {
    if (fits(this.#last, parts, bounds)) return this.#last!.shape;
    const key = bounds.reduce((sum, bound, index) => sum + bound * (index + 1), parts);
    let known = this.#known.get(key);
    if (!fits(known, parts, bounds)) {
      known = { parts, bounds: bounds.slice(), shape: this.#add(parts, bounds) };
      this.#known.set(key, known);
    }
    this.#last = known;
    return known!.shape;
  }

  #labelOf(name: string, bound: number): number {
    const spelled = this.#spelled;
    if (!spelled.has(bound)) {
      if (spelled.size === MAX_SPELLED_BOUNDS) spelled.clear();
      spelled.set(bound, formatBound(bound));
    }
    return this.#dictionary.label(name, spelled.get(bound)!);
  }

  #add(parts: number, bounds: readonly number[]): number {
    if (parts & partBit(Part.Bucket)) {
      const all = [...bounds, Infinity];
      if (!bounds.every((bound, index) => bound < all[index + 1]!)) return Rejection.BadBuckets;
      for (const bound of all) this.#addRow(Part.Bucket, this.#labelOf('le', bound), bound);
    } else {
      if (new Set(bounds).size < bounds.length || !bounds.every((q) => q >= 0 && q <= 1)) return Rejection.BadQuantiles;
      for (const q of bounds) this.#addRow(Part.Value, this.#labelOf('quantile', q), q);
    }
    for (const part of TOTALS) if (parts & partBit(part)) this.#addRow(part, NONE, 0);
    return this.#close();
  }

  #addRow(part: number, label: number, bound: number): void {
    this.#draft.rowPart.push(part);
    this.#draft.rowLabel.push(label);
    this.#draft.rowBound.push(bound);
  }

  #close(): number {
    return this.#draft.shapeStart.push(this.#draft.rowPart.length) - 1;
  }
}

function fits(known: Known | undefined, parts: number, bounds: readonly number[]): boolean {
  if (known?.parts !== parts || known.bounds.length !== bounds.length) return false;
  for (let i = 0; i < bounds.length; i++) if (bounds[i] !== known.bounds[i]) return false;
  return true;
}
