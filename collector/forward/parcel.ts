import type { Batch } from '../batch/batch.ts';
import { SeriesHasher } from '../batch/series-hash.ts';
import { Rows, type Selection } from './rows.ts';

/** The rows of one request. */
export interface Parcel extends Selection {
  samples: number;
  /** An earlier request with these rows got no clear answer, so the backend may have them. */
  isUncertain: boolean;
  isRefused?: boolean;
  /** It holds only exemplars that have no sample, which go in version 1 even to a backend of version 2. */
  isExemplars?: boolean;
}

/** The part of a parcel that has only these of its rows. */
function partOf(parcel: Parcel, rows: readonly number[]): Parcel & { mask: Uint8Array } {
  const mask = new Uint8Array(parcel.to - parcel.from);
  for (const row of rows) mask[row - parcel.from] = 1;
  return { ...parcel, mask, samples: rows.length, isRefused: false };
}

/** Splits a parcel into what is left without these rows of exemplars, and those. */
export function splitOffExemplars(parcel: Parcel, rows: readonly number[]): [rest: Parcel, exemplars: Parcel] {
  const exemplars = partOf(parcel, rows);
  const mask = exemplars.mask.map((isExemplar, at) => (parcel.mask?.[at] ?? 1) - isExemplar);
  return [
    { ...parcel, mask, samples: parcel.samples - rows.length },
    { ...exemplars, isExemplars: true },
  ];
}

/**
 * Splits a parcel of two or more rows. A series stays whole and near those that came with it, so that the bad ones
 * gather on one side. Only a single series is split by time, and its halves must then be sent in order.
 */
export function halve(parcel: Parcel, batches: readonly Batch[]): { halves: [Parcel, Parcel]; isOneSeries: boolean } {
  const hashers = new Map(batches.map((batch) => [batch, new SeriesHasher(batch)]));
  const rowsBySeries = new Map<number, number[]>();
  for (const rows = new Rows(batches, parcel); rows.next();) {
    const series = hashers.get(rows.batch)!.ofSeries(rows.set, rows.nameLabel, rows.boundLabel);
    rowsBySeries.getOrInsert(series, []).push(rows.row);
  }

  const isOneSeries = rowsBySeries.size === 1;
  const groups = isOneSeries ? [...rowsBySeries.values()].flat().map((row) => [row]) : [...rowsBySeries.values()];
  const half = (some: number[][]): Parcel => partOf(parcel, some.flat());
  const middle = groups.length >> 1;
  return { halves: [half(groups.slice(0, middle)), half(groups.slice(middle))], isOneSeries };
}
