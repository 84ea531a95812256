/** A remote-write 1 backend that only counts. It has a thread of its own, so that it does not delay the load's timing. */
import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { isMainThread, parentPort, Worker, workerData } from 'node:worker_threads';
import { uncompressSync } from 'snappy';
import { ProtoReader } from '../../collector/wire/proto-reader.ts';
import { REMOTE_WRITE } from '../../collector/wire/remote-write.ts';
import { tagsOf } from '../../collector/wire/schema.ts';

const SERIES_TAG = tagsOf(REMOTE_WRITE, 'RequestV1').timeseries;
const SeriesTag = tagsOf(REMOTE_WRITE, 'SeriesV1');

export async function startCountingSink() {
  const counts = new Float64Array(new SharedArrayBuffer(16));
  const worker = new Worker(import.meta.filename, { workerData: { counts } });
  const [port] = await once(worker, 'message');
  return {
    url: `http://127.0.0.1:${port}/api/v1/write`,
    samples: () => counts[0],
    bytes: () => counts[1],
    stop: () => worker.terminate(),
  };
}

/** The collector's own `metricmeta_info` is no part of any load, so it is left out. */
function countSamples(request: Buffer): number {
  const reader = new ProtoReader().open(request);
  const mayHaveInfo = request.includes('metricmeta_info');
  let samples = 0;
  for (let end; (end = reader.seek(SERIES_TAG, request.length)) >= 0; reader.pos = end) {
    if (mayHaveInfo && request.subarray(reader.pos, end).includes('metricmeta_info')) continue;
    while (reader.pos < end) {
      const tag = reader.varint(end);
      if (tag === SeriesTag.samples || tag === SeriesTag.histograms) samples++;
      reader.skip(tag, end);
    }
  }
  return samples;
}

if (!isMainThread && workerData?.counts) {
  const server = createServer((request, response) => {
    void buffer(request).then(
      (body) => {
        workerData.counts[1] += body.length;
        workerData.counts[0] += countSamples(uncompressSync(body));
        response.writeHead(204).end();
      },
      () => {},
    );
  });
  server.keepAliveTimeout = 600_000;
  server.listen(0, '127.0.0.1', () => parentPort.postMessage(server.address().port));
}
