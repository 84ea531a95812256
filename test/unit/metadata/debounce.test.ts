import * as fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { gauge, HOUR, MINUTE, SECOND, storeRig } from '../../support/metadata.ts';

const version = (unit) => gauge('wait', { unit });
const units = (entries) => entries.map(({ unit }) => unit);

/** Each second, shows the versions that `unitsAt` gives for it. Returns how many took the slow path. */
async function run(rig, seconds, unitsAt) {
  let unsettled = 0;
  for (let second = 0; second < seconds; second++) {
    unsettled += rig.see(unitsAt(second).map(version));
    await rig.clock.advance(SECOND);
  }
  return unsettled;
}

describe('the debounce', () => {
  it('publishes only the latest of several changes, once it has been stable, and charges each', async () => {
    const rig = storeRig({ circuit_window: '1h' });
    await rig.publish(version('v0'));
    await run(rig, 30, (second) => [`v${1 + Math.floor(second / 10)}`]);
    await run(rig, 45, () => ['v3']);
    expect(units(rig.sent)).toEqual(['v0']);
    await run(rig, 45, () => ['v3']);
    expect(units(rig.sent)).toEqual(['v0', 'v3']);
    expect([rig.store.usage(1001).quotaUsed, rig.store.stats.debounced, rig.store.pending]).toEqual([4, 2, 0]);
    expect(rig.store.usage(1001)).toMatchObject({ documented: 1, filterUsed: 2 });
  });

  it('publishes an entry that never stops changing after debounce_max_wait, and its final version', async () => {
    const rig = storeRig();
    await rig.publish(version('first'));
    await run(rig, 15 * 60, (second) => [`v${second}`]);
    expect(units(rig.sent)).toEqual(['first', 'v654']);
    await rig.clock.advance(2 * MINUTE);
    expect(units(rig.sent)).toEqual(['first', 'v654', 'v899']);
  });

  it('publishes nothing for a change that is taken back in time', async () => {
    const rig = storeRig();
    await rig.publish(version('A'));
    await rig.publish(version('B'));
    await run(rig, 180, () => ['A']);
    expect([units(rig.sent), units(rig.heard), rig.store.pending]).toEqual([['A'], ['A'], 0]);
  });

  it('C03 follows a description that is edited and then reverted', async () => {
    const rig = storeRig();
    const descriptions = ['Open carts', 'Open baskets', 'Open carts'];
    for (const description of descriptions) {
      for (let second = 0; second < 130; second += 5) await rig.publish(gauge('carts', { description }));
    }
    expect(rig.sent.map(({ description }) => description)).toEqual(descriptions);
    expect(rig.heard).toEqual(rig.sent);
  });

  it.each([3 * MINUTE, 40 * MINUTE, 70 * MINUTE, 24 * HOUR])(
    'follows A → B → A when each is seen once, %i ms apart',
    async (pauseMs) => {
      const rig = storeRig();
      for (const unit of 'ABABA') {
        rig.see(version(unit));
        await rig.clock.advance(pauseMs);
      }
      expect(units(rig.sent).join('')).toBe('ABABA');
    },
  );

  it('follows a return to a published version even when the quota is spent', async () => {
    const rig = storeRig({ max_updates_per_dataid: 2, circuit_window: '1h' });
    for (const unit of 'ABA') await run(rig, 130, () => [unit]);
    expect(units(rig.sent).join('')).toBe('ABA');
  });

  it('stamps a version with the time that it was last seen', async () => {
    const rig = storeRig();
    await rig.publish(version('A'));
    await rig.publish(version('B'));
    const lastSeenMs = rig.clock.wallMs();
    rig.see(version('B'));
    await rig.clock.advance(3 * MINUTE);
    expect(rig.heard.at(-1)).toMatchObject({ unit: 'B', observedAtMs: lastSeenMs });
  });

  it('shows the listeners both of two original names that give one output name', async () => {
    const rig = storeRig();
    const pair = [gauge('a_b', { name: 'a.b' }), gauge('a_b', { name: 'a-b' })];
    await rig.publish(pair);
    expect(rig.heard).toMatchObject(pair.map((entry) => ({ ...entry, observedAtMs: rig.heard[0].observedAtMs })));

    await rig.publish(pair);
    await rig.publish(pair[1]);
    await rig.clock.advance(3 * MINUTE);
    expect([rig.heard.at(-1).name, rig.sent.at(-1).name]).toEqual(['a-b', 'a-b']);
  });
});

describe('C38 a rolling deploy', () => {
  it.each([
    { name: 'the defaults', config: {} },
    { name: 'no debounce', config: { debounce_interval: '0s', flush_interval: '10s' } },
  ])('costs two updates and ends at the new unit, with $name', async ({ config }) => {
    const rig = storeRig({ circuit_window: '1h', ...config });
    const unsettled = await run(rig, 300, () => ['ms', 's']);
    expect([rig.store.usage(1001).quotaUsed, unsettled, units(rig.sent)]).toEqual([2, 3, ['ms']]);
    await run(rig, 130, () => ['s']);
    expect([rig.store.usage(1001).quotaUsed, units(rig.sent)]).toEqual([2, ['ms', 's']]);
  });

  it('costs an update and an export at most once per debounce_max_wait if it never ends', async () => {
    const rig = storeRig({ circuit_window: '2h' });
    await run(rig, 3600, (second) => (second % 7 < 3 ? ['ms', 's'] : ['s', 'ms']));
    expect(rig.store.usage(1001).quotaUsed).toBeLessThanOrEqual(2 + 6);
    expect(rig.sent.length).toBeLessThanOrEqual(1 + 6);
  });

  it('costs one update per version, with any number of pods in any order', async () => {
    const pods = fc.array(fc.constantFrom('ms', 's', 'us'), { minLength: 3, maxLength: 30 });
    const order = (fleet) => fc.shuffledSubarray(fleet, { minLength: fleet.length });
    const orders = pods.chain((some) => fc.array(order(['ms', 's', 'us', ...some]), { minLength: 1, maxLength: 20 }));
    await fc.assert(
      fc.asyncProperty(orders, fc.constantFrom('ms', 's', 'us'), async (seconds, survivor) => {
        const rig = storeRig({ circuit_window: '1h' });
        const unsettled = await run(rig, 300, (second) => seconds[second % seconds.length]);
        expect([rig.store.usage(1001).quotaUsed, unsettled, rig.sent.length]).toEqual([3, 4, 1]);
        await run(rig, 130, () => [survivor]);
        expect(units(rig.sent)).toEqual([...new Set([seconds[0][0], survivor])]);
      }),
      { numRuns: 25 },
    );
  });
});
