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

it('writes many series that are alike in labels, values and times as the plain encoder of version 2 does', async () => {
  const text = fc.constantFrom('', 'a', 'b', 'shared-beginning-1', 'shared-beginning-22', 'x'.repeat(9000));
  const row = fc.record({
    labels: fc.record({ A: text, k: text, m: text, z: text }),
    value: fc.oneof(fc.nat(3), fc.nat(3000), fc.double()).chain((value) => fc.constantFrom(value, value / 100)),
    timeMs: fc.constantFrom(T, T, T, T, T + 1, 1000),
    exemplars: fc.constantFrom([], [], [], [{ asDouble: 1 }]),
  });
  const metrics = fc.array(fc.array(row, { minLength: 1, maxLength: 40, size: 'max' }), { maxLength: 4 });
  const gaugeOf = (rows, index) =>
    gauge(
      `metric_${index}`,
      rows.map(({ labels, value, timeMs, exemplars }) => ({ ...point(value, timeMs, labels), exemplars })),
    );
  const essence = ({ name, labels, value, timeMs, exemplars }) => ({ name, labels, value, timeMs, exemplars });
  const property = fc.property(fc.array(metrics, { minLength: 1, maxLength: 2 }), (requests) => {
    const batches = requests.map((families) => batchOf(metricsRequest(families.map(gaugeOf))));
    expect(forwarded(batches, { version: 1 }).map(essence)).toEqual(forwarded(batches, { version: 2 }).map(essence));
  });
  await fc.assert(property, { numRuns: 150 });
});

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
