import type { Refusal } from '../../contract/admin.ts';
import { anyGlob, type NameFilter } from '../../contract/globs.ts';
import type { TenantSettings } from '../../contract/settings.ts';
import { ActiveSeries } from './active-series.ts';
import { RateLimit } from './rate-limit.ts';
import { resourceFilter } from './resource-filter.ts';

const MAX_MESSAGE_LENGTH = 300;

/** One DataID's settings, and the state of its limits, which outlives a change of settings. */
export class Tenant {
  readonly dataid: number;
  settings!: TenantSettings;
  isResourceLabel!: NameFilter;
  isDropped: NameFilter | undefined;
  rate: RateLimit | undefined;
  activeSeries: ActiveSeries | undefined;
  lastRefusal: Refusal | undefined;
  /** Its DataID may have a new owner by now, who must get nothing from a request that began before. */
  isRemoved = false;

  constructor(dataid: number) {
    this.dataid = dataid;
  }

  configure(settings: TenantSettings, nowMs: number): void {
    const { samples_per_second: perSecond, active_series: maxSeries } = settings.limits;
    this.settings = settings;
    this.isResourceLabel = resourceFilter(settings.resource_labels);
    this.isDropped = settings.drop_metrics.length > 0 ? anyGlob(settings.drop_metrics) : undefined;
    if (perSecond !== this.rate?.perSecond) {
      this.rate = perSecond === undefined ? undefined : new RateLimit(perSecond, nowMs);
    }
    if (maxSeries === undefined) this.activeSeries = undefined;
    else (this.activeSeries ??= new ActiveSeries(maxSeries, nowMs)).limit = maxSeries;
  }

  /** `by` is `collector` or a backend's name. */
  noteRefusal(by: string, reason: string, message: string): void {
    this.lastRefusal = { by, reason, message: message.slice(0, MAX_MESSAGE_LENGTH), at: new Date().toISOString() };
  }
}
