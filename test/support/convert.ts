/** The collector's data path without its sockets or disk: fill the builder, and read what a backend would get. */
import { BatchBuilder } from '../../collector/batch/builder.ts';
import { orderIfNeeded } from '../../collector/batch/time-order.ts';
import { EncoderV1 } from '../../collector/forward/encoder-v1.ts';
import { EncoderV2 } from '../../collector/forward/encoder-v2.ts';
import { Rows } from '../../collector/forward/rows.ts';
import { JsonTranscoder } from '../../collector/receivers/otlp/json.ts';
import { MetricsScanner } from '../../collector/receivers/otlp/metrics.ts';
import { resourcesByToken } from '../../collector/receivers/otlp/resources.ts';
import { OTLP } from '../../collector/receivers/otlp/schema.ts';
import { Tenant } from '../../collector/tenants/tenant.ts';
import { ProtoReader } from '../../collector/wire/proto-reader.ts';
import { configSchema } from '../../contract/config.ts';
import { effectiveSettings } from '../../contract/settings.ts';
import { decodeWrite } from './remote-write.ts';

export const RECEIVED_MS = 1_700_000_000_000;

// Shared, as in the collector, so that state left by one call would show in the next.
export const builder = new BatchBuilder();
const reader = new ProtoReader();
const scanner = new MetricsScanner(reader, builder);
const transcoder = new JsonTranscoder(OTLP);
const encoders = { 1: new EncoderV1(), 2: new EncoderV2() };

/** Runs `fill(sender, limits)` for DataID 1001, whose `settings` and `limits` are as in a config file. */
export function buildBatch(fill, { settings = {}, limits = {}, token = '' } = {}) {
  const config = configSchema.parse({ limits, tenants: [{ dataid: 1001, ...settings }] });
  const tenant = new Tenant(1001);
  tenant.configure(effectiveSettings(config).get(1001), 0);
  builder.begin({
    dataid: 1001,
    receivedMs: RECEIVED_MS,
    utf8Names: tenant.settings.utf8_names,
    token,
    limits: config.limits,
  });
  fill({ tenant, token, address: '127.0.0.1' }, config.limits);
  const built = builder.build();
  const order = orderIfNeeded(built.batch);
  return { ...(order ? builder.select(order) : built), rejected: [...builder.rejected.values()] };
}

/** `body` is protobuf in a Buffer, or JSON as a string or an object. */
export function scanOtlp(body, options = {}) {
  return buildBatch((sender, limits) => {
    const json = () => Buffer.from(typeof body === 'string' ? body : JSON.stringify(body));
    reader.open(Buffer.isBuffer(body) ? body : transcoder.transcode(json(), 'MetricsRequest', limits.max_nesting));
    scanner.scan([...resourcesByToken(reader).values()].flat(), sender);
  }, options);
}

/** What a backend of this version decodes from some rows of the Batches; by default all. */
export function forwarded(batches, { version = 1, selection } = {}) {
  const all = { from: 0, to: batches.reduce((sum, batch) => sum + batch.forwardedSamples, 0) };
  return decodeWrite(encoders[version].encode(new Rows(batches, selection ?? all), [], Infinity), version).samples;
}

export function convertOtlp(body, options = {}) {
  const { batch, encoded, rejected } = scanOtlp(body, options);
  return { samples: forwarded([batch], options), encoded, rejected };
}
