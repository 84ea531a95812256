import type { Export, ExportedFamily, ExportedPoint } from '../../batch/exported.ts';
import { piecesOf } from '../../db/pieces.ts';

export interface ExportedSeries extends ExportedFamily {
  labels: Record<string, string>;
  /** Oldest first. */
  points: ExportedPoint[];
}

const SAMPLES_PER_EXPORT = 2000;
const SAMPLES_PER_HISTOGRAM = 20;

/** Lists each family and label once, as neighbouring series share most of theirs. */
class Packer {
  readonly packed: Export;
  samples = 0;
  readonly #labels = new Map<string, Map<string, number>>();
  readonly #families = new Map<string, number[]>();

  constructor(isNew: boolean) {
    this.packed = { isNew, families: [], labels: [], series: [] };
  }

  add(series: ExportedSeries, points: ExportedPoint[]): void {
    const labels = Object.keys(series.labels).map((name) => this.#label(name, series.labels[name]!));
    this.packed.series.push([this.#family(series), labels, points]);
    this.samples += points.length * (typeof points[0]![2] === 'number' ? 1 : SAMPLES_PER_HISTOGRAM);
  }

  #label(name: string, value: string): number {
    const places = this.#labels.getOrInsertComputed(name, () => new Map());
    return places.getOrInsertComputed(value, () => this.packed.labels.push([name, value]) - 1);
  }

  #family({ name, unit, description, meaning }: ExportedFamily): number {
    const { families } = this.packed;
    const places = this.#families.get(name) ?? [];
    const known = places.find(
      (at) =>
        families[at]!.unit === unit && families[at]!.description === description && families[at]!.meaning === meaning,
    );
    if (known !== undefined) return known;
    this.#families.set(name, [...places, families.length]);
    return families.push({ name, unit, description, meaning }) - 1;
  }
}

/** The JSON of `Export`s that each suit one request. */
export function* pack(all: Iterable<ExportedSeries>, isNew: boolean): Generator<string> {
  let packer = new Packer(isNew);
  for (const series of all) {
    for (const points of piecesOf(series.points, SAMPLES_PER_EXPORT)) {
      packer.add(series, points);
      if (packer.samples < SAMPLES_PER_EXPORT) continue;
      yield JSON.stringify(packer.packed);
      packer = new Packer(isNew);
    }
  }
  if (packer.samples > 0) yield JSON.stringify(packer.packed);
}

export function unpack({ families, labels, series }: Export): ExportedSeries[] {
  return series.map(([family, own, points]) => ({
    ...families[family]!,
    labels: Object.fromEntries(own.map((label) => labels[label]!)),
    points,
  }));
}
