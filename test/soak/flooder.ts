/** Posts one body as fast as it is answered. It has a thread of its own, so that it delays no other sender's timing. */
import { isMainThread, Worker, workerData } from 'node:worker_threads';
import { Pool } from 'undici';

/** Returns the function that ends the flood. */
export function startFlood(origin: string, request: object, connections: number) {
  const worker = new Worker(import.meta.filename, { workerData: { origin, request, connections } });
  return () => worker.terminate();
}

if (!isMainThread && workerData?.origin) {
  const { origin, request, connections } = workerData;
  const pool = new Pool(origin, { connections });
  const send = async () => {
    for (;;) await (await pool.request({ method: 'POST', ...request })).body.dump();
  };
  await Promise.all(Array.from({ length: connections }, send));
}
