import type { Bytes } from '../wire/bytes.ts';

/**
 * The columns of a Batch. A spool record stores them in this order, so a change here is a new spool format.
 * Columns that share a prefix share an index; a `…Start` column has one more item, where the last run ends.
 */
export const FLOAT_COLUMNS = [
  'pointTimeMs',
  /** 0 when the sender gave none. */
  'pointStartMs',
  /** One per sample. A native histogram's is the dictionary id of its encoded message. */
  'values',
  /** A bucket's upper bound, or a quantile. */
  'rowBound',
  'exemplarValue',
  'exemplarTimeMs',
] as const;

export const SET_COLUMNS = [
  /** Indexes in `setLabels` before which the name, and `le` or `quantile`, belong. */
  'setNameAt',
  'setBoundAt',
  /** The labels that give the set its scope, or 0. */
  'setService',
  'setScopeName',
] as const;

export const FAMILY_COLUMNS = [
  /** The `__name__` label of a family's first part. Those of its other parts follow in the dictionary. */
  'familyName',
  /** 0 where it is the first output name. */
  'familyOriginalName',
  'familyUnit',
  'familyDescription',
  'familyMeaning',
  'familyIntervalMs',
] as const;

export const POINT_COLUMNS = [
  'pointFamily',
  'pointSet',
  'pointShape',
  /** Index in `values` of the point's first row. */
  'pointValue',
] as const;

export const ID_COLUMNS = [
  /** The dictionary: labels, already encoded for remote write, and plain strings. Id 0 is empty. */
  'textStart',

  /** A label set is a run of `setLabels`, sorted by name, without `__name__`, `le` or `quantile`. */
  'setStart',
  'setLabels',
  ...SET_COLUMNS,

  ...FAMILY_COLUMNS,

  /** A shape is a run of rows: the series that one point expands to. */
  'shapeStart',
  'rowPart',
  /** The row's `le` or `quantile` label, or 0. */
  'rowLabel',

  ...POINT_COLUMNS,

  /** Index in `values` of the sample that the exemplar belongs to. */
  'exemplarSample',
  'exemplarSet',
] as const;

export type FloatColumnName = (typeof FLOAT_COLUMNS)[number];
export type IdColumnName = (typeof ID_COLUMNS)[number];

/** One request's samples for one DataID, as views of one buffer. The points of a series are oldest first. */
export type Batch = Readonly<Record<FloatColumnName, Float64Array> & Record<IdColumnName, Uint32Array>> & {
  readonly text: Bytes;
  /** `values` as pairs of low and high words. Passing a NaN through a variable may change its bits. */
  readonly valueBits: Uint32Array;
  readonly samples: number;
  /** Backends get this many of the points, the first ones. The rest are for roll-ups alone. */
  readonly forwardedPoints: number;
  readonly forwardedSamples: number;
};

/** The dictionary id of no label, or of the empty string. */
export const NONE = 0;

/**
 * Which series of its family a row is. `Value` is the family's bare name: a number, or a summary's quantile.
 * `Exemplars` holds only exemplars, whose sample came in another request. Its value is the staleness marker, so that
 * roll-ups skip it, and is never sent.
 */
export const Part = { Value: 0, Count: 1, Sum: 2, Bucket: 3, Min: 4, Max: 5, Native: 6, Exemplars: 7 } as const;

/** Suffixes by part. A family of numbers has names for the first one, a summary for three, a histogram for all. */
export const PART_SUFFIXES = ['', '_count', '_sum', '_bucket', '_min', '_max'] as const;

export function nameLabelOf(batch: Batch, family: number, part: number): number {
  return batch.familyName[family]! + (part >= Part.Native ? Part.Value : part);
}

export function rowCountOf(batch: Pick<Batch, 'shapeStart'>, shape: number): number {
  return batch.shapeStart[shape + 1]! - batch.shapeStart[shape]!;
}

/** Prometheus's staleness marker, a signalling NaN. */
export const STALE_LOW = 0x0000_0002;
export const STALE_HIGH = 0x7ff0_0000;

export function isStale(batch: Batch, sample: number): boolean {
  return batch.valueBits[2 * sample + 1] === STALE_HIGH && batch.valueBits[2 * sample] === STALE_LOW;
}
