/** What the series of each of Prometheus's metric types mean. */
import { Part } from '../../batch/batch.ts';
import { additive, GAUGE, meaningOfPart, packMeaning, SUMMARY, unpackMeaning } from '../../batch/meaning.ts';
import type { PackedMeaning } from '../../batch/meaning.ts';
import { spells, type Bytes } from '../../wire/bytes.ts';
import type { METRIC_TYPES } from '../../wire/remote-write.ts';

export type MetricType = (typeof METRIC_TYPES)[number];

/** What a series' name may add to its family's. */
export const SUFFIXES = ['', '_count', '_sum', '_bucket', '_gcount', '_gsum', '_total', '_info', '_created'] as const;
export type Suffix = (typeof SUFFIXES)[number];

const SUFFIXES_OF: Readonly<Record<MetricType, readonly Suffix[]>> = {
  unknown: [],
  counter: ['_total', '_created'],
  gauge: [],
  histogram: ['_bucket', '_count', '_sum', '_created'],
  gaugehistogram: ['_bucket', '_gcount', '_gsum', '_count', '_sum'],
  summary: ['_count', '_sum', '_created'],
  info: ['_info'],
  stateset: [],
};

/** The ending of a series' name, if a family of this type has such a series. */
export function suffixOf(type: MetricType, source: Bytes, start: number, end: number): Suffix {
  for (const suffix of SUFFIXES_OF[type]) {
    if (end - suffix.length > start && spells(source, end - suffix.length, end, suffix)) return suffix;
  }
  return '';
}

export const HISTOGRAM = additive('histogram', 'histogram', 'cumulative');
const UNTYPED = packMeaning({ ...unpackMeaning(GAUGE), originalType: 'unknown', type: 'unknown', usage: null });
const QUANTILE = packMeaning({ ...meaningOfPart(unpackMeaning(SUMMARY), Part.Value), layout: 'number' });

const SERIES_MEANINGS: Readonly<Record<MetricType, PackedMeaning>> = {
  unknown: UNTYPED,
  counter: additive('number', 'counter', 'cumulative'),
  gauge: GAUGE,
  histogram: additive('number', 'histogram', 'cumulative'),
  gaugehistogram: packMeaning({ ...unpackMeaning(GAUGE), originalType: 'histogram' }),
  summary: additive('number', 'summary', 'cumulative'),
  info: GAUGE,
  stateset: GAUGE,
};

/** The meaning of one series that travels apart from the rest of its family, or of a native histogram. */
export function meaningOfSeries(type: MetricType, suffix: Suffix): PackedMeaning {
  if (suffix === '_created') return GAUGE;
  return type === 'summary' && suffix === '' ? QUANTILE : SERIES_MEANINGS[type];
}

/** Such a series has the unit `1`, whatever unit the observations have. */
export function countsObservations(suffix: Suffix): boolean {
  return suffix === '_count' || suffix === '_bucket' || suffix === '_gcount';
}
