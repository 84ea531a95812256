/** The `store` and `catalog` sections of a collector's config. Durations are read as milliseconds. */
import { z } from 'zod';
import { positiveDuration } from './values.ts';

export const storeSchema = z.strictObject({
  url: z.string().optional().describe('A `postgres://` URL. Left out, the store is SQLite in `data_dir`.'),
});

export const catalogSchema = z.strictObject({
  retention: positiveDuration.prefault('90d').describe('An entry unseen for this long expires.'),
  conflict_window: positiveDuration.prefault('26h').describe('An entry unseen for this long is in no conflict.'),
});

export type StoreConfig = z.output<typeof storeSchema>;
export type CatalogConfig = z.output<typeof catalogSchema>;
