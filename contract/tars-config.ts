/** The `tars` section of a collector's config. Keys that bk-collector has too keep its names. */
import { z } from 'zod';
import { positiveDuration } from './values.ts';

/** The labels of a Stat series but for `code_type` and `le`, in byte order. */
export const STAT_LABELS = [
  'app_name',
  'callee_con_setid',
  'callee_ip',
  'callee_method',
  'callee_server',
  'callee_service',
  'caller_con_setid',
  'caller_ip',
  'caller_server',
  'caller_service',
  'code',
  'instance',
  'region',
  'rpc_system',
  'scope_name',
  'service_name',
  'version',
] as const;

const MAX_WINDOW_MS = 1000;

const services = z.array(z.string().min(1)).default([]);

const tagIgnoreSchema = z.strictObject({
  scope_name: z.enum(['client_metrics', 'server_metrics']).describe('The side that this applies to.'),
  tags: z.array(z.enum(STAT_LABELS)).describe('Labels to leave out.'),
});

export const tarsSchema = z
  .strictObject({
    aggregate_interval: positiveDuration
      .refine((ms) => ms <= MAX_WINDOW_MS, 'must be at most 1s, since calls wait for it; use a roll-up rule for longer')
      .meta({ typeName: 'duration' })
      .prefault('200ms')
      .describe('How long Stat reports are added up before they are spooled and answered; at most 1s.'),
    disable_aggregate: z.boolean().default(false).describe('Leaves out the aggregated `rpc_*` series.'),
    tag_ignores: z
      .array(tagIgnoreSchema)
      .default([
        { scope_name: 'server_metrics', tags: ['caller_ip'] },
        { scope_name: 'client_metrics', tags: ['callee_ip'] },
      ])
      .describe('Labels that the `rpc_*` series are added up over.'),
    is_drop_original: z.boolean().default(false).describe('Leaves out the `origin_rpc_*` series.'),
    drop_original_services: services.describe('If not empty, `is_drop_original` applies to these services only.'),
    is_derive_server_view: z
      .boolean()
      .default(false)
      .describe("Also turns a caller's report into server series of the callee, unless that reports for itself."),
    underived_services: services.describe('Callees that never get derived series.'),
  })
  .refine((tars) => !(tars.disable_aggregate && tars.is_drop_original), {
    path: ['is_drop_original'],
    error: 'together with disable_aggregate this would discard Stat reports; turn one of them off',
  });

export type TarsConfig = z.output<typeof tarsSchema>;
export type StatLabel = (typeof STAT_LABELS)[number];
