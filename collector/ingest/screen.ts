import type { NameFilter } from '../../contract/globs.ts';
import { rowCountOf, type Batch } from '../batch/batch.ts';
import { namesOf, type BatchBuilder } from '../batch/builder.ts';
import { labelValueOf, stringOf } from '../batch/read.ts';
import { Rejection } from '../batch/rejection.ts';
import { SeriesHasher } from '../batch/series-hash.ts';
import type { Tenant } from '../tenants/tenant.ts';

/** Applies a tenant's `drop_metrics` and series limit. Returns the points to keep, or undefined for all. */
export function screen(batch: Batch, { isDropped, activeSeries }: Tenant, builder: BatchBuilder): number[] | undefined {
  if (isDropped === undefined && activeSeries === undefined) return undefined;
  const hasher = new SeriesHasher(batch);
  const kept: number[] = [];
  let family = -1;
  let isFamilyDropped = false;
  activeSeries?.advanceTo(performance.now());

  for (let point = 0; point < batch.pointFamily.length; point++) {
    if (batch.pointFamily[point] !== family) {
      family = batch.pointFamily[point]!;
      isFamilyDropped = isDropped !== undefined && matchesFamily(isDropped, batch, family);
    }
    const samples = rowCountOf(batch, batch.pointShape[point]!);
    if (isFamilyDropped) {
      builder.reject(Rejection.DroppedMetric, family, samples);
    } else if (
      activeSeries === undefined ||
      activeSeries.isCurrent(hasher.ofPoint(point)) ||
      activeSeries.admit(hasher.ofPoint(point), samples, labelValueOf(batch, batch.familyName[family]!))
    ) {
      kept.push(point);
    } else {
      builder.reject(Rejection.TooManySeries, family, samples);
    }
  }
  return kept.length < batch.pointFamily.length ? kept : undefined;
}

/** A histogram is dropped whole if any of its names matches: its parts are of no use without each other. */
function matchesFamily(matches: NameFilter, batch: Batch, family: number): boolean {
  const original = stringOf(batch, batch.familyOriginalName[family]!);
  if (original !== '' && matches(original)) return true;
  for (let part = 0; part < namesOf(batch.familyMeaning[family]!); part++) {
    if (matches(labelValueOf(batch, batch.familyName[family]! + part))) return true;
  }
  return false;
}
