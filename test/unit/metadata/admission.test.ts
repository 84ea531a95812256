import { describe, expect, it } from 'vitest';
import { gauge, gauges, MINUTE, storeRig } from '../../support/metadata.ts';

const other = (count) => gauges(count, 'm', { dataid: 1002 });

describe('a refused entry', () => {
  it.each([
    { reason: 'blacklist', config: { blocked_dataids: [1001] } },
    { reason: 'blacklist', tenant: { blocked: true } },
    { reason: 'blacklist', tenant: { blocked_metrics: ['debug_*'] } },
    { reason: 'blacklist', tenant: { blocked_metrics: ['debug.?'] } },
    { reason: 'invalid', fields: { name: '' } },
    { reason: 'invalid', fields: { metric: '' } },
    { reason: 'invalid', fields: { scopeType: '' } },
    { reason: 'invalid', fields: { intervalMs: 0 } },
    { reason: 'entry_bytes', fields: { description: '耗'.repeat(1366) } },
    { reason: 'dataid_circuit', config: { dataid_limits: [{ dataid: 1001, max_updates: 0 }] } },
  ])('is counted at each sight but judged once: %j', async ({ reason, config, tenant, fields }) => {
    const rig = storeRig(config, [{ dataid: 1001, ...tenant }, { dataid: 1002 }]);
    const entry = gauge('debug_x', { name: 'debug.x', ...fields });
    await rig.publish(entry, other(1));
    expect(rig.see(entry, entry)).toBe(0);
    expect(rig.dropped(reason)).toBe(3);
    expect([rig.sent, rig.heard]).toMatchObject([other(1), other(1)]);
  });

  it('may be exactly max_entry_bytes long', async () => {
    const rig = storeRig({ max_entry_bytes: 38 });
    await rig.publish(gauge('a', { description: '耗时' }), gauge('b', { description: '耗时!' }));
    expect([rig.sent, rig.dropped('entry_bytes')]).toMatchObject([[{ metric: 'a' }], 1]);
  });

  it('takes with it what was pending for its key', async () => {
    const rig = storeRig({ max_updates_per_dataid: 2 });
    for (const unit of 'ABC') await rig.publish(gauge('a', { unit }));
    expect(rig.store.pending).toBe(0);
    await rig.clock.advance(3 * MINUTE);
    rig.see(gauge('a', { unit: 'C' }));
    await rig.clock.advance(3 * MINUTE);
    expect(rig.sent.map(({ unit }) => unit)).toEqual(['A', 'C']);
  });

  it('leaves the published version of its key on the fast path', async () => {
    const rig = storeRig({ max_updates_per_dataid: 1 });
    const versions = [gauge('a', { unit: 'ms' }), gauge('a', { unit: 's' }), gauge('a', { unit: 'us' })];
    for (const entry of versions) await rig.publish(entry);
    expect([rig.see(versions, versions), rig.dropped('dataid_circuit')]).toEqual([0, 6]);
  });

  it('evicts no published key, however many there are', async () => {
    const rig = storeRig({}, [{ dataid: 1001 }, { dataid: 1002, limits: { max_updates: 0 } }], { keySlots: 256 });
    await rig.publish(gauges(50));
    rig.see(other(5000));
    expect(rig.see(gauges(50))).toBe(0);
  });
});

describe('quotas', () => {
  it('stop one DataID for the rest of the window, and no other', async () => {
    const rig = storeRig({ max_updates_per_dataid: 3, dataid_limits: [{ dataid: 1002, max_updates: 5 }] });
    await rig.publish(gauges(5), other(5));
    expect([rig.sent.length, rig.dropped('dataid_circuit')]).toEqual([8, 2]);
    expect(rig.store.usage(1001)).toMatchObject({ quotaUsed: 3, throttle: 'dataid_circuit' });
    expect(rig.store.usage(1002).throttle).toBeUndefined();

    await rig.clock.advance(MINUTE);
    await rig.publish(gauges(5));
    expect([rig.sent.length, rig.dropped('dataid_circuit')]).toEqual([10, 2]);
    await rig.clock.advance(MINUTE);
    expect(rig.store.usage(1001)).toMatchObject({ quotaUsed: 0, throttle: undefined });
  });

  it('stop all DataIDs at the global limit, for the rest of the window', async () => {
    const rig = storeRig({ max_updates: 4 });
    await rig.publish(gauges(3), other(3));
    expect([rig.sent.length, rig.dropped('global_circuit')]).toEqual([4, 2]);
    expect(rig.store.usage(1002)).toMatchObject({ quotaUsed: 1, throttle: 'global_circuit' });
    await rig.clock.advance(MINUTE);
    await rig.publish(other(3));
    expect(rig.sent).toHaveLength(6);
  });

  it('show as throttled without a gap while a slow sender keeps running into them', async () => {
    const rig = storeRig({ max_updates_per_dataid: 1 });
    for (let request = 0; request < 5; request++) {
      rig.see(gauges(10));
      await rig.clock.advance(1.5 * MINUTE);
      expect(rig.store.usage(1001).throttle).toBe('dataid_circuit');
    }
  });

  it('are not reset by a Clean', async () => {
    const rig = storeRig({ max_updates_per_dataid: 2 });
    await rig.publish(gauges(2));
    rig.store.clean();
    await rig.publish(gauges(2));
    expect([rig.sent.length, rig.dropped('dataid_circuit')]).toEqual([2, 2]);
  });
});

describe('max_pending_entries', () => {
  it('bounds the outbox; what did not fit goes out when it is next seen, for no more quota', async () => {
    const rig = storeRig({ max_pending_entries: 3 });
    rig.see(gauges(5));
    expect([rig.store.pending, rig.dropped('pending_capacity')]).toEqual([3, 2]);
    expect(rig.store.usage(1001).throttle).toBe('pending_capacity');
    await rig.publish();
    await rig.publish(gauges(5));
    expect([rig.sent, rig.heard, rig.store.usage(1001).quotaUsed]).toMatchObject([gauges(5), gauges(5), 5]);
  });

  it('bounds the keys in debounce', async () => {
    const rig = storeRig({ max_pending_entries: 2 });
    for (const entry of gauges(3)) await rig.publish(entry);
    rig.see(gauges(3, 'm', { unit: 's' }));
    expect([rig.store.pending, rig.dropped('pending_capacity')]).toEqual([2, 1]);
  });
});
