/** The OTLP fields that we read, by their JSON names. https://opentelemetry.io/docs/specs/otlp/ */
import type { Schema } from '../../wire/schema.ts';

const TIMES = { startTimeUnixNano: [2, 'fixed64'], timeUnixNano: [3, 'fixed64'] } as const;

export const OTLP = {
  enums: {
    Temporality: [
      'AGGREGATION_TEMPORALITY_UNSPECIFIED',
      'AGGREGATION_TEMPORALITY_DELTA',
      'AGGREGATION_TEMPORALITY_CUMULATIVE',
    ],
  },
  messages: {
    AnyValue: {
      stringValue: [1, 'string', 'optional'],
      boolValue: [2, 'bool', 'optional'],
      intValue: [3, 'int64', 'optional'],
      doubleValue: [4, 'double', 'optional'],
      arrayValue: [5, 'ArrayValue'],
      kvlistValue: [6, 'KeyValueList'],
      bytesValue: [7, 'bytes', 'optional'],
    },
    ArrayValue: { values: [1, 'AnyValue', 'repeated'] },
    KeyValueList: { values: [1, 'KeyValue', 'repeated'] },
    KeyValue: { key: [1, 'string'], value: [2, 'AnyValue'] },
    Resource: { attributes: [1, 'KeyValue', 'repeated'] },
    Scope: { name: [1, 'string'], version: [2, 'string'] },

    MetricsRequest: { resourceMetrics: [1, 'ResourceMetrics', 'repeated'] },
    ResourceMetrics: { resource: [1, 'Resource'], scopeMetrics: [2, 'ScopeMetrics', 'repeated'] },
    ScopeMetrics: { scope: [1, 'Scope'], metrics: [2, 'Metric', 'repeated'] },
    Metric: {
      name: [1, 'string'],
      description: [2, 'string'],
      unit: [3, 'string'],
      gauge: [5, 'Gauge'],
      sum: [7, 'Sum'],
      histogram: [9, 'Histogram'],
      exponentialHistogram: [10, 'ExponentialHistogram'],
      summary: [11, 'Summary'],
    },
    Gauge: { dataPoints: [1, 'NumberPoint', 'repeated'] },
    Sum: {
      dataPoints: [1, 'NumberPoint', 'repeated'],
      aggregationTemporality: [2, 'Temporality'],
      isMonotonic: [3, 'bool'],
    },
    Histogram: { dataPoints: [1, 'HistogramPoint', 'repeated'], aggregationTemporality: [2, 'Temporality'] },
    ExponentialHistogram: {
      dataPoints: [1, 'ExponentialPoint', 'repeated'],
      aggregationTemporality: [2, 'Temporality'],
    },
    Summary: { dataPoints: [1, 'SummaryPoint', 'repeated'] },
    NumberPoint: {
      ...TIMES,
      asDouble: [4, 'double', 'optional'],
      exemplars: [5, 'Exemplar', 'repeated'],
      asInt: [6, 'sfixed64', 'optional'],
      attributes: [7, 'KeyValue', 'repeated'],
      flags: [8, 'uint32'],
    },
    HistogramPoint: {
      ...TIMES,
      count: [4, 'fixed64'],
      sum: [5, 'double', 'optional'],
      bucketCounts: [6, 'fixed64', 'repeated'],
      explicitBounds: [7, 'double', 'repeated'],
      exemplars: [8, 'Exemplar', 'repeated'],
      attributes: [9, 'KeyValue', 'repeated'],
      flags: [10, 'uint32'],
      min: [11, 'double', 'optional'],
      max: [12, 'double', 'optional'],
    },
    ExponentialPoint: {
      attributes: [1, 'KeyValue', 'repeated'],
      ...TIMES,
      count: [4, 'fixed64'],
      sum: [5, 'double', 'optional'],
      scale: [6, 'sint32'],
      zeroCount: [7, 'fixed64'],
      positive: [8, 'Buckets'],
      negative: [9, 'Buckets'],
      flags: [10, 'uint32'],
      exemplars: [11, 'Exemplar', 'repeated'],
      zeroThreshold: [14, 'double'],
    },
    Buckets: { offset: [1, 'sint32'], bucketCounts: [2, 'uint64', 'repeated'] },
    SummaryPoint: {
      ...TIMES,
      count: [4, 'fixed64'],
      sum: [5, 'double'],
      quantileValues: [6, 'Quantile', 'repeated'],
      attributes: [7, 'KeyValue', 'repeated'],
      flags: [8, 'uint32'],
    },
    Quantile: { quantile: [1, 'double'], value: [2, 'double'] },
    Exemplar: {
      timeUnixNano: [2, 'fixed64'],
      asDouble: [3, 'double', 'optional'],
      spanId: [4, 'bytes'],
      traceId: [5, 'bytes'],
      asInt: [6, 'sfixed64', 'optional'],
      filteredAttributes: [7, 'KeyValue', 'repeated'],
    },

    // Every signal's response has this form; only the JSON name of the count differs.
    Response: { partialSuccess: [1, 'PartialSuccess'] },
    PartialSuccess: { rejected: [1, 'int64'], errorMessage: [2, 'string'] },

    // google.rpc.Status, with the one kind of detail that we send.
    Status: { code: [1, 'int32'], message: [2, 'string'], details: [3, 'RetryDetail', 'repeated'] },
    RetryDetail: { typeUrl: [1, 'string'], value: [2, 'RetryInfo'] },
    RetryInfo: { retryDelay: [1, 'Duration'] },
    Duration: { seconds: [1, 'int64'] },
  },
} as const satisfies Schema;
