import * as fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { FilterBudget, RotatingFilter } from '../../../collector/metadata/filter.ts';
import { FingerprintTable, NO_SLOT, QUEUED } from '../../../collector/metadata/fingerprints.ts';
import { digestOf } from '../../../collector/metadata/version.ts';
import { bloomShape } from '../../../contract/metadata-config.ts';
import { fingerprintOf, gauge, gauges } from '../../support/metadata.ts';

function filterOf(capacity, errorRate, entries) {
  const filter = new RotatingFilter(1001, { capacity, ...bloomShape(capacity, errorRate) }, new FilterBudget());
  for (const entry of entries) filter.add(digestOf(entry), true);
  return filter;
}

describe('a version', () => {
  it('depends on every field', () => {
    const changes = {
      dataid: 7,
      scopeType: 'DEFAULT',
      scope: 'other',
      metric: 'other',
      name: 'other',
      description: 'other',
      unit: 'other',
      temporality: 'cumulative',
      intervalMs: 5,
      originalType: 'sum',
      type: 'counter',
      usage: null,
    };
    const entries = [gauge('a'), ...Object.entries(changes).map(([field, value]) => gauge('a', { [field]: value }))];
    expect(new Set(entries.map(digestOf)).size).toBe(13);
  });

  it('depends on where one field ends and the next begins', async () => {
    const text = fc.string({ unit: fc.constantFrom('a', ',', ':', '1'), minLength: 1 });
    await fc.assert(
      fc.property(text, text, text, (a, b, c) => {
        const early = digestOf(gauge('m', { description: a, unit: b + c }));
        expect(early).not.toEqual(digestOf(gauge('m', { description: a + b, unit: c })));
      }),
    );
  });
});

describe('a filter', () => {
  it('never forgets a version as it grows from a set into a bitmap', async () => {
    await fc.assert(
      fc.property(fc.integer({ min: 1, max: 1500 }), fc.integer({ min: 1, max: 5000 }), (count, capacity) => {
        const filter = filterOf(capacity, 1e-6, gauges(count));
        expect(gauges(count).every((entry) => filter.has(digestOf(entry)))).toBe(true);
        expect(filter.bytes).toBeLessThanOrEqual(bloomShape(capacity, 1e-6).bytes);
      }),
      { numRuns: 20 },
    );
  });

  it('errs, when full, at about half of the configured rate in each generation', () => {
    const filter = filterOf(10_000, 0.01, gauges(10_000));
    const errors = gauges(40_000, 'absent').filter((entry) => filter.has(digestOf(entry))).length;
    expect(errors / 40_000).toBeGreaterThan(0.003);
    expect(errors / 40_000).toBeLessThan(0.0065);
  });

  it('takes 4 KiB for 100 keys, and 369 KiB a generation at the default capacity', () => {
    expect(filterOf(100_000, 1e-6, gauges(100)).bytes).toBe(4096);
    expect(filterOf(100_000, 1e-6, gauges(13_000)).bytes).toBe(377_480);
  });
});

describe('the fingerprint table', () => {
  function insert(table, [keyLow, keyHigh, low, high], epoch) {
    const slot = table.claim(keyLow, keyHigh);
    if (slot !== NO_SLOT) table.write(slot, low, high, epoch);
    return slot;
  }

  it('keeps all of its keys at a fifth of its size, and nearly all at three fifths', () => {
    const table = new FingerprintTable(2 ** 15);
    const fingerprints = gauges(20_000).map(fingerprintOf);
    const lostOf = (count) => {
      const some = fingerprints.slice(0, count);
      for (const fingerprint of some) insert(table, fingerprint, table.newEpoch());
      return some.filter(([keyLow, keyHigh]) => table.find(keyLow, keyHigh) === NO_SLOT).length;
    };
    expect(lostOf(6500)).toBe(0);
    expect(lostOf(20_000)).toBeLessThan(200);
  });

  it('evicts the key that was stamped longest ago, and never a queued one', () => {
    const table = new FingerprintTable(16);
    const slots = Array.from({ length: 16 }, (_, tag) => insert(table, [0, tag, 1, 1], table.newEpoch()));
    table.mark(slots[0], QUEUED);
    expect(insert(table, [0, 99, 1, 1], table.newEpoch())).toBe(slots[1]);
    for (const slot of slots) table.mark(slot, QUEUED);
    expect(table.claim(0, 100)).toBe(NO_SLOT);
  });
});
