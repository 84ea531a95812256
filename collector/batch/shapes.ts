import { NONE, Part } from './batch.ts';
import type { Columns } from './columns.ts';
import type { Dictionary } from './dictionary.ts';
import { formatBound } from './naming.ts';
import { Rejection } from './rejection.ts';

/** The shapes that every Batch starts with. */
export const NUMBER_SHAPE = 0;
export const NATIVE_SHAPE = 1;
export const EXEMPLARS_SHAPE = 2;

/** A bit for each part that a point has. */
export const partBit = (part: number): number => 1 << part;

const TOTALS = [Part.Count, Part.Sum, Part.Min, Part.Max];

/** Finds or adds the rows that a histogram or summary point expands to: one per bound, then its totals. */
export class Shapes {
  readonly #columns: Columns;
  readonly #dictionary: Dictionary;
  readonly #known = new Map<string, number>();
  #last = { parts: 0, bounds: [] as readonly number[], shape: 0 };

  constructor(columns: Columns, dictionary: Dictionary) {
    this.#columns = columns;
    this.#dictionary = dictionary;
  }

  begin(): void {
    this.#known.clear();
    this.#last = { parts: 0, bounds: [], shape: 0 };
    this.#columns.shapeStart.push(0);
    for (const part of [Part.Value, Part.Native, Part.Exemplars]) {
      this.#addRow(part, NONE, 0);
      this.#close();
    }
  }

  /** `parts` holds `Part.Bucket` for a histogram, which gets a last bucket `+Inf`, or `Part.Value` for a summary. */
  shapeFor(parts: number, bounds: readonly number[]): number {
    const last = this.#last;
    if (parts === last.parts && areEqual(bounds, last.bounds)) return last.shape;
    const key = `${parts} ${bounds.join()}`;
    const shape = this.#known.get(key) ?? this.#add(parts, bounds);
    this.#known.set(key, shape);
    this.#last = { parts, bounds: bounds.slice(), shape };
    return shape;
  }

  #add(parts: number, bounds: readonly number[]): number {
    if (parts & partBit(Part.Bucket)) {
      const all = [...bounds, Infinity];
      if (!bounds.every((bound, index) => bound < all[index + 1]!)) return Rejection.BadBuckets;
      for (const bound of all) this.#addRow(Part.Bucket, this.#dictionary.label('le', formatBound(bound)), bound);
    } else {
      if (new Set(bounds).size < bounds.length || !bounds.every((q) => q >= 0 && q <= 1)) return Rejection.BadQuantiles;
      for (const q of bounds) this.#addRow(Part.Value, this.#dictionary.label('quantile', formatBound(q)), q);
    }
    for (const part of TOTALS) if (parts & partBit(part)) this.#addRow(part, NONE, 0);
    return this.#close();
  }

  #addRow(part: number, label: number, bound: number): void {
    this.#columns.rowPart.push(part);
    this.#columns.rowLabel.push(label);
    this.#columns.rowBound.push(bound);
  }

  #close(): number {
    return this.#columns.shapeStart.push(this.#columns.rowPart.length) - 1;
  }
}

function areEqual(left: readonly number[], right: readonly number[]): boolean {
  if (left.length !== right.length) return false;
  for (let i = 0; i < left.length; i++) if (left[i] !== right[i]) return false;
  return true;
}
