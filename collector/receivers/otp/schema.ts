/** OTP, the protocol of the Galileo SDK. */
import type { Schema } from '../../wire/schema.ts';

/** By a field's number. A gap is a number that is no longer used. */
export const NORMAL_LABELS = [
  'target',
  'namespace',
  'env_name',
  'region',
  'instance',
  'node',
  'container_name',
  'version',
  'city',
  'sdk_name',
  'release_version',
  'organization_id',
];

export const RPC_LABELS = [
  'caller_service',
  'caller_method',
  'caller_con_setid',
  'caller_ip',
  'caller_container',
  'callee_service',
  'callee_method',
  'callee_con_setid',
  'callee_ip',
  'callee_container',
  'code',
  'code_type',
  undefined,
  'caller_group',
  'user_ext1',
  'user_ext2',
  'user_ext3',
  'caller_target',
  'caller_server',
  'callee_target',
  'callee_server',
  'canary',
  'flow_tag',
];

export const Aggregation = { None: 0, Set: 1, Sum: 2, Avg: 3, Max: 4, Min: 5, Histogram: 6, Counter: 7 } as const;

export const OTP = {
  messages: {
    MultiTarget: { metrics: [1, 'Metrics', 'repeated'] },
    Metrics: {
      timestampMs: [1, 'int64'],
      normalLabels: [2, 'Fields'],
      clientMetrics: [3, 'Rpc', 'repeated'],
      serverMetrics: [4, 'Rpc', 'repeated'],
      normalMetrics: [5, 'Normal', 'repeated'],
      customMetrics: [6, 'Custom', 'repeated'],
    },
    Fields: { fields: [1, 'Field', 'repeated'] },
    Field: { name: [1, 'int32'], value: [2, 'string'] },
    Rpc: { started: [1, 'int64'], handled: [2, 'int64'], seconds: [3, 'Histogram'], labels: [4, 'Fields'] },
    Normal: { metric: [1, 'Metric'] },
    Custom: { metrics: [1, 'Metric', 'repeated'], labels: [2, 'Label', 'repeated'], group: [3, 'string'] },
    Metric: {
      name: [1, 'string'],
      value: [2, 'double', 'optional'],
      avg: [3, 'Histogram'],
      histogram: [4, 'Histogram'],
      aggregation: [5, 'int32'],
    },
    // An average has the first two of these fields.
    Histogram: { sum: [1, 'double'], count: [2, 'int64'], buckets: [3, 'Bucket', 'repeated'] },
    Bucket: { range: [1, 'string'], count: [2, 'int64'] },
    Label: { name: [1, 'string'], value: [2, 'string'] },
  },
} as const satisfies Schema;

/** A negative int64, read as unsigned, is at least this. */
export const NEGATIVE = 2 ** 63;
