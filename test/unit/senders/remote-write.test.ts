import { describe, expect, it } from 'vitest';
import { RECEIVED_MS, scanWrite } from '../../support/scanned.ts';
import { encodeRequest, encodeWrite } from '../../support/senders.ts';

const samples = [{ value: 1, timestamp: 1000 }];
const GOOD = { labels: { __name__: 'good' }, samples };

describe.each([1, 2])('remote write %i', (version) => {
  const pairs = (text: string) => text.split(' ').map((pair) => pair.split('='));

  it.each([
    ['a repeated label', { labels: pairs('__name__=a dev=a dev=b') }, 'duplicate_label'],
    ['a label repeated exactly', { labels: pairs('__name__=a dev=a dev=a') }, 'duplicate_label'],
    ['a repeated name', { labels: pairs('__name__=a __name__=b') }, 'duplicate_label'],
    ['no name', { labels: { a: 'b' } }, 'invalid_name'],
    ['an empty name', { labels: { __name__: '' } }, 'invalid_name'],
    ['an empty label name', { labels: pairs('__name__=a =b') }, 'invalid_name'],
    ['a long value', { labels: { __name__: 'a', b: 'x'.repeat(16_385) } }, 'too_long'],
    [
      'too many labels',
      { labels: [['__name__', 'a'], ...Array.from({ length: 300 }, (_, at) => [`l${at}`, 'x'])] },
      'too_many_labels',
    ],
    ['spans without buckets', { samples: [], histograms: [{ positiveSpans: [{ length: 4e9 }] }] }, 'invalid_value'],
  ])('C25 refuses only the series with %s', (_, bad, reason) => {
    const { lines, rejected } = scanWrite(version, [{ ...GOOD, ...bad }, GOOD]);
    expect(lines).toEqual(['good{} 1']);
    expect(rejected).toMatchObject([{ reason, samples: 1 }]);
  });

  it('stops reading one series whose labels alone pass the size of a Batch', () => {
    const labels = [['__name__', 'a'], ...Array.from({ length: 20_000 }, (_, at) => [`l${at}`, 'x'.repeat(100)])];
    // Reading on would end in another error.
    const series = { labels, samples: [{ timestamp: 1.8e18 }] };
    expect(() => scanWrite(version, [series], { limits: { max_batch_bytes: 1_000_000 } })).toThrow('max_batch_bytes');
  });

  it('passes names unchanged, sorts labels, drops empty ones and sets the DataID', () => {
    const labels = pairs('z.z=1 __name__=9.订单 le=1.0 empty= dataid=7 A=2');
    expect(scanWrite(version, [{ labels, samples }]).lines).toEqual(['9.订单{A="2",le="1.0",z.z="1"} 1']);
  });

  it('keeps times before 1970, and gives a sample with none the time of receipt', () => {
    const series = { ...GOOD, samples: [{ timestamp: -5 }, {}] };
    expect(scanWrite(version, [series]).samples.map(({ timeMs }) => timeMs)).toEqual([-5, RECEIVED_MS]);
    expect(() => scanWrite(version, [{ ...GOOD, samples: [{ timestamp: 1.8e18 }] }])).toThrow('milliseconds');
  });

  it.each([
    {
      countInt: 3,
      sum: 2,
      schema: 3,
      positiveSpans: [{ offset: -1, length: 2 }],
      positiveDeltas: [2, -1],
      resetHint: 2,
    },
    { countFloat: 1.5, sum: -2, schema: -4, negativeSpans: [{ offset: 0, length: 1 }], negativeCounts: [1.5] },
    {
      countInt: 1,
      sum: 1,
      schema: -53,
      positiveSpans: [{ offset: 1, length: 1 }],
      positiveDeltas: [1],
      customValues: [0.5, 2],
    },
  ])('passes the native histogram of schema $schema', ({ countInt, countFloat, ...rest }) => {
    const histograms = [{ countInt, countFloat, ...rest, timestamp: 2000, startTimestamp: 1000 }];
    expect(scanWrite(version, [{ labels: GOOD.labels, histograms }]).samples).toMatchObject([
      { timeMs: 2000, startMs: 1000, histogram: { count: countInt ?? countFloat, ...rest } },
    ]);
  });

  it('joins an exemplar in a series of its own to its sample, before or after it', () => {
    const series = (zone: string) => ({ labels: { __name__: 'a', zone }, samples });
    const lone = (zone: string) => ({
      labels: series(zone).labels,
      exemplars: [{ labels: { id: zone }, value: 2, timestamp: 900 }],
    });
    const scanned = scanWrite(version, [lone('y'), series('x'), series('y'), series('z'), lone('x')]);
    expect(scanned.points).toBe(3);
    expect(scanned.samples.map(({ exemplars }) => exemplars)).toEqual([
      [{ labels: { id: 'x' }, value: 2, timeMs: 900 }],
      [{ labels: { id: 'y' }, value: 2, timeMs: 900 }],
      [],
    ]);
  });

  it('keeps a sample whose exemplar is bad, and says so', () => {
    const { lines, rejected } = scanWrite(version, [{ ...GOOD, exemplars: [{ labels: pairs('a=1 a=2') }] }]);
    expect([lines, rejected]).toMatchObject([['good{} 1'], [{ reason: 'duplicate_label', samples: 0 }]]);
  });

  it('refuses a body of the other version, in which it would find nothing', () => {
    expect(() => scanWrite(version, encodeWrite(3 - version, [GOOD]))).toThrow('the other version');
  });
});

describe('version 2', () => {
  const symbols = ['', '__name__', 'good'];
  const good = { labelRefs: [1, 2], samples };

  it.each([
    { labelRefs: [1, 3] },
    { labelRefs: [3, 2] },
    { labelRefs: [1, 2, 2, 4_000_000_000] },
    { labelRefs: [1, 2, 2] },
    { metadata: { helpRef: 3 } },
    { metadata: { unitRef: 3 } },
  ])('C24 refuses only the series with %j', (bad) => {
    const request = encodeRequest(2, { symbols, timeseries: [{ ...good, ...bad }, good] });
    expect(scanWrite(2, request)).toMatchObject({ lines: ['good{} 1'], rejected: [{ reason: 'invalid_reference' }] });
  });

  it('finds symbols that come after the series', () => {
    const request = Buffer.concat([encodeRequest(2, { timeseries: [good] }), encodeRequest(2, { symbols })]);
    expect(scanWrite(2, request).lines).toEqual(['good{} 1']);
  });

  it('refuses symbols that do not start with the empty one', () => {
    expect(() => scanWrite(2, encodeRequest(2, { symbols: ['a'] }))).toThrow('first symbol');
  });

  it('stops short references from growing into a huge Batch', () => {
    const labels = (at) => ({ __name__: 'a', [`l${at}`]: 'x'.repeat(16_000) });
    const series = Array.from({ length: 5000 }, (_, at) => ({ labels: labels(at) }));
    expect(() => scanWrite(2, series, { limits: { max_batch_bytes: 1_000_000 } })).toThrow('max_batch_bytes');
  });

  it.each([
    ['a_total', 'counter', { name: 'a_total', type: 'counter', temporality: 'cumulative', unit: 'seconds' }],
    ['a_count', 'gauge', { name: 'a_count', type: 'gauge', usage: 'last', unit: 'seconds' }],
    ['a_bucket', 'histogram', { name: 'a', originalType: 'histogram', type: 'counter', unit: '1' }],
    ['a_sum', 'histogram', { name: 'a', originalType: 'histogram', type: 'counter', unit: 'seconds' }],
    ['a', 'summary', { name: 'a', originalType: 'summary', type: 'gauge', usage: 'last' }],
    ['a_count', 'summary', { name: 'a', originalType: 'summary', type: 'counter', unit: '1' }],
    ['a_info', 'info', { name: 'a_info', type: 'gauge' }],
    ['a', 'unknown', { type: 'unknown', usage: null, temporality: 'delta' }],
  ])('describes %s of a %s', (name, type, entry) => {
    const series = { labels: { __name__: name }, samples, metadata: { type, help: 'Help', unit: 'seconds' } };
    expect(scanWrite(2, [series]).entries[name]).toMatchObject({ description: 'Help', ...entry });
  });

  it('describes nothing without metadata', () => {
    expect(scanWrite(2, [GOOD]).entries.good.temporality).toBe('unstated');
  });
});
