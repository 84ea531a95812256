import type { Limits } from '../../contract/config.ts';
import type { Ingest } from '../ingest/ingest.ts';
import type { Tenants } from '../tenants/tenants.ts';
import type { InflightBudget } from './inflight.ts';
import type { Pacer } from './pacer.ts';
import type { RequestLog } from './request-log.ts';

/** What every receiver shares: tokens, limits, the way in, and the count of answers. */
export interface Gateway {
  tenants: Tenants;
  ingest: Ingest;
  inflight: InflightBudget;
  pacer: Pacer;
  requests: RequestLog;
  /** Those in force now. */
  limits: () => Limits;
}
