import assert from 'node:assert/strict';
import * as fc from 'fast-check';
import { it } from 'vitest';
import { Baselines, widthAt } from '../../../collector/stream/l2/baselines.ts';
import { revisionOf } from '../../../collector/stream/rules/revision.ts';
import { seriesIdOf } from '../../../collector/stream/rules/series.ts';
import { StableHash } from '../../../collector/stream/rules/stable-hash.ts';
import { PointAt, pointsOf } from '../../../collector/stream/shuffle/message.ts';
import { bytesOf } from '../../../collector/wire/bytes.ts';
import { rollupSchema } from '../../../contract/rollup.ts';

function pointOf(key, width = 1, value = 0) {
  const points = pointsOf(new Uint8Array(8 * (PointAt.Values + width)));
  points.words.set([0, width, key, -key]);
  points.floats.fill(value, PointAt.Values);
  return points;
}

const hashOf = (text) =>
  new StableHash()
    .reset()
    .addBytes(bytesOf(Buffer.from(text)), 0, text.length)
    .finish();

it('baselines act as a map, through changes of width, storing and expiry', async () => {
  const put = fc.record({
    key: fc.nat(40),
    width: fc.constantFrom(1, 6, 3000, 9000),
    value: fc.nat(),
    second: fc.integer({ min: 1, max: 9 }),
  });
  const step = fc.oneof({ weight: 10, arbitrary: put }, { weight: 1, arbitrary: fc.constantFrom('reload', 'expire') });
  await fc.assert(
    fc.property(fc.array(step, { size: 'medium' }), (steps) => {
      const model = new Map();
      const stored = new Map();
      let table = new Baselines();
      for (const one of steps) {
        if (one === 'expire') {
          for (const [key, { second }] of model) if (second < 4) model.delete(key);
          const kept = table.compacted(4);
          if (kept) [table] = [kept, stored.clear()];
        } else if (one === 'reload') {
          table.pages.forEach((page, number) => page.isChanged && stored.set(number, Buffer.from(page.bytes)));
          table = new Baselines();
          for (const [number, bytes] of [...stored].reverse()) table.load(number, bytes);
        } else {
          const point = pointOf(one.key, one.width, one.value);
          table.put(point, 0, table.find(point, 0), one.second);
          model.set(one.key, one);
        }
      }
      assert.equal(table.size, model.size);
      for (let key = 0; key <= 40; key++) {
        assert.equal(table.find(pointOf(key), 0), model.has(key));
        if (!model.has(key)) continue;
        const width = widthAt(table.page, table.at);
        const value = table.page.floats[table.at + PointAt.Values + width - 1];
        assert.deepEqual({ key, width, value, second: table.seenSecond }, { ...model.get(key) });
      }
    }),
  );
});

it('sums of label hashes tell apart series that differ only in which label has which value', () => {
  const [pods, routes] = ['pod', 'route'].map((name) =>
    Array.from({ length: 500 }, (_, index) => hashOf(`${name}=${index}`)),
  );
  const sums = pods.flatMap((pod) =>
    routes.map((route) => `${(pod.low + route.low) | 0} ${(pod.high + route.high) | 0}`),
  );
  assert.equal(new Set(sums).size, sums.length);
});

it('what is stored under a hash is found by every later release', () => {
  const revision = revisionOf(
    rollupSchema.parse({ name: 'hits', dataid: 1, match: { name: 'http_*' }, by: ['b', 'a'] }),
  );
  const { low, high } = hashOf('service_name=cart');
  assert.deepEqual(
    [revision, seriesIdOf({ dataid: 1, revision }, '{}'), low, high],
    ['26284f8568d5', 1708985506190124, 1527361644, 1412313889],
  );
});

it('a revision follows the meaning of a rule, and nothing else', () => {
  const revision = (fields) =>
    revisionOf(
      rollupSchema.parse({ name: 'r', dataid: 1, by: ['a', 'b'], match: { labels: { x: 1, y: 2 } }, ...fields }),
    );
  const alike = {
    by: ['b', 'a'],
    match: { labels: { y: '2', x: '1' } },
    suspend: true,
    export: ['otlp'],
    max_series: 5,
  };
  assert.equal(revision(alike), revision({}));
  const others = [{}, { by: ['a'] }, { function: 'sum' }, { match: {} }, { source: 'spans' }, { assume: 'delta' }];
  assert.equal(new Set(others.map(revision)).size, others.length);
});
