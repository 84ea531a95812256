import * as fc from 'fast-check';
import { expect, it } from 'vitest';
import { BatchHashes } from '../../../collector/stream/rules/batch-hashes.ts';
import { Router } from '../../../collector/stream/rules/router.ts';
import { rulesOf } from '../../../collector/stream/rules/rule.ts';
import { configSchema } from '../../../contract/config.ts';
import { scanOtlp } from '../../support/convert.ts';
import { metricsRequest, point } from '../../support/otlp.ts';
import { Rig } from '../../support/rollup-rig.ts';
import { delta, rule, YESTERDAY } from '../../support/rollups.ts';

const NAMES = ['a.x', 'a.y', 'b.x'];
const glob = fc.constantFrom('', '?*', '1', '2');
const labels = fc.record({ 'k.one': glob, two: glob, __name__: fc.constantFrom('a_*', '*_x') }, { requiredKeys: [] });
const match = fc.record({ name: fc.constantFrom('a.*', '*_x', 'c'), labels, not_labels: labels }, { requiredKeys: [] });

/** Every name with every label set, each with a value of its own, so that a sum tells which were taken. */
function request(order: (items) => unknown[]) {
  const sets = ['', '1', '2'].flatMap((one) => ['', '1', '2'].map((two) => ({ 'k.one': one, two })));
  const metrics = NAMES.map((name, metric) =>
    delta(name, order(sets.map((set, at) => point(2 ** (metric * sets.length + at), YESTERDAY, set)))),
  );
  return metricsRequest(order(metrics));
}

it('gives each of many rules what it would take alone', async () => {
  const matches = await fc.sample(match, 60);
  const rules = matches.map((one, at) => rule(`r${at}`, { match: one, function: 'sum' }));
  const requests = [request((items) => items), request((items) => items.toReversed())];
  const [together, alone] = [new Rig({ rollups: rules }), new Rig({})];
  for (const input of requests) await together.feed(input);
  const sums = new Set();
  for (const one of rules) {
    alone.configure({ rollups: [one] });
    for (const input of requests) await alone.feed(input);
    const expected = await alone.values(one.name);
    expect(await together.values(one.name), JSON.stringify(one.match)).toEqual(expected);
    sums.add(expected[0]);
  }
  expect(sums.size).toBeGreaterThan(2);
});

it('keeps a series that is in use one object, though its router forgets all else', () => {
  const [own] = rulesOf(configSchema.parse({ rollups: [rule('r', { match: { labels: { id: '?*' } } })] })).get(1001);
  const points = Array.from({ length: 50_000 }, (_, id) => point(1, YESTERDAY, { id: `${id}` }));
  const router = new Router(own, { isGrouping: false });
  router.open(new BatchHashes().open(scanOtlp(metricsRequest([delta('hits', points)])).batch));
  const first = router.route(0);
  first.series.track = {};
  expect(new Set(points.map((_, at) => router.route(at).series)).size).toBe(1);
  expect(router.route(0)).not.toBe(first);
  expect(router.route(0).series).toBe(first.series);
});
