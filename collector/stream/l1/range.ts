import { decodeBatch } from '../../batch/codec.ts';
import { decodeEvents } from '../../batch/events.ts';
import type { Position } from '../../spool/position.ts';
import { SpoolReader } from '../../spool/reader.ts';
import { RecordKind, type SpoolRecord } from '../../spool/record.ts';
import { BatchHashes } from '../rules/batch-hashes.ts';
import type { RunningRule } from '../rules/rule.ts';
import { stamp, type MessageWriter } from '../shuffle/message.ts';
import type { Envelope } from '../shuffle/shuffle.ts';
import { Dealer } from './dealer.ts';
import { Merger } from './merger.ts';
import { Outgoing } from './outgoing.ts';

/** A DataID's rules at work. They learn from each range, so they are kept for as long as the rules stay. */
export interface Crew {
  mergers: readonly Merger[];
  /** By source. */
  dealers: ReadonlyMap<string | undefined, Dealer>;
}

export function crewFor(rules: readonly RunningRule[]): Crew {
  const mergers = rules.map((rule) => new Merger(rule));
  const bySource = Map.groupBy(mergers, ({ rule }) => rule.source);
  return { mergers, dealers: new Map(Array.from(bySource, ([source, own]) => [source, new Dealer(own)])) };
}

export interface RangeRequest extends Crew {
  spool: string;
  logDir: string;
  from: Position;
  /** The range ends here, or sooner once it or its messages hold `maxBytes`. */
  until: number;
  maxBytes: number;
  partitions: number;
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

function merge(record: SpoolRecord, { spool, dealers, maxFutureMs }: RangeRequest): void {
  const dealer = dealers.get(SOURCES[record.kind]);
  if (dealer === undefined) return;
  const events = record.kind === RecordKind.Metrics ? undefined : decodeEvents(record.payload);
  hashes.open(events?.batch ?? decodeBatch(record.payload));
  dealer.deal({ hashes, events, id: `${spool}.${record.at.sequence}`, latestMs: record.receivedMs + maxFutureMs });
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
