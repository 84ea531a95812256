import { expect, it } from 'vitest';
import { buildConfig } from '../../../collector/config/build.ts';
import { parseLayer } from '../../../collector/config/layer.ts';
import { HUGE, World } from './world.ts';

const shop = () => new World().apply('shop/policy', { dataID: 1 });
const written = (world: World) => world.plan.file.rollups ?? [];

/** About `kib` KiB of a rule's spec; at most 8. */
const bulk = (kib: number) => ({ by: Array.from({ length: kib * 4 }, (_, index) => `l${index}`.padEnd(253, 'x')) });

/** The rules that a collector makes of the policy file. */
const loaded = (world: World, own = '{}') =>
  buildConfig([parseLayer('own.yaml', own), parseLayer('policy.yaml', world.text)]).config.rollups;

it("writes a rule in the config's spelling, without defaults, and leaves its labels as they are", () => {
  const labels = { http_route: '1e3', camelCase: '', '<<': 'true\u2028' };
  const alarms = [{ name: 'low', below: 1e-7, window: 5, missingAs: 0, keepFiring: 2, labels: { teamName: 'null' } }];
  const spec = { dataID: 1, source: 'metrics', function: 'rate', numerator: { notLabels: labels }, denominator: {} };
  const world = shop()
    .applyRule('shop/errors', { ...spec, dropRaw: true, alarms })
    .reconcile();
  const entry = {
    name: 'errors',
    dataid: 1,
    function: 'rate',
    numerator: { not_labels: labels },
    denominator: {},
    drop_raw: true,
    alarms: [{ name: 'low', below: 1e-7, missing_as: 0, keep_firing: 2, labels: { teamName: 'null' } }],
  };
  expect(written(world)).toEqual([entry]);
  expect(loaded(world)).toMatchObject([entry]);
});

it("replaces a config file's rule of the same name whole, since a mixture could be invalid", () => {
  const world = shop().applyRule('shop/a', { dataID: 1, function: 'sum' }).reconcile();
  const own = 'rollups: [{name: a, dataid: 1, function: apdex, threshold: 9}, {name: b, dataid: 1}]';
  expect(loaded(world, own).map((rule) => [rule.name, rule.function, rule.threshold])).toEqual([
    ['b', 'auto', undefined],
    ['a', 'sum', undefined],
  ]);
});

it("counts a rule only beside its DataID's policy", () => {
  const world = shop().applyRule('mail/spy', { dataID: 1, dropRaw: true }).applyRule('mail/early', { dataID: 2 });
  world.applyRule('shop/own', { dataID: 1 }).reconcile();
  expect(['mail/spy', 'mail/early', 'shop/own'].map((key) => world.reason(key))).toEqual([
    'DataIDConflict',
    'NoPolicy',
    undefined,
  ]);
  expect(written(world)).toEqual([{ name: 'own', dataid: 1 }]);

  world.delete('shop/policy').apply('mail/policy', { dataID: 2 }).reconcile();
  expect([world.reason('shop/own'), world.reason('mail/spy')]).toEqual(['NoPolicy', 'DataIDConflict']);
  expect(written(world)).toEqual([{ name: 'early', dataid: 2 }]);
});

it('takes the rules away with a reassigned DataID, even if they cannot be listed', () => {
  const world = shop().applyRule('shop/own', { dataID: 1 }).reconcile();
  world.unsyncedRules.add('shop');
  expect(written(world.reconcile())).toHaveLength(1);
  world.apply('ops/defaults', { dataIDOwners: [{ dataID: 1, namespace: 'mail' }] });
  expect(written(world.reconcile())).toEqual([]);
});

it('leaves a name with the rule that has it, until that one goes', () => {
  const world = shop().applyRule('shop/older', { dataID: 1 }).applyRule('shop/hits', { dataID: 1, function: 'max' });
  world.reconcile().applyRule('shop/older', { dataID: 1, name: 'hits' }).reconcile();
  expect(world.reason('shop/older')).toBe('NameConflict');
  expect(written(world)).toEqual([
    { name: 'hits', dataid: 1, function: 'max' },
    { name: 'older', dataid: 1 },
  ]);
  expect(written(world.delete('shop/hits').reconcile())).toEqual([{ name: 'hits', dataid: 1 }]);
});

it('keeps the last accepted form through a refused edit, but for a suspension', () => {
  const world = shop().applyRule('shop/a', { dataID: 1, function: 'max' }).reconcile();
  const { revision } = world.verdict('shop/a');
  world.applyRule('shop/a', { dataID: 1, valueFrom: 'x' }).applyRule('shop/b', { dataID: 1 }).reconcile();
  expect(world.verdict('shop/a')).toMatchObject({
    revision,
    problem: { reason: 'InvalidSpec', message: 'spec.valueFrom: is only for source spans or logs' },
  });
  world.applyRule('shop/a', { dataID: 1, valueFrom: 'x', suspend: true }).reconcile();
  expect(written(world)[0]).toEqual({ name: 'a', dataid: 1, function: 'max', suspend: true });
  expect(world.reconcile().plan.file.revision).toBe(world.verdict('shop/a').revision);
});

it.each([
  [
    'a',
    { dataID: 1, alarms: [{ name: 'x', above: 1, count: 9 }] },
    'spec.alarms.0.count: must not be more than window',
  ],
  ['a', { dataID: 1, alarms: [{ name: 'x', above: 1, labels: { dataid: '2' } }] }, 'spec.alarms.0.labels.dataid'],
  ['a', { dataID: 1, by: 'pod' }, 'spec.by'],
  ['a', {}, 'spec.dataID'],
  ['a'.repeat(129), { dataID: 1 }, 'metadata.name: is too long'],
])('refuses a rule that a collector would refuse: %#', (name, spec, message) => {
  const world = shop().applyRule(`shop/${name}`, spec).reconcile();
  expect([world.verdict(`shop/${name}`).problem.message, written(world)]).toEqual([
    expect.stringContaining(message),
    [],
  ]);
});

it("holds rules and policies together to the namespace's share, and a DataID to 100 rules", () => {
  const world = shop().apply('mail/policy', { dataID: 2 });
  const keys = (namespace: string, count: number) => Array.from({ length: count }, (_, at) => `${namespace}/r${at}`);
  for (const key of keys('shop', 60)) world.applyRule(key, { dataID: 1, ...bulk(8) });
  world.reconcile();
  const admitted = written(world).length;
  expect(keys('shop', 60).map((key) => world.reason(key))).toEqual([
    ...Array(admitted).fill(undefined),
    ...Array(60 - admitted).fill('ShareExceeded'),
  ]);
  expect(world.text.length / 1024).toSatisfy((kib) => kib > 360 && kib <= 384);

  world.apply('shop/large', { dataID: 3, ...HUGE });
  for (const key of keys('mail', 101)) world.applyRule(key, { dataID: 2 });
  world.reconcile();
  expect(['shop/large', 'mail/r99', 'mail/r100'].map((key) => world.reason(key))).toEqual([
    'ShareExceeded',
    undefined,
    'TooManyRules',
  ]);
  expect(written(world)).toHaveLength(admitted + 100);
});

it('makes the same file again if the ledger is lost', () => {
  const world = shop().applyRule('shop/a', { dataID: 1 }).reconcile();
  const { text } = world;
  world.ledgerText = undefined;
  expect(world.reconcile().text).toBe(text);
});
