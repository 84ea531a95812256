import * as fc from 'fast-check';
import { afterAll, describe, expect, it } from 'vitest';
import { Distribution } from '../../../collector/batch/builder.ts';
import { BucketSum } from '../../../collector/receivers/bucket-sum.ts';
import { fromIdentifier, toIdentifier } from '../../../collector/receivers/otp/base62.ts';
import { OtpScanner } from '../../../collector/receivers/otp/scanner.ts';
import { RequestError } from '../../../collector/wire/request-error.ts';
import { tokenOf } from '../../support/collector.ts';
import { damaged } from '../../support/damage.ts';
import { custom, encodeOtp, otpHistogram, otpMessage, otpMetric, rpc } from '../../support/otp.ts';
import { openGateway } from '../../support/receiving.ts';

describe('identifiers', () => {
  it.each(
    Object.entries({
      plain_1: 'plain_1',
      base62x: 'base62x',
      中文: 'base62Hap5tiL5',
      订单: 'base62V2Y5i6K6',
      请求耗时: 'base622eSzvEQ0FMWzv9V0B',
      'a-中国': 'base629uZ5tiL5tEG',
      'a.b': 'base62i5SY',
      '(%)': 'base62pUCK',
      '?': 'base62fB',
      '😀': 'base62Ai5nwD',
      'cpu 使用率 (%)': 'base62pUCKgcojnjKlnf3eSOI1B3Y',
    }),
  )('spell %s as the SDK does, both ways', (name, identifier) => {
    expect([toIdentifier(Buffer.from(name)), fromIdentifier(identifier)]).toEqual([identifier, name]);
  });

  it('give back any printable name', async () => {
    const survives = (name) => fromIdentifier(toIdentifier(Buffer.from(name))) === name;
    await fc.assert(fc.property(fc.oneof(fc.string(), fc.string({ unit: 'grapheme' })), survives), { numRuns: 3000 });
  });
});

it('adds up buckets in any order as a sort would', async () => {
  const [buckets, distribution] = [new BucketSum(), new Distribution()];
  const pairs = fc.array(fc.tuple(fc.oneof(fc.integer({ min: -5, max: 15 }), fc.constant(Infinity)), fc.nat(9)), {
    maxLength: 30,
  });
  await fc.assert(
    fc.property(pairs, fc.constantFrom([], [1, 5]), (added, defaults) => {
      buckets.begin(defaults);
      for (const [bound, count] of added) buckets.add(bound, count);
      buckets.writeTo(distribution);
      const upTo = (limit) => added.reduce((sum, [bound, count]) => sum + (bound <= limit ? count : 0), 0);
      const bounds = [...new Set([...defaults, ...added.map(([bound]) => bound)])]
        .filter(Number.isFinite)
        .sort((a, b) => a - b);
      expect(distribution).toMatchObject({ bounds, values: bounds.map(upTo), count: upTo(Infinity) });
    }),
  );
});

describe('the scanner', () => {
  const { gateway, close } = openGateway();
  afterAll(close);
  const scanner = new OtpScanner(gateway.ingest.builder);
  const accept = (body) => gateway.ingest.accept(gateway.tenants.writer(tokenOf(1001)), () => scanner.scan(body));

  const histogram = otpHistogram(2, [
    [0.3, 1],
    [Infinity, 1],
  ]);
  const message = otpMessage(
    {
      clientMetrics: [rpc({ started: 1, handled: 1, seconds: histogram }, { code: '0' })],
      normalMetrics: [{ metric: otpMetric('go_goroutines', 'Set', 5) }],
      customMetrics: [
        custom(
          '订单',
          [
            ['耗时', 'Histogram', histogram],
            ['a', 'Avg', { sum: 1, count: 2 }],
          ],
          { 地区: '深圳' },
        ),
      ],
    },
    { timeMs: 1_700_000_000_000 },
  );

  it('takes or refuses any damaged message, and is none the worse for it', async () => {
    const outcomes = new Set();
    for (const body of await fc.sample(damaged([encodeOtp(message), encodeOtp([message, message])]), {
      numRuns: 10_000,
    })) {
      outcomes.add(
        await accept(body).then(
          () => 200,
          (error) => (error instanceof RequestError ? error.statusCode : error),
        ),
      );
    }
    expect(outcomes).toEqual(new Set([200, 400]));
    expect(await accept(encodeOtp(message))).toMatchObject({ samples: 33, rejected: [] });
  });

  it('refuses a histogram with too many bounds', async () => {
    const buckets = Array.from({ length: 70_000 }, (_, index) => ({ range: `0...${70_000 - index}`, count: 1 }));
    const body = encodeOtp(otpMessage({ normalMetrics: [{ metric: otpMetric('h', 'Histogram', { buckets }) }] }));
    await expect(accept(body)).rejects.toMatchObject({ statusCode: 413 });
  });
});
