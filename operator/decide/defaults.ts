/** What the defaults policy means: settings for the whole collector, and ceilings for every other policy. */
import { metadataConfigSchema } from '../../contract/metadata-config.ts';
import type { PolicySpec } from '../../contract/policy.ts';
import type { SharedSettings, Tenant } from './policy-file.ts';
import { stalled, type Problem } from './resource.ts';

const BUILT_IN = metadataConfigSchema.parse({});

/** With no ceiling set, a policy may ask for this many times the default. */
const HEADROOM = 10;
const MOST_ACTIVE_SERIES = 10_000_000;
/** A filter with this error rate takes twice the memory of one with the built-in rate. */
const LEAST_ERROR_RATE = 1e-12;

/** The lowest of the values that are set. */
export function lowest(...values: (number | undefined)[]): number | undefined {
  const set = values.filter((value) => value !== undefined);
  return set.length > 0 ? Math.min(...set) : undefined;
}

function unlessEmpty<Fields extends object>(fields: Fields): Fields | undefined {
  return Object.values(fields).some((value) => value !== undefined) ? fields : undefined;
}

export function sharedSettings(defaults: PolicySpec): SharedSettings {
  const { limits = {}, bloom = {}, ceilings = {} } = defaults;
  // Otherwise a policy would get past a ceiling by asking for nothing.
  const within = (ceiling: number | undefined, value: number | undefined, builtIn?: number): number | undefined =>
    ceiling === undefined ? value : lowest(ceiling, value ?? builtIn);
  return {
    metric_metadata: unlessEmpty({
      blocked_dataids: defaults.blockedDataIDs && [...new Set(defaults.blockedDataIDs)].sort((a, b) => a - b),
      dataid_limits: defaults.dataIDLimits?.map((limit) => ({ dataid: limit.dataID, max_updates: limit.maxUpdates })),
      max_updates: defaults.globalMaxUpdates,
      max_updates_per_dataid: within(ceilings.maxUpdates, limits.maxUpdates, BUILT_IN.max_updates_per_dataid),
      bloom_capacity: within(ceilings.bloomCapacity, bloom.capacity, BUILT_IN.bloom_capacity),
      bloom_error_rate: bloom.errorRate,
    }),
    tenant_limits: unlessEmpty({
      samples_per_second: within(ceilings.samplesPerSecond, limits.samplesPerSecond),
      active_series: within(ceilings.activeSeries, limits.activeSeries),
    }),
  };
}

/** A collector refuses a whole file whose default filter could never fit, and every revocation in it. */
export function filterProblem(defaults: PolicySpec): Problem | undefined {
  const issue = metadataConfigSchema.safeParse(sharedSettings(defaults).metric_metadata ?? {}).error?.issues[0];
  return issue && stalled('InvalidSpec', `spec.bloom: ${issue.message}`);
}

export interface Ceilings {
  maxUpdates: number;
  samplesPerSecond: number;
  activeSeries: number;
  bloomCapacity: number;
  leastErrorRate: number;
}

export function ceilingsOf({ limits = {}, bloom = {}, ceilings }: PolicySpec): Ceilings {
  return {
    maxUpdates: HEADROOM * (limits.maxUpdates ?? BUILT_IN.max_updates_per_dataid),
    samplesPerSecond: HEADROOM * (limits.samplesPerSecond ?? Infinity),
    activeSeries: limits.activeSeries === undefined ? MOST_ACTIVE_SERIES : HEADROOM * limits.activeSeries,
    bloomCapacity: HEADROOM * (bloom.capacity ?? BUILT_IN.bloom_capacity),
    leastErrorRate: Math.min(LEAST_ERROR_RATE, bloom.errorRate ?? 1),
    ...ceilings,
  };
}

export function ceilingProblem({ limits = {}, bloom = {} }: PolicySpec, ceilings: Ceilings): Problem | undefined {
  const asked = [
    ['limits.maxUpdates', limits.maxUpdates, 'maxUpdates'],
    ['limits.samplesPerSecond', limits.samplesPerSecond, 'samplesPerSecond'],
    ['limits.activeSeries', limits.activeSeries, 'activeSeries'],
    ['bloom.capacity', bloom.capacity, 'bloomCapacity'],
  ] as const;
  for (const [field, value = 0, ceiling] of asked) {
    if (value <= ceilings[ceiling]) continue;
    const advice = `lower it, or have ceilings.${ceiling} raised in the defaults policy`;
    return stalled('LimitExceeded', `spec.${field}: ${value} is more than the ${ceilings[ceiling]} allowed; ${advice}`);
  }
  if ((bloom.errorRate ?? 1) >= ceilings.leastErrorRate) return undefined;
  return stalled('LimitExceeded', `spec.bloom.errorRate: use ${ceilings.leastErrorRate} or more, to spare memory`);
}

/** A form that was accepted under higher ceilings, cut down to today's. */
export function underCeilings({ limits = {}, bloom = {}, ...tenant }: Tenant, ceilings: Ceilings): Tenant {
  const cut = (value: number | undefined, ceiling: number): number | undefined => value && Math.min(value, ceiling);
  return {
    ...tenant,
    limits: {
      ...limits,
      max_updates: cut(limits.max_updates, ceilings.maxUpdates),
      samples_per_second: cut(limits.samples_per_second, ceilings.samplesPerSecond),
      active_series: cut(limits.active_series, ceilings.activeSeries),
    },
    bloom: {
      capacity: cut(bloom.capacity, ceilings.bloomCapacity),
      error_rate: bloom.error_rate && Math.max(bloom.error_rate, ceilings.leastErrorRate),
    },
  };
}
