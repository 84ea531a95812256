/** One gauge, counter and histogram, sent through each protocol. A row lists only what its protocol cannot say. */
import { beforeAll, expect, it } from 'vitest';
import {
  attributes,
  counter,
  CUMULATIVE,
  gauge,
  metricsRequest,
  nanos,
  point,
  postOtlp,
  T,
  toProtobuf,
} from '../support/otlp.ts';
import { custom, otpHistogram, otpMessage, postOtp } from '../support/otp.ts';
import { deliveredSamples } from '../support/outcome.ts';
import { startPipeline } from '../support/pipeline.ts';
import { labelList, OPENMETRICS, pushTo, remoteWrite } from '../support/senders.ts';
import { callTars, propertyCall } from '../support/tars.ts';

const LABELS = { service_name: 'cart', zone: '北 1' };
const HELP = { queue: 'Items waiting', jobs_total: 'Jobs done', wait: 'Time in queue' };
const TYPES = { queue: 'gauge', jobs_total: 'counter', wait: 'histogram' };
const ROWS = [
  { family: 'queue', name: 'queue', value: 2.5 },
  { family: 'jobs_total', name: 'jobs_total', value: 7 },
  { family: 'wait', name: 'wait_bucket', le: '1', value: 2 },
  { family: 'wait', name: 'wait_bucket', le: '5', value: 3 },
  { family: 'wait', name: 'wait_bucket', le: '+Inf', value: 3 },
  { family: 'wait', name: 'wait_count', value: 3 },
  { family: 'wait', name: 'wait_sum', value: 4 },
];
const ADDS_UP = { __type: 'counter', __usage: 'sum', __temporality: 'cumulative' };
const PART = { ...ADDS_UP, __name: 'wait', __original_type: 'histogram', __description: HELP.wait };
const ENTRIES = {
  queue: { __name: 'queue', __type: 'gauge', __usage: 'last', __temporality: 'delta', __description: HELP.queue },
  jobs_total: { ...ADDS_UP, __name: 'jobs_total', __description: HELP.jobs_total },
  wait_bucket: { ...PART, __unit: '1' },
  wait_count: { ...PART, __unit: '1' },
  wait_sum: { ...PART, __unit: 'seconds' },
};

const zone = { zone: LABELS.zone };
const buckets = { count: 3, sum: 4, explicitBounds: [1, 5], bucketCounts: [2, 1, 0] };
const OTLP = metricsRequest([
  gauge('queue', [point(2.5, T, zone)], { description: HELP.queue }),
  counter('jobs_total', [point(7, T, zone)], { description: HELP.jobs_total }),
  {
    name: 'wait',
    description: HELP.wait,
    unit: 'seconds',
    histogram: {
      aggregationTemporality: CUMULATIVE,
      dataPoints: [{ timeUnixNano: nanos(T), attributes: attributes(zone), ...buckets }],
    },
  },
]);

function text(time: number) {
  const heads = Object.keys(TYPES).map((name) => `# HELP ${name} ${HELP[name]}\n# TYPE ${name} ${TYPES[name]}\n`);
  const lines = ROWS.map(({ name, le = '', value }) => `${name}{zone="${zone.zone}",le="${le}"} ${value} ${time}\n`);
  return [...heads, '# UNIT wait seconds\n', ...lines].join('');
}

const familyOf = (name, data, more = {}) => ({
  name,
  help: HELP[name],
  type: TYPES[name],
  metrics: [{ labels: labelList(zone), timestampMs: T, [TYPES[name]]: data }],
  ...more,
});
const FAMILIES = [
  familyOf('queue', { value: 2.5 }),
  familyOf('jobs_total', { value: 7 }),
  familyOf(
    'wait',
    {
      count: 3,
      sum: 4,
      buckets: [
        { upperBound: 1, total: 2 },
        { upperBound: 5, total: 3 },
      ],
    },
    { unit: 'seconds' },
  ),
];

const SERIES = ROWS.map(({ family, name, le = '', value }) => ({
  labels: { __name__: name, le, ...LABELS },
  samples: [{ value, timestamp: T }],
  metadata: { type: TYPES[family], help: HELP[family], unit: family === 'wait' ? 'seconds' : '' },
}));

const PROPERTIES = [
  { module: 'cart', name: 'queue', values: { Max: 2.5 } },
  { module: 'cart', name: 'jobs_total', values: { Sum: 7 } },
  { module: 'cart', name: 'wait', values: { Distr: '1|2,5|1' } },
];
const OTP_METRICS = [
  ['queue', 'Set', 2.5],
  ['jobs_total', 'Counter', 7],
  [
    'wait',
    'Histogram',
    otpHistogram(4, [
      [1, 2],
      [5, 1],
    ]),
  ],
];

const GROUP = 'job/j/service_name/cart';
const UNDESCRIBED_DELTAS = { __description: null, __temporality: 'delta' };

const PROTOCOLS = {
  'OTLP protobuf': { send: (to, options) => postOtlp(to, toProtobuf(OTLP), options) },
  'OTLP JSON': { send: (to, options) => postOtlp(to, OTLP, options) },
  'Prometheus text': { send: (to, options) => pushTo(to, GROUP, text(T), options) },
  OpenMetrics: {
    send: (to, { dataid }) =>
      pushTo(to, GROUP, `${text(T / 1000)}# EOF\n`, { dataid, headers: { 'content-type': OPENMETRICS } }),
  },
  'Pushgateway protobuf': { send: (to, options) => pushTo(to, GROUP, FAMILIES, options) },
  'remote write 1': { send: (to, options) => remoteWrite(to, 1, SERIES, options), hasEntries: false },
  'remote write 2': { send: (to, options) => remoteWrite(to, 2, SERIES, options) },
  Tars: {
    send: async (to, options) => ({ ok: (await callTars(to, propertyCall(PROPERTIES), options)).result === 0 }),
    names: {
      queue: 'queue_max',
      jobs_total: 'jobs_total_sum',
      wait_bucket: 'wait_distr_bucket',
      wait_count: 'wait_distr_count',
    },
    lacks: ['wait_sum'],
    sample: { labels: { service_name: 'cart' } },
    allEntries: UNDESCRIBED_DELTAS,
    entries: { queue: { __usage: 'max' } },
  },
  OTP: {
    send: (to, options) =>
      postOtp(to, otpMessage({ customMetrics: [custom('app', OTP_METRICS, zone)] }, { timeMs: T }), options),
    names: {
      queue: 'custom_gauge_app_queue_set',
      jobs_total: 'custom_counter_app_jobs_total_total',
      ...Object.fromEntries(
        ['bucket', 'count', 'sum'].map((part) => [`wait_${part}`, `custom_histogram_app_wait_${part}`]),
      ),
    },
    fillsInBounds: true,
    allEntries: UNDESCRIBED_DELTAS,
    entries: { wait_sum: { __unit: null } },
  },
};

let pipeline;
beforeAll(async () => (pipeline = await startPipeline()));

it.each(Object.entries(PROTOCOLS))('%s gives the same samples and entries', async (_, protocol) => {
  const { send, names = {}, lacks = [], sample = { labels: LABELS, timeMs: T }, allEntries, entries = {} } = protocol;
  const { collector, sink, viewOf } = pipeline;
  const view = viewOf();
  const outputName = (name: string) => names[name] ?? name;
  expect((await send(collector, { dataid: view.dataid })).ok).toBe(true);

  const delivered = await deliveredSamples(collector, sink, view.dataid);
  const samples = delivered.filter(({ labels }) => !protocol.fillsInBounds || ROWS.some(({ le }) => le === labels.le));
  const rows = ROWS.filter(({ name }) => !lacks.includes(name));
  expect(samples.map(({ name, labels, value }) => `${name} ${labels.le} ${value}`).sort()).toEqual(
    rows.map(({ name, le, value }) => `${outputName(name)} ${le} ${value}`).sort(),
  );
  for (const one of samples) expect(one).toMatchObject(sample);

  const described = protocol.hasEntries === false ? [] : [...new Set(rows.map(({ name }) => name))];
  const entryOf = (name) => [
    outputName(name),
    { service_name: 'cart', ...ENTRIES[name], ...allEntries, ...entries[name] },
  ];
  await view.hasEntries(Object.fromEntries(described.map(entryOf)));
  expect(await view.entries()).toHaveLength(described.length);
});
