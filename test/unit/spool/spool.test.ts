import { cpSync, readFileSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { pino } from 'pino';
import { Registry } from 'prom-client';
import { describe, expect, it } from 'vitest';
import { Departures } from '../../../collector/spool/departures.ts';
import { cursorPathOf, listSegments, logDirOf } from '../../../collector/spool/layout.ts';
import { LOG_START } from '../../../collector/spool/position.ts';
import { SpoolReader } from '../../../collector/spool/reader.ts';
import { RecordKind, storedSize } from '../../../collector/spool/record.ts';
import { Spool } from '../../../collector/spool/spool.ts';
import { sumOfMetric } from '../../support/collector.ts';
import { eventually } from '../../support/eventually.ts';
import { scratchDir } from '../../support/scratch.ts';

/** Readers whose names start with "lossy" are best-effort. */
function open(dir = scratchDir(), { readers = ['a'], maxBytes = 1e9, tenants = 1, sync = 'interval' } = {}) {
  const registry = new Registry();
  const spool = new Spool(dir, { logger: pino({ level: 'silent' }), registry });
  const setReaders = (names) =>
    spool.configure({
      spool: { max_bytes: maxBytes, sync },
      tenants,
      readers: names.map((name) => ({ name, bestEffort: name.startsWith('lossy') })),
    });
  setReaders(readers);
  return {
    dir,
    spool,
    registry,
    setReaders,
    /** A record of ten samples, filled with the byte `id`. */
    append: (id: number, { dataid = 1, bytes = 101 } = {}) =>
      spool.append(dataid, { kind: RecordKind.Metrics, samples: 10, receivedMs: id, payload: Buffer.alloc(bytes, id) }),
    metric: async (name, labels = {}) => sumOfMetric(await registry.metrics(), `metricmeta_${name}`, labels),
    /** The ids of the records that a reader has yet to get. With `consume`, it gets them. */
    backlog(reader = 'a', { dataid = 1, consume = false } = {}) {
      const log = spool.logOf(dataid);
      const { ids, end } = readAll(log.dir, log.positionOf(reader), log.end.sequence);
      if (consume) log.advance(reader, end, { delivered: ids.length * 10, dropReason: 'corrupt' });
      return ids;
    },
  };
}

const reader = new SpoolReader();

function readAll(logDir, from, until) {
  const ids = [];
  for (let records; (records = reader.read(logDir, { from, until })).length > 0; from = records.at(-1).next) {
    for (const { payload, receivedMs } of records) {
      expect(payload.equals(Buffer.alloc(payload.length, receivedMs))).toBe(true);
      expect(payload.byteOffset % 8).toBe(0);
      ids.push(receivedMs);
    }
  }
  return { ids, end: from };
}

const upTo = (count: number) => Array.from({ length: count }, (_, index) => index);

function fillUntilRefused(append): number {
  for (let count = 0; ; count++) {
    try {
      append(count);
    } catch (error) {
      expect(error).toMatchObject({
        statusCode: 429,
        retryAfterSec: 5,
        message: expect.stringContaining('spool.max_bytes'),
      });
      return count;
    }
  }
}

describe('the spool', () => {
  it('gives each reader each record once and in order, through segments, sizes and restarts', async () => {
    const bytes = fc.oneof(
      { weight: 8, arbitrary: fc.nat(300) },
      { weight: 3, arbitrary: fc.nat(700_000) },
      fc.constant(2_200_000),
    );
    const step = fc.oneof({ weight: 4, arbitrary: bytes }, fc.constantFrom('a', 'b', 'restart'));
    const property = fc.asyncProperty(fc.array(step, { maxLength: 25, size: 'max' }), async (steps) => {
      const options = { readers: ['a', 'b'], maxBytes: 60e6 };
      const got = { a: [], b: [] };
      let current = open(undefined, options);
      let appended = 0;
      for (const step of [...steps, 'a', 'b']) {
        if (typeof step === 'number') current.append(appended++, { bytes: step });
        else if (step !== 'restart') got[step].push(...current.backlog(step, { consume: true }));
        else current = await current.spool.close().then(() => open(current.dir, options));
      }
      expect(got).toEqual({ a: upTo(appended), b: upTo(appended) });
      expect(listSegments(logDirOf(current.dir, 1))).toHaveLength(1);
      await current.spool.close();
    });
    await fc.assert(property, { numRuns: 15 });
  });

  it('loses only the record that a damaged byte lies in, and only the last to a torn tail', async () => {
    const original = open();
    for (const id of upTo(6)) original.append(id);
    await original.spool.close();
    const size = storedSize(101);
    const property = fc.asyncProperty(
      fc.nat(4),
      fc.nat(140),
      fc.integer({ min: 4, max: size }),
      async (victim, offset, torn) => {
        const dir = scratchDir();
        cpSync(original.dir, dir, { recursive: true });
        const [{ path }] = listSegments(logDirOf(dir, 1));
        const bytes = readFileSync(path);
        bytes[victim * size + offset] ^= 0x41;
        writeFileSync(path, bytes.subarray(0, bytes.length - torn));

        const reopened = open(dir);
        reopened.append(9);
        expect(reopened.backlog()).toEqual([...upTo(5).filter((id) => id !== victim), 9]);
        await reopened.spool.close();
      },
    );
    await fc.assert(property, { numRuns: 30 });
  });

  it('starts a new reader at the end, and counts the backlog of one removed while it was down', async () => {
    const first = open();
    first.append(1);
    first.setReaders(['a', 'b']);
    first.append(2);
    expect([first.backlog('a'), first.backlog('b')]).toEqual([[1, 2], [2]]);
    await first.spool.close();

    const second = open(first.dir, { readers: ['b'] });
    expect(second.spool.id).toBe(first.spool.id);
    expect(await second.metric('dropped_samples_total', { reader: 'a', reason: 'reader_removed' })).toBe(20);
    expect(await second.metric('recovered_samples_total', { reader: 'b' })).toBe(10);
    expect(await second.metric('queued_samples')).toBe(10);
  });

  it('resends rather than skips when a cursor or the manifest is lost', async () => {
    const first = open();
    first.append(1);
    await first.spool.close();
    truncateSync(cursorPathOf(logDirOf(first.dir, 1), 'a'), 5);
    rmSync(join(first.dir, 'spool/manifest.json'));
    expect(open(first.dir).backlog()).toEqual([1]);
  });

  it('uses no sequence twice when a power cut kept a cursor but not its records', async () => {
    const first = open();
    first.append(1);
    first.backlog('a', { consume: true });
    await first.spool.close();
    truncateSync(listSegments(logDirOf(first.dir, 1))[0].path, 0);
    const second = open(first.dir);
    second.append(2);
    expect([second.backlog(), second.spool.logOf(1).end.sequence]).toEqual([[2], 2]);
  });

  it('refuses a second process, and a newer format', async () => {
    const { dir, spool } = open();
    expect(() => open(dir)).toThrow(/in use by another collector/);
    await spool.close();
    writeFileSync(join(dir, 'spool/manifest.json'), JSON.stringify({ format: 2, id: 'x', readers: [] }));
    expect(() => open(dir)).toThrow(/format 2, from a newer release/);
  });

  it('purges a DataID and no other', async () => {
    const { dir, spool, append, backlog, metric } = open();
    append(1);
    append(2, { dataid: 2 });
    spool.purge(1);
    expect([readAll(logDirOf(dir, 1), LOG_START, 9).ids, backlog('a', { dataid: 2 })]).toEqual([[], [2]]);
    expect(await metric('dropped_samples_total', { reason: 'purged' })).toBe(10);
  });

  it('answers many waiting appends with sync: always', async () => {
    const { spool, append, backlog } = open(undefined, { sync: 'always', maxBytes: 40_000 });
    await Promise.all(upTo(50).map((id) => spool.settled(1, append(id))));
    expect(backlog()).toEqual(upTo(50));
  });
});

describe('a full spool', () => {
  const maxBytes = 100 * storedSize(101);

  it('refuses the tenant over its share first, and takes it again once it is read', async () => {
    const { append, backlog, metric } = open(undefined, { maxBytes, tenants: 4 });
    expect(fillUntilRefused(append)).toBe(80);
    expect(fillUntilRefused((id) => append(id, { dataid: 2 }))).toBe(20);
    expect(await metric('spool_bytes')).toBe(maxBytes);
    expect(backlog('a', { consume: true })).toEqual(upTo(80));
    // 80 less the other tenant's 20, less the two in the segment that is still open.
    expect(fillUntilRefused(append)).toBe(58);
  });

  it("drops a best-effort reader's oldest records instead, and never another's", async () => {
    const { append, backlog, metric } = open(undefined, { maxBytes, readers: ['a', 'lossy'] });
    for (const id of upTo(250)) {
      append(id);
      expect(backlog('a', { consume: true })).toEqual([id]);
    }
    const kept = backlog('lossy');
    expect(kept).toEqual(upTo(250).slice(-kept.length));
    expect(kept.length).toBeGreaterThan(80);
    expect(await metric('dropped_samples_total', { reader: 'lossy', reason: 'spool_full' })).toBe(
      (250 - kept.length) * 10,
    );
    expect(fillUntilRefused(append)).toBeGreaterThan(80);
    expect(await metric('dropped_samples_total', { reader: 'a' })).toBe(0);
  });

  it('says so for good when a record could never fit', () => {
    expect(() => open(undefined, { maxBytes }).append(1, { bytes: maxBytes })).toThrow(
      expect.objectContaining({ statusCode: 413 }),
    );
  });
});

it('lets go of a DataID with no tenant once its backlog is delivered, and goes on where it was if it returns', async () => {
  const { spool, registry, append, backlog, metric } = open();
  const departures = new Departures({ spool, registry, isServed: (dataid) => dataid === 1 });
  const openLogs = async () => {
    await departures.sweep();
    return Array.from(spool.logs, ({ dataid }) => dataid);
  };
  for (const dataid of [1, 2, 3]) append(dataid, { dataid });
  for (const dataid of [1, 2]) backlog('a', { dataid, consume: true });

  expect(await openLogs()).toEqual([1, 2, 3]);
  expect(await metric('delivered_samples_total', { dataid: 2 })).toBe(10);
  await eventually(async () => expect(await openLogs()).toEqual([1, 3]));
  expect(await registry.metrics()).not.toContain('dataid="2"');
  expect(await metric('spool_bytes')).toBe(2 * storedSize(101));
  expect(backlog('a', { dataid: 3 })).toEqual([3]);

  append(4, { dataid: 2 });
  expect(backlog('a', { dataid: 2 })).toEqual([4]);
  expect(spool.logOf(2).end).toMatchObject({ sequence: 2, samples: 20 });
});
