/** Both versions of Prometheus's remote write. https://prometheus.io/docs/specs/prw/ */
import type { Schema } from './schema.ts';

export const METRIC_TYPES = [
  'unknown',
  'counter',
  'gauge',
  'histogram',
  'gaugehistogram',
  'summary',
  'info',
  'stateset',
] as const;

export const WRITE_V1_TYPE = 'prometheus.WriteRequest';
export const WRITE_V2_TYPE = 'io.prometheus.write.v2.Request';

/** A version 2 receiver's counts of what it kept. */
export const WrittenHeader = {
  Samples: 'x-prometheus-remote-write-samples-written',
  Histograms: 'x-prometheus-remote-write-histograms-written',
  Exemplars: 'x-prometheus-remote-write-exemplars-written',
} as const;

export const REMOTE_WRITE = {
  enums: { MetricType: METRIC_TYPES },
  messages: {
    RequestV1: { timeseries: [1, 'SeriesV1', 'repeated'], metadata: [3, 'MetadataV1', 'repeated'] },
    SeriesV1: {
      labels: [1, 'Label', 'repeated'],
      samples: [2, 'Sample', 'repeated'],
      exemplars: [3, 'ExemplarV1', 'repeated'],
      histograms: [4, 'Histogram', 'repeated'],
    },
    Label: { name: [1, 'string'], value: [2, 'string'] },
    ExemplarV1: { labels: [1, 'Label', 'repeated'], value: [2, 'double'], timestamp: [3, 'int64'] },
    MetadataV1: { type: [1, 'MetricType'], familyName: [2, 'string'], help: [4, 'string'], unit: [5, 'string'] },

    RequestV2: { symbols: [4, 'string', 'repeated'], timeseries: [5, 'SeriesV2', 'repeated'] },
    SeriesV2: {
      labelRefs: [1, 'uint32', 'repeated'],
      samples: [2, 'Sample', 'repeated'],
      histograms: [3, 'Histogram', 'repeated'],
      exemplars: [4, 'ExemplarV2', 'repeated'],
      metadata: [5, 'MetadataV2'],
    },
    ExemplarV2: { labelRefs: [1, 'uint32', 'repeated'], value: [2, 'double'], timestamp: [3, 'int64'] },
    MetadataV2: { type: [1, 'MetricType'], helpRef: [3, 'uint32'], unitRef: [4, 'uint32'] },

    // Shared, but that only version 2 has start times.
    Sample: { value: [1, 'double'], timestamp: [2, 'int64'], startTimestamp: [3, 'int64'] },
    Histogram: {
      countInt: [1, 'uint64', 'optional'],
      countFloat: [2, 'double', 'optional'],
      sum: [3, 'double'],
      schema: [4, 'sint32'],
      zeroThreshold: [5, 'double'],
      zeroCountInt: [6, 'uint64', 'optional'],
      zeroCountFloat: [7, 'double', 'optional'],
      negativeSpans: [8, 'BucketSpan', 'repeated'],
      negativeDeltas: [9, 'sint64', 'repeated'],
      negativeCounts: [10, 'double', 'repeated'],
      positiveSpans: [11, 'BucketSpan', 'repeated'],
      positiveDeltas: [12, 'sint64', 'repeated'],
      positiveCounts: [13, 'double', 'repeated'],
      resetHint: [14, 'uint32'],
      timestamp: [15, 'int64'],
      customValues: [16, 'double', 'repeated'],
      startTimestamp: [17, 'int64'],
    },
    BucketSpan: { offset: [1, 'sint32'], length: [2, 'uint32'] },
  },
} as const satisfies Schema;
