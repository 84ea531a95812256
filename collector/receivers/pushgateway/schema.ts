/** The protobuf exposition format, `io.prometheus.client`. https://github.com/prometheus/client_model */
import type { Schema } from '../../wire/schema.ts';

export const FAMILY_TYPES = ['counter', 'gauge', 'summary', 'unknown', 'histogram', 'gaugehistogram'] as const;

export const EXPOSITION = {
  enums: { FamilyType: FAMILY_TYPES },
  messages: {
    Family: {
      name: [1, 'string'],
      help: [2, 'string'],
      type: [3, 'FamilyType'],
      metrics: [4, 'Metric', 'repeated'],
      unit: [5, 'string'],
    },
    Metric: {
      labels: [1, 'Label', 'repeated'],
      gauge: [2, 'Number'],
      counter: [3, 'Number'],
      summary: [4, 'Summary'],
      untyped: [5, 'Number'],
      timestampMs: [6, 'int64'],
      histogram: [7, 'Histogram'],
    },
    Label: { name: [1, 'string'], value: [2, 'string'] },
    // Only a counter has the last two.
    Number: { value: [1, 'double'], exemplar: [2, 'Exemplar'], created: [3, 'Timestamp'] },
    Summary: {
      count: [1, 'uint64'],
      sum: [2, 'double'],
      quantiles: [3, 'Quantile', 'repeated'],
      created: [4, 'Timestamp'],
    },
    Quantile: { quantile: [1, 'double'], value: [2, 'double'] },
    Histogram: {
      count: [1, 'uint64'],
      sum: [2, 'double'],
      buckets: [3, 'Bucket', 'repeated'],
      countFloat: [4, 'double'],
      schema: [5, 'sint32'],
      zeroThreshold: [6, 'double'],
      zeroCount: [7, 'uint64'],
      zeroCountFloat: [8, 'double'],
      negativeSpans: [9, 'BucketSpan', 'repeated'],
      negativeDeltas: [10, 'sint64', 'repeated'],
      negativeCounts: [11, 'double', 'repeated'],
      positiveSpans: [12, 'BucketSpan', 'repeated'],
      positiveDeltas: [13, 'sint64', 'repeated'],
      positiveCounts: [14, 'double', 'repeated'],
      created: [15, 'Timestamp'],
      exemplars: [16, 'Exemplar', 'repeated'],
    },
    Bucket: { total: [1, 'uint64'], upperBound: [2, 'double'], exemplar: [3, 'Exemplar'], totalFloat: [4, 'double'] },
    BucketSpan: { offset: [1, 'sint32'], length: [2, 'uint32'] },
    Exemplar: { labels: [1, 'Label', 'repeated'], value: [2, 'double'], timestamp: [3, 'Timestamp'] },
    Timestamp: { seconds: [1, 'int64'], nanos: [2, 'int32'] },
  },
} as const satisfies Schema;
