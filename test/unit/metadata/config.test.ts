import * as fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { metadataConfigSchema } from '../../../contract/metadata-config.ts';

describe('metric_metadata', () => {
  it('has these defaults', () => {
    expect(metadataConfigSchema.parse({})).toEqual({
      enabled: true,
      info_retention: 120_000,
      flush_interval: 60_000,
      full_report_interval: 7_200_000,
      bloom_capacity: 100_000,
      bloom_error_rate: 1e-6,
      max_bloom_bytes: 128 * 2 ** 20,
      max_pending_entries: 100_000,
      max_entry_bytes: 4096,
      export_batch_size: 1000,
      export_batch_bytes: 256 * 1024,
      export_min_interval: 100,
      export_timeout: 5000,
      debounce_interval: 60_000,
      debounce_max_wait: 600_000,
      circuit_window: 60_000,
      max_updates: 100_000,
      max_updates_per_dataid: 10_000,
      blocked_dataids: [],
      dataid_limits: [],
    });
  });

  it('documents the defaults that it applies', () => {
    const documented = Object.entries(metadataConfigSchema.in.shape).map(([key, field]) => [
      key,
      field.meta().usualDefault,
    ]);
    expect(metadataConfigSchema.parse(Object.fromEntries(documented))).toEqual(metadataConfigSchema.parse({}));
  });

  it.each([
    [{ flush_interval: '200ms' }, { export_timeout: 160, export_min_interval: 40 }],
    [{ flush_interval: '3h' }, { full_report_interval: 43_200_000 }],
    [{ full_report_interval: '10s' }, { flush_interval: 4000, export_timeout: 3200 }],
    [{ export_timeout: '2m' }, { flush_interval: 240_000 }],
    [{ export_min_interval: '10s' }, { export_timeout: 20_000 }],
    [{ debounce_interval: '1h' }, { debounce_max_wait: 3_600_000 }],
    [{ debounce_max_wait: '5s' }, { debounce_interval: 5000 }],
    [{ max_pending_entries: 10 }, { export_batch_size: 10 }],
  ])('fits the defaults around %j', (written, fitted) => {
    expect(metadataConfigSchema.parse(written)).toMatchObject(fitted);
  });

  it('takes any part of a valid set of intervals, and completes it to a valid set', async () => {
    const gap = fc.oneof(fc.integer({ min: 1, max: 3 }), fc.integer({ min: 1, max: 1e7 }));
    const keys = ['export_min_interval', 'export_timeout', 'flush_interval', 'full_report_interval'];
    await fc.assert(
      fc.property(fc.tuple(gap, gap, gap, gap), fc.subarray(keys), ([a, b, c, d], written) => {
        const ms = [a - 1, a + b, a + b + c, 2 * (a + b + c) + d];
        const config = metadataConfigSchema.parse(
          Object.fromEntries(written.map((key) => [key, `${ms[keys.indexOf(key)]}ms`])),
        );
        for (const key of written) expect(config[key]).toBe(ms[keys.indexOf(key)]);
        expect(config.export_min_interval).toBeLessThan(config.export_timeout);
        expect(config.export_timeout).toBeLessThan(config.flush_interval);
        expect(config.flush_interval).toBeLessThan(config.full_report_interval / 2);
      }),
      { numRuns: 1000 },
    );
  });

  it.each([
    { flush_interval: '1h', full_report_interval: '2h' },
    { export_timeout: '5s', flush_interval: '5s' },
    { export_min_interval: '1s', export_timeout: '1s' },
    { export_min_interval: '2s', flush_interval: '1s' },
    { export_timeout: '5s', full_report_interval: '10s' },
    { debounce_interval: '2m', debounce_max_wait: '1m' },
    { export_batch_size: 11, max_pending_entries: 10 },
    { bloom_capacity: 2_000_000_000, max_bloom_bytes: '1GiB' },
  ])('refuses %j, naming both keys', (written) => {
    const { issues } = metadataConfigSchema.safeParse(written).error;
    expect(issues).toHaveLength(1);
    for (const key of Object.keys(written)) expect(issues[0].message).toContain(key);
  });

  it.each([
    { endpoint: 'ftp://localhost/' },
    { endpoint: 'http://user:secret@localhost/' },
    { info_retention: '0s' },
    { flush_interval: 60 },
    { bloom_error_rate: Number.NaN },
    { bloom_error_rate: 1 },
    { bloom_capacity: 0 },
    { export_batch_size: 200_000 },
    { blocked_dataids: [0] },
    { dataid_limits: [{ dataid: 1, max_updates: -1 }] },
    { dataid_limits: [1, 2].map((max_updates) => ({ dataid: 1, max_updates })) },
  ])('refuses %j', (written) => {
    const { issues } = metadataConfigSchema.safeParse(written).error;
    expect(issues.map(({ path }) => path[0])).toEqual(Object.keys(written));
  });

  it.each(['', null])('reads an endpoint of %j as none', (endpoint) => {
    expect(metadataConfigSchema.parse({ endpoint }).endpoint).toBeUndefined();
  });
});
