import { NONE } from './batch.ts';
import { Distribution, namesOf, Point, type BatchBuilder } from './builder.ts';
import type { PackedMeaning } from './meaning.ts';

/** For a histogram, `value` is the count, and the sum and then each finite bound and its own count follow. */
export type ExportedPoint = [timeMs: number, startMs: number, value: number, ...more: number[]];

/** A series that the collector has worked out for a backend. It waits in the database as JSON. */
export interface ExportedSeries {
  name: string;
  labels: Record<string, string>;
  unit: string | null;
  description: string | null;
  meaning: PackedMeaning;
  /** Oldest first. */
  points: ExportedPoint[];
}

export interface Export {
  /** Set for series that no sender has described, so that they get catalog entries of their own. */
  isNew: boolean;
  series: ExportedSeries[];
}

function histogramOf([, , count, sum, ...buckets]: ExportedPoint): Distribution {
  const histogram = Object.assign(new Distribution(), { count, sum });
  for (let at = 0, running = 0; at < buckets.length; at += 2) {
    histogram.bounds.push(buckets[at]!);
    histogram.values.push((running += buckets[at + 1]!));
  }
  return histogram;
}

export function addExported(builder: BatchBuilder, all: readonly ExportedSeries[]): void {
  const { dictionary, sets } = builder;
  const point = new Point();
  for (const { name, labels, unit, description, meaning, points } of all) {
    const names = dictionary.metricNames(name, namesOf(meaning), 'verbatim');
    point.family = builder.family(
      names,
      NONE,
      dictionary.string(unit ?? ''),
      dictionary.string(description ?? ''),
      meaning,
    );
    for (const label in labels) sets.add(dictionary.label(label, labels[label]!, 'verbatim'));
    point.set = sets.finish();
    for (const numbers of points) {
      [point.timeMs, point.startMs] = numbers;
      if (numbers.length === 3) builder.addNumber(point, numbers[2]);
      else builder.addHistogram(point, histogramOf(numbers));
    }
  }
}
