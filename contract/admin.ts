/** The admin port's messages, which the operator exchanges with each collector. Times are ISO 8601. */
import { z } from 'zod';
import type { RollupStatus } from './rollup-answers.ts';
import { dataId } from './values.ts';

const requestToken = z.string().min(1).max(1024);

/** `POST /admin/clean`. Without a DataID it cleans all. Each pair of DataID and token cleans once. */
export const cleanRequestSchema = z.strictObject({ token: requestToken, dataid: dataId.optional() });

/** `POST /admin/purge`: deletes all that is held for a DataID that no tenant has any more. Safe to repeat. */
export const purgeRequestSchema = z.strictObject({ dataid: dataId });

/** `PUT /admin/policy`: the text of `policy.yaml`, ahead of the kubelet. The higher revision stays in force. */
export const policyRequestSchema = z.strictObject({ policy: z.string() });

export type CleanRequest = z.output<typeof cleanRequestSchema>;
export type PurgeRequest = z.output<typeof purgeRequestSchema>;
export type PolicyRequest = z.output<typeof policyRequestSchema>;

/** `GET /admin/status` */
export interface CollectorStatus {
  config: ConfigStatus;
  tenants: TenantStatus[];
}

export interface ConfigStatus {
  /** The newest policy format that this collector reads. */
  version: number;
  /** Revision of the policy in force; 0 without one. */
  revision: number;
  loaded_at: string;
  /** Why the files on disk are not in force. */
  error?: string;
  /** Keys whose new value waits for a restart. */
  restart_required: string[];
}

export interface TenantStatus {
  dataid: number;
  metadata: MetadataStatus;
  /** Present while `limits.active_series` is set. */
  series?: SeriesStatus;
  last_refusal?: Refusal;
  /** One for each of the DataID's rules, and one named `:deltas` with `deltas: cumulative`. */
  rollups?: RollupStatus[];
  alarm_problems?: { rule: string; alarm: string; reason: string; message: string }[];
  /** Present while the catalog is on. */
  catalog?: { entries: number; conflicts: number };
}

export interface MetadataStatus {
  /** Entries published and still remembered by the filter. */
  documented: number;
  quota_used: number;
  quota: number;
  filter_used: number;
  filter_capacity: number;
  /** Present while a quota or a full filter is refusing metadata. */
  throttled?: 'dataid_circuit' | 'global_circuit' | 'bloom_capacity' | 'pending_capacity';
}

export interface SeriesStatus {
  active: number;
  limit: number;
  /** Present while new series are being refused: the metrics with the most series, largest first. */
  top_metrics?: { metric: string; series: number }[];
}

export interface Refusal {
  /** `collector`, or the name of the backend that refused. */
  by: string;
  reason: string;
  message: string;
  at: string;
}
