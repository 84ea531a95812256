import { ProtoWriter } from '../wire/proto-writer.ts';
import { NONE } from './batch.ts';
import { Distribution, namesOf, Point, type BatchBuilder } from './builder.ts';
import type { PackedMeaning } from './meaning.ts';
import { writeNativeHistogram, type NativeHistogram } from './native-histogram.ts';

export type ExportedValue = number | Pick<Distribution, 'count' | 'sum' | 'bounds' | 'values'> | NativeHistogram;
export type ExportedPoint = [timeMs: number, startMs: number, value: ExportedValue];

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

const message = new ProtoWriter();

function addValue(builder: BatchBuilder, point: Point, value: ExportedValue): boolean {
  if (typeof value === 'number') return builder.addNumber(point, value);
  if ('bounds' in value) return builder.addHistogram(point, Object.assign(new Distribution(), value));
  writeNativeHistogram(message.clear(), value);
  return builder.addNativeHistogram(point, message, 0, message.length);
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
    for (const [timeMs, startMs, value] of points) addValue(builder, Object.assign(point, { timeMs, startMs }), value);
  }
}
