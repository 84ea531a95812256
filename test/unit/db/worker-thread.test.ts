import { pino } from 'pino';
import { expect, it, onTestFinished } from 'vitest';
import { WorkerThread } from '../../../collector/db/worker-thread.ts';
import { eventually } from '../../support/eventually.ts';

function start() {
  const events = [];
  let starts = 0;
  const worker = new WorkerThread({
    module: new URL('./example-worker', import.meta.url),
    data: () => ++starts,
    logger: pino({ enabled: false }),
    maxHeapMb: 32,
    onEvent: (event) => events.push(event),
  });
  onTestFinished(() => worker.stop());
  return { worker, events };
}

it('gives each call its own result or error', async () => {
  const { worker } = start();
  const calls = [worker.call('add', 1, 2), worker.call('refuse').catch(String), worker.call('add', 3, 4)];
  expect(await Promise.all(calls)).toEqual([3, 'Error: no; never', 7]);
});

it('fails the calls of a crashed worker, and starts another with fresh data', async () => {
  const { worker, events } = start();
  await expect(worker.call('exhaustHeap')).rejects.toThrow('ended before it answered');
  expect(await eventually(() => worker.call('add', 1, 1))).toBe(2);
  expect(events).toEqual(['started 1', 'started 2']);
});

it('refuses calls once stopped', async () => {
  const { worker } = start();
  await worker.stop();
  await expect(worker.call('add', 1, 1)).rejects.toThrow('stopped');
});
