import * as fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { parseLayer } from '../../../collector/config/layer.ts';
import { configSchema } from '../../../contract/config.ts';
import { tenantSchema } from '../../../contract/tenant.ts';
import { World } from './world.ts';

function everyField() {
  return new World()
    .setSecret('shop/tokens', { now: 'a', next: 'b', read: 'c' })
    .apply('mail/mail', { dataID: 1002, token: 'd', suspend: false, naming: 'plain', dropMetrics: [], limits: {} })
    .apply('shop/checkout', {
      dataID: 1001,
      tokenSecretRefs: ['now', 'next'].map((key) => ({ name: 'tokens', key })),
      readTokenSecretRefs: ['read', 'now'].map((key) => ({ name: 'tokens', key })),
      suspend: true,
      dropMetrics: ['*_flood'],
      blocked: true,
      blockedMetrics: ['debug_*', '订单.*'],
      limits: { maxUpdates: 1000, samplesPerSecond: 200_000, activeSeries: 5000 },
      bloom: { capacity: 200_000, errorRate: 1e-7 },
      naming: 'prometheus',
      utf8Names: false,
      resourceLabels: { include: ['process.command'], exclude: ['os.*'], instanceFromAddress: false },
    })
    .apply('ops/defaults', {
      blockedDataIDs: [1004, 1002],
      dataIDLimits: [{ dataID: 1003, maxUpdates: 0 }],
      limits: { maxUpdates: 10_000, activeSeries: 1000 },
      bloom: { capacity: 100_000, errorRate: 0.001 },
      globalMaxUpdates: 100_000,
      ceilings: { samplesPerSecond: 500_000 },
    })
    .reconcile();
}

describe('the policy file', () => {
  it('renders every field', async () => {
    await expect(everyField().text).toMatchFileSnapshot('golden/every-field.yaml');
    await expect(everyField().ledgerText).toMatchFileSnapshot('golden/every-field.claims.json');
  });

  it('renders no policies', async () => {
    await expect(new World().reconcile().text).toMatchFileSnapshot('golden/empty.yaml');
  });

  it('is a policy file that a collector takes', () => {
    const { tenants } = configSchema.parse(parseLayer('policy.yaml', everyField().text).value);
    expect(tenants[1]).toEqual(tenantSchema.parse({ dataid: 1002, token_sha256: tenants[1].token_sha256 }));
    expect(tenants[0].bloom).toEqual({ capacity: 200_000, error_rate: 1e-7 });
  });

  it('keeps any glob as the text that it is', async () => {
    const awkward = fc.constantFrom('*', 'no', '1e3', 'null', '${HOME}', '"\n- a: b', '\u0085\u2028\ufeff\x7f\0', ' #');
    const glob = fc.oneof(awkward, fc.string({ unit: 'binary', minLength: 1, maxLength: 20 }));
    await fc.assert(
      fc.property(fc.array(glob, { minLength: 1 }), (dropMetrics) => {
        const { text } = new World().apply('a/p', { dataID: 1, dropMetrics }).reconcile();
        expect(parseLayer('policy.yaml', text).value.tenants).toEqual([{ dataid: 1, drop_metrics: dropMetrics }]);
      }),
    );
  });
});

describe('the revision', () => {
  const cases = [
    { name: 'stays when nothing has changed', change: () => {}, want: 1 },
    {
      name: 'stays when a default is spelt out',
      change: (w) => w.apply('a/p', { dataID: 1, blocked: false }),
      want: 1,
    },
    { name: 'rises with a change', change: (w) => w.apply('a/p', { dataID: 1, blocked: true }), want: 2 },
    { name: 'goes on after the file is deleted', change: (w) => (w.text = undefined), want: 2 },
    { name: 'goes on after the file is damaged', change: (w) => (w.text = '{{'), want: 2 },
    { name: 'passes that of a collector', change: (w) => (w.collectorRevision = 41), want: 42 },
  ];
  for (const { name, change, want } of cases) {
    it(name, () => {
      const world = new World().apply('a/p', { dataID: 1 }).reconcile();
      change(world);
      expect(world.reconcile().reconcile().plan.file.revision).toBe(want);
    });
  }

  it("of a policy is not raised by another's change", () => {
    const world = new World().apply('a/p', { dataID: 1 }).reconcile().apply('a/q', { dataID: 2 }).reconcile();
    expect([world.verdict('a/p').revision, world.verdict('a/q').revision]).toEqual([1, 2]);
  });
});
