/** The `kafka` section of a collector's config. Durations are read as milliseconds. */
import { z } from 'zod';
import { path, positiveDuration } from './values.ts';

/** One for each shard of the roll-ups. */
export const MAX_PARTITIONS = 256;

const BROKER = /^(?:\[[\da-f:.]+\]|[\w.-]+)(?::([1-9]\d{0,4}))?$/i;

const broker = z
  .string()
  .refine(
    (text) => BROKER.test(text) && Number(BROKER.exec(text)![1] ?? 0) <= 65_535,
    'use one "host:port" for each entry, such as "kafka:9092", with no scheme',
  );

const name = z.string().regex(/^\w[\w.-]{0,248}$/, 'use up to 249 letters, digits, ".", "_" and "-"');

const tlsSchema = z
  .strictObject({
    ca_file: path.optional().describe("Certificates to trust in place of the system's."),
    cert_file: path.optional().describe('Client certificate.'),
    key_file: path.optional().describe('Key of the client certificate.'),
    server_name: z.string().min(1).optional().describe("Name to expect in certificates, if not each broker's own."),
  })
  .refine((tls) => (tls.cert_file === undefined) === (tls.key_file === undefined), {
    message: 'cert_file and key_file go together',
  });

const saslSchema = z
  .strictObject({
    mechanism: z
      .enum(['SCRAM-SHA-512', 'SCRAM-SHA-256', 'PLAIN'])
      .default('SCRAM-SHA-512')
      .describe('`PLAIN` sends the password itself, so use it with `tls`.'),
    username: z.string().min(1).optional().describe('The user name.'),
    username_file: path.optional().describe('File that holds the user name.'),
    password_file: path.describe('File that holds the password. Read for each connection.'),
  })
  .refine((sasl) => (sasl.username === undefined) !== (sasl.username_file === undefined), {
    message: 'give either username or username_file',
  });

export const kafkaSchema = z
  .strictObject({
    brokers: z.array(broker).min(1).describe('Brokers to ask first, each as `host:port`.'),
    topic: name.default('metricmeta-shuffle').describe('Carries input to the collector that owns its row.'),
    group: name.optional().describe("The consumer group. By default the topic's name."),
    export_topic: name.default('metricmeta-rows').describe('Gets the rows of rules with `export: [kafka]`.'),
    partitions: z
      .int32()
      .min(1)
      .max(MAX_PARTITIONS)
      .default(12)
      .describe('For a topic that must be created. No more collectors than this can own rows.'),
    replication_factor: z
      .int32()
      .min(1)
      .optional()
      .describe('For a topic that must be created. By default 3, or as many as there are brokers.'),
    retention: positiveDuration
      .prefault('24h')
      .describe('For a `topic` that must be created: how long the database may be down before input is lost.'),
    compression: z.enum(['none', 'snappy', 'lz4', 'zstd']).default('zstd').describe('How messages are packed.'),
    session_timeout: positiveDuration
      .prefault('10s')
      .describe('A collector that is silent for this long loses its partitions.'),
    absence_timeout: positiveDuration
      .prefault('2m')
      .describe('How long alarms wait for the spool of a collector that has vanished.'),
    tls: tlsSchema.optional().describe('Connects over TLS; `{}` is enough for a public certificate.'),
    sasl: saslSchema.optional().describe('Logs in to the brokers.'),
  })
  .refine((kafka) => kafka.topic !== kafka.export_topic, { message: 'must differ from topic', path: ['export_topic'] });

export type KafkaConfig = z.output<typeof kafkaSchema>;
