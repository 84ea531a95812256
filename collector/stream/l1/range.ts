import { decodeBatch } from '../../batch/codec.ts';
import { decodeEvents } from '../../batch/events.ts';
import type { Position } from '../../spool/position.ts';
import { SpoolReader } from '../../spool/reader.ts';
import { RecordKind, type SpoolRecord } from '../../spool/record.ts';
import { BatchHashes } from '../rules/batch-hashes.ts';
import { usedByAny } from '../rules/used.ts';
import { stamp, type MessageWriter } from '../shuffle/message.ts';
import type { Envelope } from '../shuffle/shuffle.ts';
import type { Merger } from './merger.ts';
import { Outgoing } from './outgoing.ts';

export interface RangeRequest {
  spool: string;
  logDir: string;
  from: Position;
  /** The range ends here, or sooner once it or its messages hold `maxBytes`. */
  until: number;
  maxBytes: number;
  partitions: number;
  mergers: readonly Merger[];
  maxFutureMs: number;
}

export interface Range {
  end: Position;
  /** Of the intact records. */
  samples: number;
  bytes: number;
  receivedMs: number;
  envelopes: Envelope[];
}

const SOURCES: Partial<Record<number, string>> = {
  [RecordKind.Metrics]: 'metrics',
  [RecordKind.Spans]: 'spans',
  [RecordKind.Logs]: 'logs',
};

const reader = new SpoolReader();
const hashes = new BatchHashes();

function merge(record: SpoolRecord, { spool, mergers: all, maxFutureMs }: RangeRequest): void {
  const mergers = all.filter(({ rule }) => rule.source === SOURCES[record.kind]);
  if (mergers.length === 0) return;
  const events = record.kind === RecordKind.Metrics ? undefined : decodeEvents(record.payload);
  hashes.open(events?.batch ?? decodeBatch(record.payload));
  const input = { hashes, events, id: `${spool}.${record.at.sequence}`, latestMs: record.receivedMs + maxFutureMs };
  for (const merger of mergers) {
    // A delta that is dropped must not come back as a running total.
    const dropping = merger.rule.function === 'totals' ? mergers.filter(({ rule }) => rule.drop_raw) : [];
    const routers = dropping.map(({ router }) => router);
    merger.add({ ...input, isExcluded: routers.length > 0 ? usedByAny(routers, hashes) : undefined });
  }
}

/** Runs a range of one DataID's log through its rules. Nothing but the records and the request decides the result. */
export function mergeRange(request: RangeRequest): Range {
  const { spool, logDir, from, until, maxBytes, partitions, mergers } = request;
  const range: Range = { end: from, samples: 0, bytes: 0, receivedMs: 0, envelopes: [] };
  let messageBytes = 0;
  const onFull = (partition: number, writer: MessageWriter): void => {
    messageBytes += writer.bytes;
    range.envelopes.push({ partition, bytes: writer.seal(spool, partitions) });
  };
  for (const merger of mergers) merger.begin(new Outgoing(merger.rule, partitions, onFull));

  while (range.end.sequence < until && Math.max(range.bytes, messageBytes) < maxBytes) {
    const records = reader.read(logDir, { from: range.end, until });
    for (const record of records) {
      merge(record, request);
      range.samples += record.samples;
      range.bytes += record.payload.length;
      range.receivedMs = record.receivedMs;
    }
    // Damage may hide the last records.
    range.end = records.at(-1)?.next ?? { sequence: until, samples: range.end.samples };
  }
  for (const merger of mergers) merger.finish();

  const { end, receivedMs } = range;
  range.envelopes.forEach(({ bytes }, part) => stamp(bytes, { until: end.sequence, part, receivedMs }));
  return range;
}
