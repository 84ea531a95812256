/** What each aggregation means, and how the SDK names a custom metric that uses it. Every value is a delta. */
import { additive, GAUGE, packMeaning, unpackMeaning, type PackedMeaning } from '../../batch/meaning.ts';
import { tagsOf } from '../../wire/schema.ts';
import { Aggregation, OTP } from './schema.ts';

const MetricTag = tagsOf(OTP, 'Metric');

export interface Descriptor {
  /** The field that carries the value. */
  valueTag: number;
  meaning: PackedMeaning;
  /** A custom metric's name is this prefix, its group, `_`, the name that it was given, and the suffix. */
  prefix: string | undefined;
  suffix: string;
}

export const COUNTER = additive('number', 'counter', 'delta');
export const HISTOGRAM = additive('histogram', 'histogram', 'delta');

function gauge(usage: 'last' | 'min' | 'max', suffix: string): Descriptor {
  const meaning = packMeaning({ ...unpackMeaning(GAUGE), usage });
  return { valueTag: MetricTag.value, meaning, prefix: 'custom_gauge_', suffix };
}

function counter(meaning: PackedMeaning, valueTag: number, suffix: string): Descriptor {
  return { valueTag, meaning, prefix: 'custom_counter_', suffix };
}

const KNOWN = new Map<number, Descriptor>([
  [Aggregation.Set, gauge('last', '_set')],
  [Aggregation.Min, gauge('min', '_min')],
  [Aggregation.Max, gauge('max', '_max')],
  [Aggregation.Sum, counter(additive('number', 'sum', 'delta'), MetricTag.value, '_total')],
  [Aggregation.Counter, counter(COUNTER, MetricTag.value, '_total')],
  [Aggregation.Avg, counter(additive('number', 'avg', 'delta'), MetricTag.avg, '')],
  [
    Aggregation.Histogram,
    { valueTag: MetricTag.histogram, meaning: HISTOGRAM, prefix: 'custom_histogram_', suffix: '' },
  ],
]);

/** The numbers of any other aggregation are forwarded by their kind, with no entry. */
const UNKNOWN = new Map<number, Descriptor>(
  [MetricTag.value, MetricTag.avg, MetricTag.histogram].map((valueTag) => {
    const meaning = additive(valueTag === MetricTag.histogram ? 'histogram' : 'number', 'unknown', 'unknown');
    return [valueTag, { valueTag, meaning, prefix: undefined, suffix: '' }];
  }),
);

/** Undefined for a metric with no value, or one of the wrong kind for its aggregation. */
export function descriptorOf(aggregation: number, valueTag: number): Descriptor | undefined {
  const descriptor = KNOWN.get(aggregation) ?? UNKNOWN.get(valueTag);
  return descriptor?.valueTag === valueTag ? descriptor : undefined;
}
