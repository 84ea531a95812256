/** Random OTLP metrics requests, in the JSON form that protobufjs also reads. */
import * as fc from 'fast-check';

const optional = (arbitrary) => fc.option(arbitrary, { nil: undefined });
const text = fc.oneof(
  fc.constantFrom('', 'a', 'cart', 'x"y\\z\n', '订单 😀', 'v'.repeat(200)),
  fc.string({ unit: 'grapheme', maxLength: 6 }),
);
const name = fc.oneof(
  { weight: 4, arbitrary: fc.stringMatching(/^[abA_9:.\- ]{0,3}[abl]$/) },
  fc.constantFrom(
    'db.role',
    'db_role',
    'le',
    'quantile',
    'dataid',
    '__name__',
    'instance',
    'service.name',
    'scope_name',
  ),
  fc.constantFrom('host.name', '订单.数量', 'é', '5xx', 'n'.repeat(115), 'n'.repeat(116), 'n'.repeat(130)),
);
const finite = fc.oneof(
  fc.integer({ min: -5, max: 2000 }),
  fc.double({ noNaN: true, noDefaultInfinity: true }).map((value) => value + 0),
);
const int64 = fc.oneof(fc.bigInt(-3n, 300n), fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n)).map(String);
const count = fc.oneof(fc.nat(3), fc.nat(2 ** 40));
const time = optional(
  fc.oneof(fc.constant(1_800_000_000_000_000_000n), fc.bigInt(1_000_000n, 2n ** 64n - 1n)).map(String),
);

const { value: anyValue } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 2 },
    { weight: 6, arbitrary: fc.record({ stringValue: text }) },
    fc.record({ intValue: int64 }),
    fc.record({ boolValue: fc.boolean() }),
    fc.record({ doubleValue: finite }),
    fc.record({
      bytesValue: fc.base64String({ maxLength: 8 }).map((coded) => Buffer.from(coded, 'base64').toString('base64')),
    }),
    fc.constant({}),
    fc.record({ arrayValue: fc.record({ values: fc.array(tie('value'), { maxLength: 2 }) }) }),
    fc.record({
      kvlistValue: fc.record({ values: fc.array(fc.record({ key: text, value: tie('value') }), { maxLength: 2 }) }),
    }),
  ),
}));

const attributes = fc.oneof(
  fc.constant([{ key: 'shared', value: { stringValue: 'by many points' } }]),
  fc.array(fc.record({ key: name, value: anyValue }), { maxLength: 5 }),
);
const header = {
  attributes,
  timeUnixNano: time,
  startTimeUnixNano: time,
  flags: optional(fc.constantFrom(0, 0, 0, 1, 2, 3)),
};

const numberPoint = fc.oneof(fc.record({ ...header, asDouble: finite }), fc.record({ ...header, asInt: int64 }));
const histogramPoint = fc.uniqueArray(finite, { maxLength: 4 }).chain((bounds) =>
  fc.record({
    ...header,
    explicitBounds: fc.constant(bounds.toSorted((a, b) => a - b)),
    bucketCounts: fc.array(count, { minLength: bounds.length + 1, maxLength: bounds.length + 1 }),
    count,
    sum: optional(finite),
    min: optional(finite),
    max: optional(finite),
  }),
);
const quantile = fc.record({ quantile: fc.constantFrom(0, 1e-7, 0.5, 0.99, 1), value: finite });
const summaryPoint = fc.record({
  ...header,
  count,
  sum: finite,
  quantileValues: fc.uniqueArray(quantile, { selector: (item) => item.quantile }),
});

const data = (point, more = {}) => fc.record({ dataPoints: fc.array(point, { maxLength: 4 }), ...more });
const aggregationTemporality = fc.nat(2);
const about = { name, unit: optional(text), description: optional(text) };
const metric = fc.oneof(
  fc.record({ ...about, gauge: data(numberPoint) }),
  fc.record({ ...about, sum: data(numberPoint, { aggregationTemporality, isMonotonic: fc.boolean() }) }),
  fc.record({ ...about, histogram: data(histogramPoint, { aggregationTemporality }) }),
  fc.record({ ...about, summary: data(summaryPoint) }),
);

const scopeMetrics = fc.record({
  scope: optional(fc.record({ name: text })),
  metrics: fc.array(metric, { maxLength: 4 }),
});
const resourceMetrics = fc.record({
  resource: optional(fc.record({ attributes })),
  scopeMetrics: fc.array(scopeMetrics, { minLength: 1, maxLength: 2 }),
});

export const metricsRequests = fc.record({
  resourceMetrics: fc.array(resourceMetrics, { minLength: 1, maxLength: 3 }),
});
