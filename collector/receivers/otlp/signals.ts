import type { Receipt } from '../../ingest/ingest.ts';
import { ProtoReader } from '../../wire/proto-reader.ts';
import type { Schema } from '../../wire/schema.ts';
import type { Gateway } from '../gateway.ts';
import type { OtlpSender } from './convention.ts';
import { countPoints, MetricsScanner } from './metrics.ts';
import { OTLP } from './schema.ts';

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
  accept(resources: number[], sender: OtlpSender): Promise<Receipt>;
  /** The items in resources that are refused unread. */
  count(resources: number[]): number;
}

export function otlpSignals({ ingest }: Gateway): Signal[] {
  const reader = new ProtoReader();
  const scanner = new MetricsScanner(reader, ingest.builder);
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
  ];
}
