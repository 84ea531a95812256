/** Runs the Pushgateway and remote-write readers in process, and shows their Batches as a backend would get them. */
import { BatchBuilder } from '../../collector/batch/builder.ts';
import { metricOf } from '../../collector/batch/read.ts';
import { EncoderV2 } from '../../collector/forward/encoder-v2.ts';
import { Rows } from '../../collector/forward/rows.ts';
import { ProtobufReader } from '../../collector/receivers/pushgateway/protobuf.ts';
import { PushState } from '../../collector/receivers/pushgateway/push-state.ts';
import { TextReader } from '../../collector/receivers/pushgateway/text.ts';
import { WriteScanner } from '../../collector/receivers/remote-write/scanner.ts';
import { Version1 } from '../../collector/receivers/remote-write/version-1.ts';
import { Version2 } from '../../collector/receivers/remote-write/version-2.ts';
import { configSchema } from '../../contract/config.ts';
import { decodeWrite, seriesText } from './remote-write.ts';
import { encodeFamilies, encodeWrite } from './senders.ts';

export const RECEIVED_MS = 1_800_000_000_000;

// One of each for all calls, as in a collector, so that state left by an earlier request shows.
const builder = new BatchBuilder();
const state = new PushState(builder);
const text = new TextReader(state);
const protobuf = new ProtobufReader(state);
const scanners = { 1: new WriteScanner(builder, Version1), 2: new WriteScanner(builder, Version2) };
const encoder = new EncoderV2();
const LIMITS = configSchema.parse({}).limits;

/** `lines` are the samples as text, sorted and without `dataid`; `entries` are by output name. */
function scan(fill, { limits = {}, utf8Names = false }) {
  builder.begin({ dataid: 1001, receivedMs: RECEIVED_MS, utf8Names, token: '', limits: { ...LIMITS, ...limits } });
  fill();
  const { batch } = builder.build();
  const rows = () => new Rows([batch], { from: 0, to: batch.samples });
  const { samples } = decodeWrite(encoder.encode(rows(), [], Infinity), 2);
  const entries = {};
  for (const row = rows(); row.next();) {
    const entry = metricOf(batch, row.family, row.part);
    entries[entry.metric] = entry;
  }
  const lines = samples.map(
    ({ labels, value }) => `${seriesText(labels).replace(/dataid="1001",|,?dataid="1001"/, '')} ${value}`,
  );
  return {
    samples,
    lines: lines.sort(),
    entries,
    points: batch.pointSet.length,
    rejected: [...builder.rejected.values()],
  };
}

function scanPush(read, { key = {}, ...options }) {
  return scan(() => {
    state.begin(new Map(Object.entries(key)));
    read();
  }, options);
}

export function scanText(body: string | Buffer, { isOpenMetrics = false, ...options } = {}) {
  return scanPush(() => text.read(Buffer.from(body), isOpenMetrics), options);
}

export function scanFamilies(families: object[] | Buffer, options = {}) {
  return scanPush(() => protobuf.read(Buffer.isBuffer(families) ? families : encodeFamilies(families)), options);
}

export function scanWrite(version: 1 | 2, series: object[] | Buffer, options = {}) {
  return scan(() => scanners[version].scan(Buffer.isBuffer(series) ? series : encodeWrite(version, series)), options);
}
