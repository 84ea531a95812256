import { describe, expect, it } from 'vitest';
import { convertOtlp, RECEIVED_MS } from '../../support/convert.ts';
import {
  attributes,
  CUMULATIVE,
  DELTA,
  gauge,
  metricsRequest,
  nanos,
  point,
  T,
  toProtobuf,
} from '../../support/otlp.ts';
import { STALE_BITS } from '../../support/remote-write.ts';

const convert = (metrics, options = {}) => convertOtlp(metricsRequest(metrics, options), options);
const labelsOf = (labels, options = {}) => convert([gauge('m', [point(1, T, labels)])], options).samples[0].labels;
const histogram = (fields, name = 'h') => ({
  name,
  histogram: { aggregationTemporality: CUMULATIVE, dataPoints: [fields] },
});
const exponential = (fields, aggregationTemporality = CUMULATIVE) => ({
  name: 'e',
  exponentialHistogram: { aggregationTemporality, dataPoints: [fields] },
});

describe('labels', () => {
  it('C09: are in byte order on the wire', () => {
    const order = Object.keys(labelsOf({ zone: 'a', Rack: 'r1', app: 'x', _: 'y', app_z: 'z' }));
    expect(order).toEqual([
      'Rack',
      '_',
      '__name__',
      'app',
      'app_z',
      'dataid',
      'instance',
      'scope_name',
      'service_name',
      'zone',
    ]);
  });

  it("C08: are joined in the order of their keys, a resource's too", () => {
    const resource = { zone_id: 'c', 'zone.id': 'b', 'zone-id': 'a' };
    expect(labelsOf({ db_role: 'main', 'db.role': 'spare' }, { resource })).toMatchObject({
      db_role: 'spare;main',
      zone_id: 'a;b;c',
    });
  });

  it('C13: cannot be overridden by a point or a resource where the gateway sets them', () => {
    const labels = labelsOf(
      { service_name: 'other', dataid: '7', __name__: 'other' },
      { resource: { 'dataid.': '8' } },
    );
    expect(labels).toMatchObject({ service_name: 'cart', dataid: '1001', __name__: 'm' });
  });

  it("C10: are absent when empty, and then hide no point's own", () => {
    expect(labelsOf({ tier: '', zone: 'a' }, { scope: '', resource: { zone: '' } })).toEqual({
      __name__: 'm',
      dataid: '1001',
      instance: '127.0.0.1',
      service_name: 'cart',
      zone: 'a',
    });
  });

  for (const key of ['service.instance.id', 'k8s.pod.uid', 'k8s.pod.name', 'container.id', 'host.name']) {
    it(`C39: have no instance when ${key} tells replicas apart, unless it is empty or excluded`, () => {
      expect(labelsOf({}, { resource: { [key]: 'x' } }).instance).toBeUndefined();
      expect(labelsOf({}, { resource: { [key]: '' } }).instance).toBe('127.0.0.1');
      expect(
        labelsOf({}, { resource: { [key]: 'x' }, settings: { resource_labels: { exclude: [key] } } }).instance,
      ).toBe('127.0.0.1');
    });
  }

  it("keep a point's own instance, and add none when the policy says so", () => {
    expect(labelsOf({ instance: 'mine' }).instance).toBe('mine');
    expect(labelsOf({}, { settings: { resource_labels: { instance_from_address: false } } }).instance).toBeUndefined();
  });

  it('C40: never hold a command line or a token, and neither does the Batch', () => {
    const token = 'a-token-that-is-hunter2';
    const resource = {
      'process.command_args': { arrayValue: { values: [{ stringValue: '-Ddb.password=hunter2' }] } },
      process_command_line: 'java hunter2',
      'process.executable.path': '/hunter2',
      'os.description': 'hunter2',
      'bk.data.token': 'hunter2',
      api_key: token,
    };
    const labels = { 'process.command_line': 'hunter2', 'tps.tenant.id': 'hunter2', 'error.description': 'kept' };
    const { samples, encoded } = convert([gauge('m', [point(1, T, labels)])], { resource, token });
    expect(samples[0].labels.error_description).toBe('kept');
    expect(encoded.includes('hunter2')).toBe(false);
  });

  it('take an excluded attribute when the policy includes it', () => {
    const settings = { resource_labels: { include: ['os.*'] } };
    expect(labelsOf({}, { resource: { 'os.description': 'Debian' }, settings }).os_description).toBe('Debian');
  });

  it('replace broken UTF-8, which a backend would refuse', () => {
    const body = toProtobuf(metricsRequest([gauge('m', [point(1, T, { city: 'KXln' })])]));
    body[body.indexOf('KXln') + 1] = 0xf6;
    expect(convertOtlp(body).samples[0].labels.city).toBe('K\uFFFDln');
  });
});

describe('C12: names', () => {
  const names = (settings) =>
    convert(
      ['订单.数量', '库存.数量', '5xx.rate', 'ns:a..b.'].map((name) => gauge(name, 1)),
      { settings },
    ).samples.map(({ name }) => name);

  it('are safe for any backend by default', () => {
    expect(names({})).toEqual([
      'U___8ba2__5355____6570__91cf_',
      'U___5e93__5b58____6570__91cf_',
      '_5xx_rate',
      'ns:a_b',
    ]);
    expect(labelsOf({ 地区: 'x', '2nd': 'y', 'a:b': 'z' })).toMatchObject({
      U___5730__533a_: 'x',
      _2nd: 'y',
      a_b: 'z',
    });
  });

  it('keep their letters with utf8_names', () => {
    expect(names({ utf8_names: true })).toEqual(['订单_数量', '库存_数量', '5xx_rate', 'ns:a_b']);
  });

  it("are escaped with a histogram's suffix, so that they unescape to the whole name", () => {
    expect(convert([histogram({ count: 0 }, '时')]).samples.map(({ name }) => name)).toEqual([
      'U___65f6___bucket',
      'U___65f6___count',
    ]);
  });
});

describe('a bad point is left out, with its cause, and costs its neighbour nothing', () => {
  const manyLabels = Object.fromEntries(Array.from({ length: 252 }, (_, index) => [`l${index}`, 'x']));
  const cases = [
    ['C11: no name', gauge('%%', 1), /metric name has no letter/],
    ['C11: a histogram with no name', histogram({ count: 1 }, '..'), /metric name has no letter/],
    ['a label with no name', gauge('bad', [point(1, T, { '?': 'x' })]), /label name has no letter.*"bad"/],
    ['no value', gauge('bad', [{ timeUnixNano: nanos(T) }]), /no value/],
    ['257 labels', gauge('bad', [point(1, T, manyLabels)]), /256 labels \(limits.max_labels\)/],
    [
      'a long value',
      gauge('bad', [point(1, T, { a: 'x'.repeat(16_385) })]),
      /16384 bytes \(limits.max_label_value_bytes\)/,
    ],
    [
      'a long array',
      gauge('bad', [
        point(1, T, { a: { arrayValue: { values: Array.from({ length: 20_000 }, () => ({ intValue: 1 })) } } }),
      ]),
      /16384 bytes/,
    ],
    ['falling bounds', histogram({ explicitBounds: [2, 1], bucketCounts: [0, 0, 0] }), /bounds must rise/],
    ['too few counts', histogram({ explicitBounds: [1, 2], bucketCounts: [0, 0] }), /one more count/],
    [
      'a quantile twice',
      { name: 's', summary: { dataPoints: [{ quantileValues: [{ quantile: 1 }, { quantile: 1 }] }] } },
      /quantiles must differ/,
    ],
    ['too coarse a scale', exponential({ scale: -5 }), /scale is below -4/],
    ['buckets that miss the count', exponential({ count: 2, positive: { bucketCounts: [1] } }), /do not add up/],
  ];
  for (const [name, metric, message] of cases) {
    it(`for ${String(name)}`, () => {
      const { samples, rejected } = convert([metric, gauge('good', 1)]);
      expect(samples.map((sample) => sample.name)).toEqual(['good']);
      expect(rejected).toMatchObject([{ points: 1, message: expect.stringMatching(message) }]);
    });
  }

  it('but 256 labels and a value of 16 KiB are within the limits', () => {
    const { l0: _, ...labels } = { ...manyLabels, l1: 'x'.repeat(16_384) };
    expect(Object.keys(labelsOf(labels))).toHaveLength(256);
  });
});

describe('a request is refused whole', () => {
  const nested = (depth) =>
    depth === 0 ? { intValue: 1 } : { kvlistValue: { values: [{ key: 'k', value: nested(depth - 1) }] } };
  const withPoint = (json) => JSON.stringify(metricsRequest([gauge('m', ['POINT'])])).replace('"POINT"', json);

  it('past 32 levels of nesting, and not before', () => {
    expect(labelsOf({ deep: nested(32) }).deep).toBe(`${'{"k":'.repeat(32)}1${'}'.repeat(32)}`);
    expect(() => labelsOf({ deep: nested(33) })).toThrow(/limits.max_nesting/);
    expect(() => convertOtlp(`{"unknown":${'['.repeat(1_000_000)}`)).toThrow(/limits.max_nesting/);
  });

  it('when it decodes to more than the limit', () => {
    const points = Array.from({ length: 10_000 }, () => point(1));
    expect(() => convert([gauge('m', points)], { limits: { max_batch_bytes: '64KiB' } })).toThrow(
      /limits.max_batch_bytes/,
    );
  });

  for (const json of [
    '{"asInt":"4x"}',
    '{"asInt":1.5}',
    '{"asInt":"9223372036854775808"}',
    '{"asInt":""}',
    '{"asDouble":"abc"}',
    '{"asDouble":1e999}',
    '{"asDouble":true}',
    '{"timeUnixNano":-1}',
    '{"attributes":{}}',
  ]) {
    it(`for the point ${json}, rather than read as 0`, () => {
      expect(() => convertOtlp(withPoint(json))).toThrow(new RegExp(`line 1, column \\d+: ${/"\w+"/.exec(json)[0]}`));
    });
  }

  for (const json of ['', '[]', '{"resourceMetrics":[]} x', '{"resourceMetrics":[', '{"a":nope}', '{"a":1,}']) {
    it(`for the body ${JSON.stringify(json)}`, () => expect(() => convertOtlp(json)).toThrow(/bad JSON/));
  }

  it('but not for other spellings of a number', () => {
    const valueOf = (json) => convertOtlp(withPoint(json)).samples[0].value;
    expect(['{"asInt":4.1e1}', '{"asInt":"41.0"}', '{"asDouble":"41"}', '{"as\\u0044ouble":41}'].map(valueOf)).toEqual([
      41, 41, 41, 41,
    ]);
    expect(['{"asDouble":"NaN"}', '{"asDouble":"-Infinity"}'].map(valueOf)).toEqual([NaN, -Infinity]);
  });
});

describe('histograms', () => {
  it('take a last bound of +Inf as the one that is always there', () => {
    for (const bucketCounts of [
      [1, 2],
      [1, 2, 0],
    ]) {
      const { samples } = convert([histogram({ count: 3, explicitBounds: [1e-7, 'Infinity'], bucketCounts })]);
      expect(samples.map(({ labels, value }) => [labels.le, value])).toEqual([
        ['0.0000001', 1],
        ['+Inf', 3],
        [undefined, 3],
      ]);
    }
  });

  it('C16: mark every series stale, a native one too', () => {
    const { samples } = convert([histogram({ flags: 1, explicitBounds: [1] }), exponential({ flags: 1 })]);
    expect(samples.map(({ name }) => name)).toEqual(['h_bucket', 'h_bucket', 'h_count', 'h_sum', 'e']);
    for (const sample of samples) expect(sample).toMatchObject({ bits: STALE_BITS, timeMs: RECEIVED_MS });
  });

  it('merge exponential buckets down to schema 8, and skip long gaps', () => {
    const positive = { offset: -3, bucketCounts: [1, 2, 3, 4, 0, 0, 0, 0, 0, 0, 0, 5] };
    const negative = { offset: 0, bucketCounts: [0, 0, 7] };
    expect(
      convert([exponential({ scale: 9, count: 22, positive, negative }, DELTA)]).samples[0].histogram,
    ).toMatchObject({
      schema: 8,
      // Buckets -3 | -2, -1 | 0 | 8 become -2 | -1 | 0 | 4, and Prometheus counts from one higher.
      positiveSpans: [
        { offset: -1, length: 3 },
        { offset: 3, length: 1 },
      ],
      positiveDeltas: [1, 4, -1, 1],
      negativeSpans: [{ offset: 2, length: 1 }],
      negativeDeltas: [7],
      zeroThreshold: 1e-128,
      resetHint: 3,
    });
  });
});

describe('exemplars', () => {
  const ids = { traceId: '0af7651916cd43dd8448eb211c80319c', spanId: 'b7ad6b7169203331' };
  const idLabels = { trace_id: ids.traceId, span_id: ids.spanId };

  for (const version of [1, 2]) {
    it(`go to the bucket that holds their value, over remote write ${version}`, () => {
      const exemplars = [
        { ...ids, asDouble: 1, timeUnixNano: nanos(T - 5), filteredAttributes: attributes({ 'user.id': 'u1' }) },
        { ...ids, asInt: '9', filteredAttributes: attributes({ long: 'x'.repeat(70) }) },
      ];
      const fields = { timeUnixNano: nanos(T), count: 2, explicitBounds: [0.5, 1], bucketCounts: [0, 1, 1], exemplars };
      expect(convert([histogram(fields)], { version }).samples.map((sample) => sample.exemplars)).toEqual([
        [],
        [{ labels: { ...idLabels, user_id: 'u1' }, value: 1, timeMs: T - 5 }],
        [{ labels: idLabels, value: 9, timeMs: T }],
        [],
      ]);
    });
  }
});
