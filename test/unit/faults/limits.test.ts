import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { describe, expect, it } from 'vitest';
import { buildConfig } from '../../../collector/config/build.ts';
import { parseLayer } from '../../../collector/config/layer.ts';
import { defaultsForMemory } from '../../../collector/config/memory.ts';
import { Turns } from '../../../collector/forward/turns.ts';
import { judge } from '../../../collector/forward/verdict.ts';
import { limitConnections } from '../../../collector/servers/connection-limit.ts';

const MiB = 2 ** 20;

describe('default limits', () => {
  const limitsFor = (memoryMiB: number, text = '{}') =>
    buildConfig([defaultsForMemory(memoryMiB * MiB), parseLayer('own.yaml', text)]).config.limits;

  it.each([
    [256, 16, 80],
    [512, 34, 80],
    [Infinity, 256, 128],
  ])('follow a memory limit of %d MiB', (memoryMiB, batchMiB, inflightMiB) => {
    expect(limitsFor(memoryMiB)).toMatchObject({
      max_batch_bytes: batchMiB * MiB,
      max_inflight_bytes: inflightMiB * MiB,
    });
  });

  it("give way to a file's own", () => {
    expect(limitsFor(512, 'limits: {max_batch_bytes: 1GiB}').max_batch_bytes).toBe(1024 * MiB);
  });
});

it('gives turns in order, and serves an amount over the capacity alone', async () => {
  const turns = new Turns(10);
  const served = [];
  expect(turns.tryTake(6)).toBe(true);
  const waiting = [50, 1].map((amount) => turns.take(amount).then(() => served.push(amount)));
  expect(turns.tryTake(1)).toBe(false);
  turns.give(6);
  await waiting[0];
  expect(served).toEqual([50]);
  turns.give(50);
  await waiting[1];
  expect(served).toEqual([50, 1]);
});

it("reads a date in Retry-After by the backend's clock", () => {
  const headers = { date: 'Mon, 01 Jan 2001 00:00:00 GMT', 'retry-after': 'Mon, 01 Jan 2001 00:00:07 GMT' };
  expect(judge({ status: 503, headers, text: '' }, 1, 1)).toMatchObject({ retryAfterMs: 7000 });
});

it('closes a silent connection for a new one, rather than an older one that speaks', async () => {
  const server = createServer((socket) => socket.pipe(socket));
  limitConnections([server], 2);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const open = async () => {
    const socket = connect(server.address().port, '127.0.0.1').resume();
    await once(server, 'connection');
    return socket;
  };
  const echo = async (socket) => String((await once(socket.end('bye'), 'data'))[0]);

  const [speaking, silent] = [await open(), await open()];
  speaking.write('hello');
  await once(speaking, 'data');
  const closed = once(silent, 'close');
  const latest = await open();
  await closed;
  expect([await echo(speaking), await echo(latest)]).toEqual(['bye', 'bye']);
  server.close();
});
