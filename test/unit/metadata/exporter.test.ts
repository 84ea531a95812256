import * as fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { OutletError } from '../../../collector/metadata/exporter.ts';
import { gauge, gauges, HOUR, MINUTE, SECOND, storeRig } from '../../support/metadata.ts';

const version = (unit) => gauge('a', { unit });
const units = (entries) => entries.map(({ unit }) => unit);
const gapsMs = (calls) => calls.slice(1).map(({ atMs }, index) => atMs - calls[index].atMs);
const QUICK = { debounce_interval: '0s', flush_interval: '10s' };

/** Leaves a batch of these entries in flight, and returns its call. */
async function inFlight(rig, ...entries) {
  rig.outlet.answer = 'hang';
  rig.see(...entries);
  await rig.clock.advance(SECOND);
  rig.outlet.answer = 'accept';
  return rig.outlet.calls.at(-1);
}

describe('batches', () => {
  it('keep to both limits and to the pace, across rounds, and carry each entry once', async () => {
    const descriptions = fc.array(fc.string({ unit: 'binary', maxLength: 20 }), { minLength: 1, maxLength: 60 });
    const [sizes, bytes] = [fc.integer({ min: 1, max: 10 }), fc.integer({ min: 400, max: 3000 })];
    await fc.assert(
      fc.asyncProperty(descriptions, sizes, bytes, async (texts, size, maxBytes) => {
        const rig = storeRig({ export_batch_size: size, export_batch_bytes: maxBytes, export_timeout: '450ms' });
        rig.see(texts.map((description, index) => gauge(`m${index}`, { description })));
        await rig.clock.advance(10 * SECOND);
        const batches = rig.outlet.calls.map(({ json }) => JSON.parse(json));
        expect(batches.flat().map((entry) => entry.__description ?? '')).toEqual(texts);
        expect(Math.max(...batches.map((batch) => batch.length))).toBeLessThanOrEqual(size);
        expect(Math.max(...rig.outlet.calls.map(({ json }) => Buffer.byteLength(json)))).toBeLessThanOrEqual(maxBytes);
        expect(Math.min(...gapsMs(rig.outlet.calls))).toBeGreaterThanOrEqual(100);
      }),
      { numRuns: 40 },
    );
  });

  it.each([true, false])('drop an entry that fits no batch, and go on (remote: %s)', async (isRemote) => {
    const measure = storeRig();
    await measure.publish(gauge('a'));
    const rig = storeRig({ export_batch_bytes: measure.outlet.calls[0].json.length });
    rig.outlet.isRemote = isRemote;
    await rig.publish(gauge('ab'), gauge('a'), gauge('b'));
    expect([rig.sent, rig.dropped('batch_bytes')]).toMatchObject([[gauge('a'), gauge('b')], 1]);
  });

  it('are shared, so that one DataID’s backlog does not delay another’s entry', async () => {
    const rig = storeRig({ export_batch_size: 10 });
    await rig.publish(gauges(2000));
    const before = rig.outlet.calls.length;
    await rig.publish(gauge('a', { dataid: 1002 }));
    expect(rig.outlet.calls[before].entries.map(({ dataid }) => dataid)).toEqual([1002, ...Array(9).fill(1001)]);
  });
});

describe('a failing outlet', () => {
  it('is cut off at the deadline, and the next round goes on with what it did not confirm', async () => {
    const rig = storeRig({ export_batch_size: 2 });
    const first = await inFlight(rig, gauges(6));
    rig.outlet.answer = 'hang';
    first.resolve();
    await rig.clock.advance(3900);
    expect(rig.store.stats.exportFailures).toBe(0);
    rig.outlet.answer = 'accept';
    await rig.clock.advance(200);
    expect([rig.store.stats.exportFailures, rig.store.pending]).toEqual([1, 4]);
    await rig.publish();
    expect(rig.sent.toSorted((a, b) => a.metric.localeCompare(b.metric))).toMatchObject(gauges(6));
  });

  it('is tried less and less often, down to once a flush, whatever arrives', async () => {
    const rig = storeRig();
    rig.outlet.answer = 'refuse';
    for (const entry of gauges(40)) await rig.publish(entry);
    expect(gapsMs(rig.outlet.calls)).toEqual([1, 2, 4, 8, 16, 32, 60, 60].map((seconds) => seconds * SECOND));
    expect(rig.store.rememberedVersions).toBe(0);
  });

  it('is left alone for as long as it asks', async () => {
    const rig = storeRig();
    Object.assign(rig.outlet, { answer: 'refuse', error: new OutletError('busy', 20 * SECOND) });
    rig.see(gauge('a'));
    await rig.clock.advance(30 * SECOND);
    expect(gapsMs(rig.outlet.calls)).toEqual([20 * SECOND]);
  });

  it.each(['refuse', 'hang'])(
    '(%s) keeps nothing from the listeners, who get a version once a rotation',
    async (answer) => {
      const rig = storeRig({ max_pending_entries: 2 });
      await rig.nextRotation();
      rig.outlet.answer = answer;
      await rig.publish(gauges(5));
      expect(rig.heard).toMatchObject(gauges(5));
      for (let minute = 0; minute < 70; minute++) {
        rig.see(gauges(5));
        await rig.clock.advance(MINUTE);
      }
      expect(rig.heard).toMatchObject([...gauges(5), ...gauges(5)]);
    },
  );

  it('does not bring back a version that a newer one has overtaken', async () => {
    const rig = storeRig(QUICK);
    const call = await inFlight(rig, version('old'));
    rig.see(version('new'));
    call.reject(new Error('refused'));
    await rig.clock.advance(MINUTE);
    expect(units(rig.sent)).toEqual(['new']);
  });

  it('still gets a version that was overtaken and then came back', async () => {
    const rig = storeRig(QUICK);
    const call = await inFlight(rig, version('old'));
    rig.see(version('new'));
    call.reject(new Error('refused'));
    await rig.clock.advance(0);
    rig.see(version('old'));
    await rig.clock.advance(MINUTE);
    expect(units(rig.sent)).toEqual(['old']);
  });

  it('loses what no longer fits, counts it, and takes it again when it is next seen', async () => {
    const rig = storeRig({ max_pending_entries: 2 });
    const call = await inFlight(rig, gauges(2, 'early'));
    rig.see(gauge('late'));
    call.reject(new Error('refused'));
    await rig.publish();
    expect([rig.sent.length, rig.dropped('restore_capacity')]).toEqual([2, 1]);
    await rig.publish(gauges(2, 'early'));
    expect(rig.sent.map(({ metric }) => metric)).toEqual(['late', 'early0', 'early1']);
  });
});

describe('Clean', () => {
  it('has one DataID, or all, published again', async () => {
    const rig = storeRig();
    const entries = [gauge('a'), gauge('a', { dataid: 1002 })];
    await rig.publish(entries);
    rig.store.clean(1002);
    await rig.publish(entries);
    rig.store.clean();
    await rig.publish(entries);
    expect(rig.sent.map(({ dataid }) => dataid)).toEqual([1001, 1002, 1002, 1001, 1002]);
    expect(rig.heard).toEqual(rig.sent);
    expect(rig.store.stats).toMatchObject({ cleans: 2, forced: 3 });
  });

  it('keeps what is pending, and forces it out with the next flush', async () => {
    const rig = storeRig({ debounce_interval: '10m' });
    await rig.publish(version('A'));
    rig.see(version('B'));
    rig.store.clean();
    await rig.clock.advance(MINUTE);
    expect([units(rig.sent), rig.store.stats.forced]).toEqual([['A', 'B'], 1]);
  });

  it.each([false, true])('is not undone by a batch in flight (seen meanwhile: %s)', async (isSeenMeanwhile) => {
    const rig = storeRig();
    const call = await inFlight(rig, gauge('a'));
    rig.store.clean();
    if (isSeenMeanwhile) rig.see(gauge('a'));
    call.resolve();
    await rig.publish();
    expect(rig.store.rememberedVersions).toBe(0);
    await rig.publish(gauge('a'));
    expect([rig.sent.length, rig.store.rememberedVersions]).toEqual([2, 1]);
  });

  it('loses nothing of a batch in flight that then fails', async () => {
    const rig = storeRig();
    const call = await inFlight(rig, gauge('a'));
    rig.store.clean();
    call.reject(new Error('refused'));
    await rig.publish();
    expect([rig.sent.length, rig.store.rememberedVersions]).toEqual([1, 1]);
  });
});

describe('Stop', () => {
  it('skips the debounce in a last round, refuses what comes later, and leaves no timer', async () => {
    const rig = storeRig();
    await rig.publish(version('A'));
    rig.see(version('B'));
    await rig.exporter.stop();
    rig.see(gauge('late'));
    expect([units(rig.sent), units(rig.heard), rig.dropped('closed')]).toEqual([['A', 'B'], ['A', 'B'], 1]);
    expect(rig.clock.timers.size).toBe(0);
  });

  it('cancels the request in flight, and gives the last round a deadline of its own', async () => {
    const rig = storeRig();
    await inFlight(rig, gauge('a'));
    await rig.clock.advance(3 * SECOND);
    rig.outlet.answer = 'hang';
    const stopped = rig.exporter.stop();
    await rig.clock.advance(4900);
    rig.outlet.calls[1].resolve();
    await stopped;
    expect([rig.sent.length, rig.dropped('shutdown'), rig.store.stats.exportFailures]).toEqual([1, 0, 0]);
  });

  it('counts what the last round could not send, which the listeners still get', async () => {
    const rig = storeRig({ export_batch_size: 2 });
    rig.outlet.answer = 'hang';
    rig.see(gauges(5));
    await Promise.all([rig.exporter.stop(), rig.clock.advance(5 * SECOND)]);
    expect([rig.dropped('shutdown'), rig.store.pending, rig.heard.length]).toEqual([5, 0, 5]);
  });

  it('works before Start, and both may be called again and again', async () => {
    const rig = storeRig({}, undefined, { started: false });
    await rig.publish(gauge('a'));
    expect(rig.sent).toEqual([]);
    const stopped = rig.exporter.stop();
    rig.exporter.start();
    await Promise.all([stopped, rig.exporter.stop()]);
    rig.exporter.start();
    expect([rig.outlet.calls.length, rig.clock.timers.size]).toEqual([1, 0]);
  });
});

describe('after any history', () => {
  const key = fc.integer({ min: 0, max: 3 });
  const step = fc.oneof(
    { weight: 8, arbitrary: fc.tuple(key, fc.constantFrom('A', 'B', 'C')).map((args) => ['see', ...args]) },
    { weight: 5, arbitrary: fc.constantFrom(50, 150, SECOND, 11 * SECOND, MINUTE, HOUR / 6).map((ms) => ['wait', ms]) },
    { weight: 2, arbitrary: fc.constantFrom('accept', 'refuse', 'hang').map((answer) => ['answer', answer]) },
    fc.constantFrom(['clean'], ['purge'], ['block'], ['unblock'], ['settle', 'resolve'], ['settle', 'reject']),
  );
  const limits = fc.record({
    max_pending_entries: fc.constantFrom(1, 2, 100),
    max_updates_per_dataid: fc.constantFrom(1, 3, 100),
    bloom_capacity: fc.constantFrom(6, 100),
    debounce_interval: fc.constantFrom('0s', '15s'),
  });

  it('the outlet and the listeners end at the versions that keep being sent', async () => {
    await fc.assert(
      fc.asyncProperty(limits, fc.array(step, { maxLength: 60, size: 'max' }), async (someLimits, steps) => {
        const config = { ...someLimits, flush_interval: '10s', full_report_interval: '20m', circuit_window: '20s' };
        const rig = storeRig(config);
        // A request that fails may have been written all the same.
        const received = () => rig.outlet.calls.flatMap(({ entries }) => entries);
        const actions = {
          see: (index, unit) => rig.see(gauge(`m${index}`, { unit })),
          wait: (ms) => rig.clock.advance(ms),
          answer: (answer) => (rig.outlet.answer = answer),
          clean: () => rig.store.clean(),
          purge: () => rig.store.purge(1001),
          block: () => rig.configure(config, [{ dataid: 1001, blocked_metrics: ['m1'] }]),
          unblock: () => rig.configure(config),
          settle: (how) => rig.outlet.calls.at(-1)?.[how](new Error('refused')),
        };
        for (const [action, ...args] of [...steps, ['unblock'], ['answer', 'accept']]) await actions[action](...args);

        const final = gauges(4, 'm', { unit: 'A' });
        // Unless its filter is full, a DataID catches up before any rotation could put things right.
        for (let request = 0; request < (config.bloom_capacity === 6 ? 80 : 15); request++) {
          rig.see(final);
          await rig.clock.advance(20 * SECOND);
        }
        for (const entries of [received(), rig.sent, rig.heard]) {
          expect(final.map(({ metric }) => entries.findLast((entry) => entry.metric === metric))).toMatchObject(final);
        }
        await rig.publish();
        expect(rig.store.pending).toBe(0);
      }),
      { numRuns: 150 },
    );
  });
});
