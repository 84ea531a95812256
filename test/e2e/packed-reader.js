// Runs in a worker thread, on nothing but an installed package: reads a DataID's spool and posts what it holds.
import { parentPort, workerData } from 'node:worker_threads';

const { packageDir, dataDir } = workerData;
const load = (module) => import(`${packageDir}/dist/collector/${module}.js`);
const [
  { SpoolReader },
  { logDirOf },
  { LOG_START },
  { RecordKind },
  { decodeBatch },
  { labelsOf, metricOf, rowsOf, scopeOfSet },
] = await Promise.all(
  ['spool/reader', 'spool/layout', 'spool/position', 'spool/record', 'batch/codec', 'batch/read'].map(load),
);

const records = new SpoolReader().read(logDirOf(dataDir, 1001), { from: LOG_START, until: Infinity });
const batch = decodeBatch(records.find(({ kind }) => kind === RecordKind.Metrics).payload);
parentPort.postMessage(
  Array.from(batch.pointSet, (set, point) => ({
    ...metricOf(batch, batch.pointFamily[point]),
    ...scopeOfSet(batch, set),
    labels: Object.fromEntries(labelsOf(batch, set)),
    startMs: batch.pointStartMs[point],
    rows: rowsOf(batch, point).map(({ part, bound, value }) => [part, bound, value]),
  })),
);
