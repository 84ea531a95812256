import { describe, expect, it } from 'vitest';
import { gauge, gauges, HOUR, MINUTE, SECOND, storeRig } from '../../support/metadata.ts';

describe('rotation', () => {
  it('publishes a first version within 5 s, and not again while either generation holds it', async () => {
    const rig = storeRig();
    await rig.publish(gauge('a'));
    expect(rig.sent).toMatchObject([gauge('a')]);
    expect(rig.see(gauge('a'))).toBe(0);

    await rig.nextRotation();
    expect([rig.see(gauge('a')), rig.see(gauge('a'))]).toEqual([1, 0]);
    await rig.clock.advance(HOUR - MINUTE);
    await rig.publish(gauge('a'));
    expect(rig.sent).toHaveLength(1);
    expect(rig.store.stats.suppressed).toBe(4);
  });

  it('reports a version again after two rotations, however often it was seen', async () => {
    const rig = storeRig();
    await rig.nextRotation();
    for (let minute = 0; minute < 130; minute++) {
      rig.see(gauge('a'));
      await rig.clock.advance(MINUTE);
    }
    expect(rig.sent).toHaveLength(2);
    expect(rig.sent[1].observedAtMs - rig.sent[0].observedAtMs).toBe(2 * HOUR);
    expect(rig.heard).toEqual(rig.sent);
  });

  it.each([
    { name: 'two cohorts of one hour expire together', isAcrossBoundary: false, expired: 2000 },
    { name: 'of two cohorts on either side of a boundary, the first expires', isAcrossBoundary: true, expired: 1000 },
  ])('$name', async ({ isAcrossBoundary, expired }) => {
    const rig = storeRig();
    const [first, second] = [gauges(1000, 'first'), gauges(1000, 'second')];
    await rig.nextRotation();
    await rig.publish(first);
    await rig.clock.advance(isAcrossBoundary ? HOUR : 30 * MINUTE);
    await rig.publish(second);
    await rig.clock.advance(isAcrossBoundary ? HOUR : 90 * MINUTE);
    await rig.publish(first, second);
    expect(rig.sent.length - 2000).toBe(expired);
  });

  it('empties both generations after a long pause, and keeps its beat', async () => {
    const rig = storeRig();
    await rig.nextRotation();
    await rig.publish(gauge('a'));
    rig.clock.jump(2 * HOUR + 30 * MINUTE);
    await rig.publish(gauge('a'));
    expect(rig.sent).toHaveLength(2);
    await rig.clock.advance(29 * MINUTE);
    expect(rig.store.usage(1001).filterUsed).toBe(1);
    await rig.clock.advance(MINUTE);
    expect(rig.store.usage(1001)).toMatchObject({ filterUsed: 0, documented: 1 });
  });

  it('spreads neighbouring DataIDs over the hour', async () => {
    const tenants = Array.from({ length: 600 }, (_, index) => ({ dataid: 1001 + index }));
    const rig = storeRig({}, tenants);
    for (let minute = 0; minute < 60; minute += 10) {
      const before = rig.store.stats.rotations;
      await rig.clock.advance(10 * MINUTE);
      expect(Math.abs(rig.store.stats.rotations - before - 100)).toBeLessThan(5);
    }
  });

  it('lets a false positive through once the generation behind it has expired', async () => {
    const rig = storeRig({ bloom_capacity: 1000, bloom_error_rate: 0.9 });
    await rig.publish(gauges(500, 'filler'));
    await rig.publish(gauges(50));
    const hidden = gauges(50).filter(({ metric }) => !rig.sent.some((entry) => entry.metric === metric));
    expect(hidden.length).toBeGreaterThan(0);

    const before = rig.sent.length;
    await rig.nextRotation();
    await rig.publish(hidden);
    expect(rig.sent).toHaveLength(before);
    await rig.nextRotation();
    await rig.publish(hidden);
    expect(rig.sent.slice(before)).toMatchObject(hidden);
  });

  it('registers a version in the generation that is current when it is confirmed', async () => {
    const rig = storeRig();
    await rig.nextRotation();
    await rig.clock.advance(HOUR - SECOND);
    rig.outlet.answer = 'hang';
    rig.see(gauge('a'));
    await rig.clock.advance(2 * SECOND);
    rig.outlet.calls[0].resolve();
    await rig.clock.advance(0);
    expect(rig.store.usage(1001).filterUsed).toBe(1);
  });

  it('falls back on the filter for keys that the fingerprint table has no room for', async () => {
    const rig = storeRig({}, undefined, { keySlots: 256 });
    const entries = gauges(1000);
    for (let start = 0; start < 1000; start += 50) await rig.publish(entries.slice(start, start + 50));
    await rig.publish(entries);
    expect(rig.sent).toMatchObject(entries);
    expect(rig.see(entries)).toBeLessThan(1000);
  });
});

describe('a full filter', () => {
  it('holds the accepted backlog and refuses new versions until it rotates', async () => {
    const rig = storeRig({ bloom_capacity: 3 });
    await rig.nextRotation();
    await rig.publish(gauges(5));
    await rig.publish(gauges(5), gauge('late'));
    await rig.clock.advance(50 * MINUTE);
    expect(rig.see(gauge('late'))).toBe(0);
    expect([rig.sent.length, rig.store.pending, rig.dropped('bloom_capacity')]).toEqual([3, 2, 2]);
    expect(rig.store.usage(1001)).toMatchObject({ filterUsed: 3, throttle: 'bloom_capacity' });
    expect(rig.heard).toHaveLength(5);

    await rig.clock.advance(11 * MINUTE);
    expect(rig.sent).toHaveLength(5);
    await rig.publish(gauges(5), gauge('late'));
    expect(rig.sent).toMatchObject([...gauges(5), gauge('late')]);
    expect(rig.store.usage(1001).throttle).toBeUndefined();
  });

  it('shuts out no other DataID', async () => {
    const rig = storeRig({}, [{ dataid: 1001, bloom: { capacity: 1 } }, { dataid: 1002 }]);
    await rig.publish(gauges(5));
    await rig.publish(gauges(5, 'm', { dataid: 1002 }));
    expect(rig.sent.map(({ dataid }) => dataid)).toEqual([1001, 1002, 1002, 1002, 1002, 1002]);
  });

  it('is, past max_bloom_bytes, that of the largest DataID first', async () => {
    const rig = storeRig({ max_bloom_bytes: '32KiB' });
    await rig.publish(gauges(10, 'small', { dataid: 1002 }));
    await rig.publish(gauges(1000, 'large'));
    await rig.publish(gauge('more'), gauge('more', { dataid: 1002 }));
    expect(rig.sent.slice(1010)).toMatchObject([{ dataid: 1002 }]);
    expect(rig.store.usage(1001).throttle).toBe('bloom_capacity');

    rig.store.clean(1001);
    await rig.publish(gauge('more'));
    expect(rig.sent.slice(1011)).toMatchObject([{ dataid: 1001 }]);
  });
});
