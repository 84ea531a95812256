import { ProtoWriter } from '../wire/proto-writer.ts';
import { NONE } from './batch.ts';
import { Distribution, namesOf, Point, type BatchBuilder } from './builder.ts';
import type { PackedMeaning } from './meaning.ts';
import { writeNativeHistogram, type NativeHistogram } from './native-histogram.ts';

export type ExportedValue = number | Pick<Distribution, 'count' | 'sum' | 'bounds' | 'values'> | NativeHistogram;
export type ExportedPoint = [timeMs: number, startMs: number, value: ExportedValue];

export interface ExportedFamily {
  name: string;
  unit: string | null;
  description: string | null;
  meaning: PackedMeaning;
}

/** Series that the collector has worked out for a backend. They wait in the database as JSON. */
export interface Export {
  /** Set for series that no sender has described, so that they get catalog entries of their own. */
  isNew: boolean;
  families: ExportedFamily[];
  labels: [name: string, value: string][];
  /** Each names its family and labels by their places above. Points are oldest first. */
  series: [family: number, labels: number[], points: ExportedPoint[]][];
}

const message = new ProtoWriter();

function addValue(builder: BatchBuilder, point: Point, value: ExportedValue): boolean {
  if (typeof value === 'number') return builder.addNumber(point, value);
  if ('bounds' in value) return builder.addHistogram(point, Object.assign(new Distribution(), value));
  writeNativeHistogram(message.clear(), value);
  return builder.addNativeHistogram(point, message, 0, message.length);
}

export function addExported(builder: BatchBuilder, exported: Export): void {
  const { dictionary, sets } = builder;
  const labelIds = exported.labels.map(([name, value]) => dictionary.label(name, value, 'verbatim'));
  const familyIds = exported.families.map(({ name, unit, description, meaning }) => {
    const names = dictionary.metricNames(name, namesOf(meaning), 'verbatim');
    return builder.family(names, NONE, dictionary.string(unit ?? ''), dictionary.string(description ?? ''), meaning);
  });
  const point = new Point();
  for (const [family, labels, points] of exported.series) {
    for (const label of labels) sets.add(labelIds[label]!);
    point.set = sets.finish();
    point.family = familyIds[family]!;
    for (const [timeMs, startMs, value] of points) addValue(builder, Object.assign(point, { timeMs, startMs }), value);
  }
}
