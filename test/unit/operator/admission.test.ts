import * as fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { configSchema } from '../../../contract/config.ts';
import { digests, globs, HUGE, World } from './world.ts';

describe('ceilings', () => {
  const cases = [
    { name: 'allow twice the default', defaults: { bloom: { capacity: 100 } }, spec: { bloom: { capacity: 200 } } },
    {
      name: 'allow the ceiling itself',
      defaults: { ceilings: { maxUpdates: 5 } },
      spec: { limits: { maxUpdates: 5 } },
    },
    { name: 'allow any rate when there is no default', defaults: {}, spec: { limits: { samplesPerSecond: 2e9 } } },
    {
      name: 'refuse more',
      defaults: { ceilings: { maxUpdates: 5 } },
      spec: { limits: { maxUpdates: 6 } },
      field: 'limits.maxUpdates',
    },
    {
      name: 'refuse over ten times the default',
      defaults: { limits: { samplesPerSecond: 10 } },
      spec: { limits: { samplesPerSecond: 101 } },
      field: 'limits.samplesPerSecond',
    },
    { name: 'bound the filter unasked', defaults: {}, spec: { bloom: { capacity: 2e9 } }, field: 'bloom.capacity' },
    { name: 'bound its error rate', defaults: {}, spec: { bloom: { errorRate: 1e-300 } }, field: 'bloom.errorRate' },
    {
      name: 'bound series unasked',
      defaults: {},
      spec: { limits: { activeSeries: 2e9 } },
      field: 'limits.activeSeries',
    },
  ];
  for (const { name, defaults, spec, field } of cases) {
    it(name, () => {
      const world = new World()
        .apply('ops/defaults', defaults)
        .apply('a/p', { dataID: 1, ...spec })
        .reconcile();
      expect(world.verdict('a/p').problem?.message.split(':')[0]).toBe(field && `spec.${field}`);
      expect(world.tenant(1) === undefined).toBe(field !== undefined);
    });
  }

  it('hold for a policy that asks for nothing', () => {
    const { file } = new World()
      .apply('ops/defaults', { ceilings: { maxUpdates: 5, samplesPerSecond: 7 } })
      .reconcile().plan;
    expect([file.metric_metadata.max_updates_per_dataid, file.tenant_limits.samples_per_second]).toEqual([5, 7]);
  });

  it('cut down what was accepted before they were lowered', () => {
    const world = new World().apply('a/p', { dataID: 1, limits: { maxUpdates: 900 } }).reconcile();
    world.apply('ops/defaults', { ceilings: { maxUpdates: 50 } }).reconcile();
    expect([world.tenant(1).limits, world.reason('a/p')]).toEqual([{ max_updates: 50 }, 'LimitExceeded']);
  });
});

describe('a refused edit', () => {
  const ACCEPTED = { dataID: 1, token: 'old', naming: 'prometheus', dropMetrics: ['a'], limits: { maxUpdates: 10 } };
  const refusals = {
    LimitExceeded: { bloom: { capacity: 2e9 } },
    InvalidSpec: { fieldOfALaterRelease: true },
    ShareExceeded: { resourceLabels: HUGE.resourceLabels, blockedMetrics: HUGE.blockedMetrics },
  };
  for (const [reason, fault] of Object.entries(refusals)) {
    const accepted = () =>
      new World()
        .apply('a/big', { dataID: 9, ...HUGE })
        .apply('a/large', { dataID: 8, dropMetrics: globs(64) })
        .apply('a/p', ACCEPTED)
        .reconcile();

    it(`${reason}: keeps the last accepted form, and stalls alone`, () => {
      const world = accepted();
      const before = world.tenant(1);
      world.apply('a/p', { dataID: 1, token: 'old', limits: { maxUpdates: 20 }, ...fault }).apply('a/q', { dataID: 2 });
      expect(world.reconcile().reconcile().tenant(1)).toEqual(before);
      expect(['a/p', 'a/q', 'a/big'].map((key) => world.reason(key))).toEqual([reason, undefined, undefined]);
    });

    it(`${reason}: still revokes, blocks and lowers limits`, () => {
      const stops = { suspend: true, blocked: true, dropMetrics: ['b'], limits: { maxUpdates: 5, activeSeries: 7 } };
      const world = accepted().apply('a/p', { dataID: 1, token: 'new', ...stops, ...fault });
      expect(world.reconcile().tenant(1)).toEqual({
        dataid: 1,
        token_sha256: digests('new'),
        suspend: true,
        blocked: true,
        drop_metrics: ['a', 'b'],
        limits: { max_updates: 5, active_series: 7 },
        naming: 'prometheus',
      });
    });

    it(`${reason}: keeps its tokens when the file is lost`, () => {
      const world = accepted().apply('a/p', { ...ACCEPTED, ...fault });
      world.text = undefined;
      expect(world.reconcile().tenant(1).token_sha256).toEqual(digests('old'));
    });
  }
});

describe("the ConfigMap's room", () => {
  function crowded(namespaces: string[]) {
    const world = new World();
    let dataID = 100;
    for (const namespace of namespaces) {
      for (const kib of [64, 64, 64, 64, 64, 64, 32, 16, 8, 4, 2, 1, 0.25, 0.25, 0.25, 0.25]) {
        world.apply(`${namespace}/p${++dataID}`, { dataID, blockedMetrics: globs(kib) });
      }
    }
    return world;
  }

  it('holds a thousand policies of one namespace', () => {
    const world = new World();
    const settings = {
      blockedMetrics: ['debug_*'],
      limits: { maxUpdates: 1000 },
      bloom: { capacity: 200_000, errorRate: 1e-6 },
    };
    for (let dataID = 1; dataID <= 1000; dataID++)
      world.apply(`a/p${dataID}`, { dataID, token: `t${dataID}`, ...settings });
    expect(world.reconcile().plan.file.tenants).toHaveLength(1000);
  });

  it('has some left for a newcomer after greedy namespaces', () => {
    const world = crowded(['a', 'b', 'c', 'd', 'e']).reconcile().apply('z/p', { dataID: 1, token: 'z' }).reconcile();
    expect(world.reason('z/p')).toBeUndefined();
  });

  it('takes a block and a second token from a namespace that is past its share', () => {
    const world = crowded(['a', 'b'])
      .apply('a/p101', { dataID: 101, blockedMetrics: globs(64) })
      .reconcile();
    world
      .apply('a/p101', { dataID: 101, blockedMetrics: globs(64), dropMetrics: ['flood_*'], token: 'new' })
      .reconcile();
    expect(world.tenant(101)).toMatchObject({ drop_metrics: ['flood_*'], token_sha256: digests('new') });
    expect(world.reason('a/p101')).toBeUndefined();
  });

  it('is never exceeded, even with the largest defaults policy', () => {
    const ids = (count: number) => Array.from({ length: count }, (_, index) => 2 ** 31 - 1 - index);
    const world = crowded('abcdefghijkl'.split('')).apply('ops/defaults', {
      blockedDataIDs: ids(4096),
      dataIDLimits: ids(1024).map((dataID) => ({ dataID, maxUpdates: dataID })),
      dataIDOwners: ids(512).map((dataID) => ({ dataID, namespace: 'n'.repeat(63) })),
    });
    expect(world.reconcile().reason('ops/defaults')).toBeUndefined();
    const { metric_metadata: settings, tenants } = world.plan.file;
    for (const part of [settings, world.plan.ledger.defaults])
      expect(JSON.stringify(part).length).toBeLessThan(180 * 1024);
    expect(JSON.stringify(tenants).length).toBeLessThan(768 * 1024);
  });
});

describe('any history of changes', () => {
  const key = fc.constantFrom('a/p', 'a/q', 'b/p', 'b/q', 'c/p');
  const token = fc.constantFrom('t1', 't2', 't3', 't4');
  const spec = fc.record(
    {
      dataID: fc.integer({ min: 1, max: 3 }),
      token,
      suspend: fc.boolean(),
      bloom: fc.constantFrom({ capacity: 2e9 }, { capacity: 5 }),
    },
    { requiredKeys: ['dataID'] },
  );
  const step = fc.oneof(
    fc.tuple(key, spec).map(
      ([key, spec]) =>
        (w) =>
          w.apply(key, { ...spec, dataID: w.objects.get(key)?.spec.dataID ?? spec.dataID }),
    ),
    fc.tuple(key, token).map(
      ([key, token]) =>
        (w) =>
          w.setSecret(key, { token }),
    ),
    key.map((key) => (w) => w.delete(key)),
    key.map((key) => (w) => w.secrets.delete(key)),
  );

  it('keeps tenants apart, leaves no stale token, and comes to rest', async () => {
    await fc.assert(
      fc.property(fc.array(step, { maxLength: 20, size: 'max' }), (steps) => {
        const world = new World();
        const firstOwners = {};
        for (const change of steps) {
          change(world);
          const { file, ledger } = world.reconcile().plan;
          configSchema.parse(file);
          const tokens = file.tenants.flatMap((tenant) => tenant.token_sha256 ?? []);
          expect(new Set(tokens).size).toBe(tokens.length);
          for (const { dataid, token_sha256 = [], suspend } of file.tenants) {
            const { namespace, name, spec } = world.policies.find(({ uid }) => uid === ledger.claims[dataid].policy);
            expect(namespace).toBe((firstOwners[dataid] ??= namespace));
            const inSecret = spec.tokenSecretRefs && world.secrets.get(`${namespace}/${name}`)?.digests.get('token');
            expect(token_sha256.filter((digest) => digest !== inSecret)).toEqual([]);
            expect(suspend || !spec.suspend).toBe(true);
          }
          const stored = [world.text, world.ledgerText];
          expect([world.reconcile().text, world.ledgerText]).toEqual(stored);
        }
      }),
    );
  });
});
