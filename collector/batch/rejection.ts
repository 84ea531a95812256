import type { Limits } from '../../contract/config.ts';

/**
 * Why one point is refused while the rest of its request is kept. The codes are negative so that they can stand in
 * for the id of a label, set, family or shape, and travel with it to the point that uses it.
 */
export const Rejection = {
  EmptyMetricName: -1,
  EmptyLabelName: -2,
  TooLong: -3,
  TooManyLabels: -4,
  DuplicateLabel: -5,
  NoValue: -6,
  BadBuckets: -7,
  BadQuantiles: -8,
  BadScale: -9,
  BadCount: -10,
  DroppedMetric: -11,
  TooManySeries: -12,
  BadReference: -13,
  BadNativeHistogram: -14,
  BadNumber: -15,
} as const;

interface Explanation {
  /** The `reason` label of the rejected-samples counter. */
  reason: string;
  message: string;
}

export function explain(rejection: number, limits: Limits): Explanation {
  const explanations: Record<number, [reason: string, message: string]> = {
    [Rejection.EmptyMetricName]: ['invalid_name', 'the metric name has no letter, digit or "_"'],
    [Rejection.EmptyLabelName]: ['invalid_name', 'a label name has no letter, digit or "_"'],
    [Rejection.TooLong]: [
      'too_long',
      `a name or label value is longer than ${limits.max_label_value_bytes} bytes (limits.max_label_value_bytes)`,
    ],
    [Rejection.TooManyLabels]: ['too_many_labels', `a series has over ${limits.max_labels} labels (limits.max_labels)`],
    [Rejection.DuplicateLabel]: ['duplicate_label', 'a series has the same label name twice'],
    [Rejection.BadNumber]: ['invalid_value', 'a value is not a finite number, or a count is below 0'],
    [Rejection.NoValue]: ['invalid_value', 'a point has no value'],
    [Rejection.BadBuckets]: ['invalid_value', 'bucket bounds must rise, with one more count than bounds'],
    [Rejection.BadQuantiles]: ['invalid_value', 'quantiles must differ and lie between 0 and 1'],
    [Rejection.BadScale]: ['invalid_value', 'the scale is below -4, the coarsest that a native histogram has'],
    [Rejection.BadCount]: ['invalid_value', "a histogram's buckets do not add up to its count"],
    [Rejection.DroppedMetric]: ['drop_metrics', "the metric matches the tenant's drop_metrics"],
    [Rejection.TooManySeries]: ['active_series', 'a new series is over the limit (limits.active_series)'],
    [Rejection.BadReference]: ['invalid_reference', 'a reference is past the end of the symbols, or lacks its pair'],
    [Rejection.BadNativeHistogram]: ['invalid_value', "a native histogram's schema, spans and buckets do not agree"],
  };
  const [reason, message] = explanations[rejection]!;
  return { reason, message };
}

/** The points of one request that were refused for one cause. */
export interface Rejected extends Explanation {
  points: number;
  samples: number;
}
