import { workerData } from 'node:worker_threads';
import { emit, serve } from '../../../collector/db/serve.ts';

emit(`started ${workerData}`);
serve({
  add: async (a, b) => a + b,
  refuse: () => Promise.reject(new AggregateError([new Error('no'), new Error('never')])),
  exhaustHeap() {
    for (const hoard = []; ;) hoard.push({ length: hoard.length });
  },
});
