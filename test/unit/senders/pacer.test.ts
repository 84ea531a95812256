import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { Pacer } from '../../../collector/receivers/pacer.ts';

const KiB = 1024;

function start() {
  const pacer = new Pacer();
  const served = [];
  const send = (owner: string, name: string, bytes: number) => pacer.run(owner, () => (served.push(name), bytes));
  const waitFor = async (count: number) => {
    let turns = 0;
    for (; served.length < count; turns++) await nextTurn();
    return turns;
  };
  return { served, send, waitFor };
}

it('serves a sender in the first turn while another has a hundred bodies ready, and those in order', async () => {
  const { served, send, waitFor } = start();
  const flood = Array.from({ length: 100 }, (_, index) => `flood ${index}`);
  for (const name of flood) send('rogue', name, 64 * KiB);
  send('shop', 'calm', 64 * KiB);
  await nextTurn();
  expect(served).toEqual([...flood.slice(0, 4), 'calm']);
  await waitFor(101);
  expect(served.filter((name) => name !== 'calm')).toEqual(flood);
});

it('leaves others many turns between two large bodies of one sender', async () => {
  const { send, waitFor } = start();
  for (const name of ['first', 'second']) send('rogue', name, 16 * KiB * KiB);
  expect(await waitFor(2)).toBe(65);
});

it("lets what follows from one sender's work run before another's", async () => {
  const pacer = new Pacer();
  const steps = [];
  for (const owner of ['a', 'b']) {
    pacer.run(owner, () => {
      steps.push(`unpack ${owner}`);
      queueMicrotask(() => steps.push(`decode ${owner}`));
      return KiB;
    });
  }
  await nextTurn();
  expect(steps).toEqual(['unpack a', 'decode a', 'unpack b', 'decode b']);
});
