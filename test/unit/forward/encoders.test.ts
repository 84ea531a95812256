import * as fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { decodeBatch } from '../../../collector/batch/codec.ts';
import { forwarded, scanOtlp } from '../../support/convert.ts';
import { gauge, metricsRequest, point, T, toProtobuf } from '../../support/otlp.ts';
import { metricsRequests } from '../otlp/arbitraries.ts';

/** A Batch that outlives the builder's next use. */
function batchOf(request) {
  return decodeBatch(Buffer.from(new Uint8Array(scanOtlp(toProtobuf(request)).encoded).buffer));
}

describe.each([1, 2])('remote write %i', (version) => {
  it('gives any selection of rows from several Batches just as it gives them one Batch at a time', async () => {
    const requests = fc.array(metricsRequests, { minLength: 1, maxLength: 3 });
    const property = fc.property(
      requests,
      fc.nat(),
      fc.nat(),
      fc.array(fc.nat(1), { minLength: 1 }),
      (requests, a, b, coins) => {
        const batches = requests.map(batchOf);
        const all = batches.flatMap((batch) => forwarded([batch], { version }));
        const [from, to] = [a % (all.length + 1), b % (all.length + 1)].sort((x, y) => x - y);
        const mask = Uint8Array.from({ length: to - from }, (_, row) => coins[row % coins.length]);
        expect(forwarded(batches, { version })).toEqual(all);
        expect(forwarded(batches, { version, selection: { from, to, mask } })).toEqual(
          all.slice(from, to).filter((_, row) => mask[row]),
        );
      },
    );
    await fc.assert(property, { numRuns: 60 });
  });

  it('is right when what repeats lies further back than a copy reaches', async () => {
    const size = fc.oneof(fc.integer({ min: 1, max: 20 }), fc.integer({ min: 15_000, max: 16_384 }));
    const sets = fc.array(fc.array(size, { maxLength: 6 }), { minLength: 1, maxLength: 3 });
    const property = fc.property(sets, fc.array(fc.nat(2), { minLength: 1, maxLength: 12 }), (sets, picks) => {
      const labels = picks.map((pick) =>
        Object.fromEntries(
          sets[pick % sets.length].map((length, index) => [`${'Az'[index % 2]}${index}`, 'v'.repeat(length)]),
        ),
      );
      const request = metricsRequest([
        gauge(
          'm',
          labels.map((own, index) => point(index, T + (index >> 1), own)),
        ),
      ]);
      expect(forwarded([batchOf(request)], { version })).toMatchObject(
        labels.map((own, index) => ({ labels: own, value: index, timeMs: T + (index >> 1) })),
      );
    });
    await fc.assert(property, { numRuns: 100 });
  });
});
