/** The `store` and `catalog` sections of a collector's config. Durations are read as milliseconds. */
import { z } from 'zod';
import { byteSize, path, positiveDuration } from './values.ts';

export const storeSchema = z
  .strictObject({
    url: z
      .string()
      .regex(/^postgres(ql)?:\/\//, 'use a URL such as "postgres://user@host:5432/database"')
      .optional()
      .describe('A `postgres://` URL. Left out, the store is SQLite in `data_dir`.'),
    url_file: path.optional().describe('File that holds the URL, for one with a password. Read for each connection.'),
    replicas: z
      .int32()
      .min(1)
      .default(1)
      .describe('How many collectors share the traffic. With more than one, reading the catalog needs PostgreSQL.'),
  })
  .refine((store) => store.url === undefined || store.url_file === undefined, {
    message: 'use either url or url_file',
    path: ['url_file'],
  });

export const catalogSchema = z.strictObject({
  enabled: z.boolean().default(true).describe('Records entries, and serves them on the http port.'),
  retention: positiveDuration.prefault('90d').describe('An entry unseen for this long expires.'),
  conflict_window: positiveDuration.prefault('26h').describe('An entry unseen for this long is in no conflict.'),
  max_versions: z.int32().min(1).max(1000).default(50).describe("Versions kept in an entry's history."),
  max_backlog_bytes: byteSize
    .prefault('512MiB')
    .describe('Disk space in `data_dir` for entries that wait for the database.'),
  announce: z.boolean().default(true).describe("Sends entries to their tenant's backends, also as `metricmeta_info`."),
  announce_interval: positiveDuration
    .prefault('4m')
    .describe("How often each entry is sent. Keep it below the backend's lookback, which is 5m in Prometheus."),
  announce_window: positiveDuration.prefault('26h').describe('An entry unseen for this long is no longer sent.'),
});

export type StoreConfig = z.output<typeof storeSchema>;
export type CatalogConfig = z.output<typeof catalogSchema>;
