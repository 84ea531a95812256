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
  until: number;
  /** The range ends sooner once it is large, unless it repeats an earlier cut. */
  mayEndEarly: boolean;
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

/** Each series crosses the shuffle once in a range, so a long one is cheaper, but it holds the thread and memory. */
const RANGE_BYTES = 32 * 2 ** 20;
const MESSAGE_BYTES = 8 * 2 ** 20;
const TRACK_BYTES = 64 * 2 ** 20;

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
  const { spool, logDir, from, until, mayEndEarly, partitions, mergers } = request;
  const range: Range = { end: from, samples: 0, bytes: 0, receivedMs: 0, envelopes: [] };
  let messageBytes = 0;
  for (const merger of mergers) {
    const onFull = (partition: number, writer: MessageWriter): void => {
      messageBytes += writer.bytes;
      range.envelopes.push({ partition, bytes: writer.seal(merger.rule, spool, partitions) });
    };
    merger.begin(new Outgoing(merger.rule, partitions, onFull));
  }

  const isLarge = (): boolean =>
    range.bytes >= RANGE_BYTES ||
    messageBytes >= MESSAGE_BYTES ||
    mergers.reduce((sum, { trackBytes }) => sum + trackBytes, 0) >= TRACK_BYTES;

  while (range.end.sequence < until && !(mayEndEarly && isLarge())) {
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
