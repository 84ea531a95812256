/** A collector's config, once its files are merged. Durations are read as milliseconds, sizes as bytes. */
import { z } from 'zod';
import { alarmConfigSchema } from './alarm.ts';
import { backendSchema } from './backend.ts';
import { catalogSchema, storeSchema } from './catalog-config.ts';
import { kafkaSchema } from './kafka-config.ts';
import { metadataConfigSchema } from './metadata-config.ts';
import { streamSchema } from './rollup-config.ts';
import { rollupSchema } from './rollup.ts';
import { tarsSchema } from './tars-config.ts';
import { sampleLimitsSchema, tenantSchema } from './tenant.ts';
import { byteSize, dataId, dataIdKey, listenAddress, path, positiveDuration } from './values.ts';

/** The newest format of the operator's `policy.yaml` that this release reads and writes. */
export const POLICY_FORMAT = 2;
/** The first format that has `handovers`. */
export const HANDOVER_FORMAT = 2;

/** A revision of the policy, by DataID. */
export const handoversSchema = z.record(dataIdKey, z.int().min(0));

const listenSchema = z.strictObject({
  http: listenAddress.prefault('127.0.0.1:4318').describe('Every HTTP sender, the read API and the web page.'),
  grpc: listenAddress.prefault('127.0.0.1:4317').describe('OTLP over gRPC.'),
  tars: listenAddress.prefault('127.0.0.1:4319').describe('Tars over TCP.'),
  admin: listenAddress.prefault('127.0.0.1:4310').describe('Probes, `/metrics` and the admin routes.'),
});

const tlsSchema = z.strictObject({
  cert_file: path.describe('Certificate chain; read again when it changes.'),
  key_file: path.describe('Key of the certificate.'),
  client_ca_file: path.optional().describe('If set, senders must show a certificate signed by one of these.'),
});

const limitsSchema = z.strictObject({
  max_body_bytes: byteSize.prefault('64MiB').describe('Largest request body, packed or unpacked.'),
  max_batch_bytes: byteSize
    .prefault('256MiB')
    .describe('Largest request once decoded. The default is lower under a memory limit.'),
  max_inflight_bytes: byteSize
    .prefault('128MiB')
    .describe('Budget for all bodies being received; more get 429. The default is lower under a memory limit.'),
  max_labels: z.int32().min(1).default(256).describe('Most labels on a series.'),
  max_label_value_bytes: byteSize.prefault('16KiB').describe('Longest label value, label name or metric name.'),
  max_nesting: z.int32().min(1).max(500).default(32).describe('Deepest nesting of arrays and maps in a value.'),
  body_timeout: positiveDuration.prefault('30s').describe('How long a sender may take over one request.'),
});

const spoolSchema = z.strictObject({
  max_bytes: byteSize.prefault('4GiB').describe('Disk space for the spool. When it is full, senders get 429.'),
  sync: z
    .enum(['interval', 'always'])
    .default('interval')
    .describe('`interval` syncs to disk each second; `always` syncs before each answer.'),
});

const bkTokensSchema = z.strictObject({
  key_file: path.describe("File that holds bk-collector's `decoded_key`."),
  iv: z
    .string()
    .refine((iv) => new TextEncoder().encode(iv).length === 16, 'must be 16 bytes long')
    .describe("bk-collector's `decoded_iv`."),
  salt: z.string().min(1).default('bk').describe("bk-collector's `salt`, which separates a token's fields."),
});

export const configSchema = z.strictObject({
  listen: listenSchema.prefault({}).describe('Addresses to listen on. A change needs a restart.'),
  tls: tlsSchema.optional().describe('Serves the http, grpc and tars ports over TLS.'),
  data_dir: path.default('./data').describe('Folder for the spool and SQLite. A change needs a restart.'),
  admin_token_file: path.optional().describe('File that holds the token for `/admin/*`, which is off without one.'),
  log_level: z.enum(['debug', 'info', 'warn', 'error']).default('info').describe('Least severe level to log.'),
  drain_timeout: positiveDuration.prefault('20s').describe('How long a stopping collector keeps forwarding.'),
  limits: limitsSchema.prefault({}).describe('Limits on what a sender may send.'),
  spool: spoolSchema.prefault({}).describe('The log on disk that holds samples until every reader has them.'),
  remote_write: z.array(backendSchema).default([]).describe('Backends; each gets every sample.'),
  utf8_names: z.boolean().default(false).describe('The default of `utf8_names` for tenants.'),
  anonymous_dataid: dataId.optional().describe('DataID for requests with no token, which are otherwise refused.'),
  bk_tokens: bkTokensSchema
    .optional()
    .describe("Accepts bk-collector's AES tokens, each for the DataID that it names, if `tenants` has that DataID."),
  tenant_limits: sampleLimitsSchema.prefault({}).describe('Limits for tenants that set none.'),
  tenants: z.array(tenantSchema).default([]).describe('Tenants; across files they merge by `dataid`.'),
  tars: tarsSchema.prefault({}).describe('How Tars reports become series.'),
  metric_metadata: metadataConfigSchema.prefault({}).describe('How metadata is deduplicated and published.'),
  store: storeSchema.prefault({}).describe('The database. A change needs a restart.'),
  kafka: kafkaSchema
    .optional()
    .describe('Lets several collectors share roll-ups, with a PostgreSQL `store`. A change needs a restart.'),
  catalog: catalogSchema.prefault({}).describe('The lasting record of every entry.'),
  stream: streamSchema.prefault({}).describe('The engine that runs `rollups` and `deltas: cumulative`.'),
  rollups: z.array(rollupSchema).default([]).describe('Roll-up rules; across files they merge by `dataid` and `name`.'),
  alarms: alarmConfigSchema.prefault({}).describe('Where alarms go, and how often they are tested.'),
  version: z.int().min(1).max(POLICY_FORMAT).optional().describe("Format of the operator's file; set by the operator."),
  revision: z.int().min(0).optional().describe("Revision of the operator's file; set by the operator."),
  handovers: handoversSchema
    .default({})
    .describe('By DataID, the revision at which it last changed owner; set by the operator.'),
});

export type Config = z.output<typeof configSchema>;
export type ConfigInput = z.input<typeof configSchema>;
export type Limits = Config['limits'];
