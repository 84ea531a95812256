import type { EventSource } from '../../batch/events.ts';
import type { Receipt } from '../../ingest/ingest.ts';
import { ProtoReader } from '../../wire/proto-reader.ts';
import type { Schema } from '../../wire/schema.ts';
import type { Gateway } from '../gateway.ts';
import type { OtlpSender } from './convention.ts';
import { EVENTS } from './event-schema.ts';
import type { EventReader } from './event.ts';
import { countEvents, EventScanner } from './events.ts';
import { LogReader } from './logs.ts';
import { countPoints, MetricsScanner } from './metrics.ts';
import { OTLP } from './schema.ts';
import { SpanReader } from './spans.ts';

/** One of OTLP's signals, for either transport. `resources` is a group from `resourcesByToken`. */
export interface Signal {
  httpPath: string;
  grpcPath: string;
  schema: Schema;
  messageName: string;
  /** The JSON name of the count in a partial success. */
  rejectedKey: string;
  /** Open on the request while `accept` and `count` are called. */
  reader: ProtoReader;
  /** Must finish with `reader` before it first awaits. */
  accept(resources: number[], sender: OtlpSender): Promise<Pick<Receipt, 'rejected'>>;
  /** The items in resources that are refused unread. */
  count(resources: number[]): number;
}

export function otlpSignals({ ingest }: Gateway): Signal[] {
  const reader = new ProtoReader();
  const scanner = new MetricsScanner(reader, ingest.builder);
  const feeding = (source: EventSource, items: EventReader): Pick<Signal, 'schema' | 'reader' | 'accept' | 'count'> => {
    const events = new EventScanner(reader, ingest.events, items);
    const count = (resources: number[]): number => countEvents(reader, resources);
    const accept: Signal['accept'] = (resources, sender) =>
      ingest.events.accept(sender, {
        source,
        fill: () => events.scan(resources, sender),
        count: () => count(resources),
      });
    return { schema: EVENTS, reader, accept, count };
  };
  return [
    {
      httpPath: '/v1/metrics',
      grpcPath: '/opentelemetry.proto.collector.metrics.v1.MetricsService/Export',
      schema: OTLP,
      messageName: 'MetricsRequest',
      rejectedKey: 'rejectedDataPoints',
      reader,
      accept: (resources, sender) => ingest.accept(sender, () => scanner.scan(resources, sender)),
      count: (resources) => countPoints(reader, resources),
    },
    {
      httpPath: '/v1/traces',
      grpcPath: '/opentelemetry.proto.collector.trace.v1.TraceService/Export',
      messageName: 'SpansRequest',
      rejectedKey: 'rejectedSpans',
      ...feeding('spans', new SpanReader(reader, ingest.events.builder)),
    },
    {
      httpPath: '/v1/logs',
      grpcPath: '/opentelemetry.proto.collector.logs.v1.LogsService/Export',
      messageName: 'LogsRequest',
      rejectedKey: 'rejectedLogRecords',
      ...feeding('logs', new LogReader(reader, ingest.events.builder)),
    },
  ];
}
