/** A Batch as strings and objects, for readers off the hot path. It needs no config or catalog. */
import type { Entry } from '../metadata/entry.ts';
import { scopeOf, type Scope } from '../metadata/scope.ts';
import { nameLabelOf, NONE, Part, type Batch } from './batch.ts';
import { LabelSpans } from './label-encoding.ts';
import { isDimensionless, meaningOfPart, unpackMeaning, type Meaning } from './meaning.ts';

const spans = new LabelSpans();

export function stringOf({ text, textStart }: Batch, id: number): string {
  return text.bytes.toString('utf8', textStart[id], textStart[id + 1]);
}

export function labelNameOf({ text, textStart }: Batch, label: number): string {
  const { nameStart, nameEnd } = spans.locate(text.bytes, textStart[label]!);
  return text.bytes.toString('utf8', nameStart, nameEnd);
}

export function labelValueOf({ text, textStart }: Batch, label: number): string {
  if (label === NONE) return '';
  return text.bytes.toString('utf8', spans.locate(text.bytes, textStart[label]!).valueStart, textStart[label + 1]);
}

export function labelIdsOf(batch: Batch, set: number): Uint32Array {
  return batch.setLabels.subarray(batch.setStart[set], batch.setStart[set + 1]);
}

export function labelsOf(batch: Batch, set: number): [name: string, value: string][] {
  return Array.from(labelIdsOf(batch, set), (label) => [labelNameOf(batch, label), labelValueOf(batch, label)]);
}

export function scopeOfSet(batch: Batch, set: number): Scope {
  return scopeOf({
    serviceName: labelValueOf(batch, batch.setService[set]!),
    scopeName: labelValueOf(batch, batch.setScopeName[set]!),
  });
}

/** One output metric of a family: an entry but for its DataID and scope, and with a meaning that may be unknown. */
export type Metric = Meaning & Pick<Entry, 'metric' | 'name' | 'unit' | 'description' | 'intervalMs'>;

/** With no `part`, the family as a whole. */
export function metricOf(
  batch: Batch,
  family: number,
  part: number = Part.Native,
  meaning = batch.familyMeaning[family]!,
): Metric {
  const metric = labelValueOf(batch, nameLabelOf(batch, family, part));
  return {
    ...meaningOfPart(unpackMeaning(meaning), part),
    metric,
    name: stringOf(batch, batch.familyOriginalName[family]!) || labelValueOf(batch, batch.familyName[family]!),
    unit: isDimensionless(part) ? '1' : stringOf(batch, batch.familyUnit[family]!) || null,
    description: stringOf(batch, batch.familyDescription[family]!) || null,
    intervalMs: batch.familyIntervalMs[family] || null,
  };
}

/** A point's samples: one for a number, and for a histogram its buckets, as running totals, and then its totals. */
export function rowsOf(batch: Batch, point: number): { part: number; bound: number; value: number }[] {
  const shape = batch.pointShape[point]!;
  const firstRow = batch.shapeStart[shape]!;
  return Array.from(batch.rowPart.subarray(firstRow, batch.shapeStart[shape + 1]), (part, row) => ({
    part,
    bound: batch.rowBound[firstRow + row]!,
    value: batch.values[batch.pointValue[point]! + row]!,
  }));
}
