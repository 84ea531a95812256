import type { Config } from '../../../contract/config.ts';
import { rollupFields, type RollupFunction, type RollupRule } from '../../../contract/rollup.ts';
import { revisionOf } from './revision.ts';

/** A rule as the engine runs it. It is stored and shuffled as JSON, so an owner needs no config to apply a message. */
export interface Rule extends Omit<RollupRule, 'function' | 'alarms'> {
  /** `totals` is the rule behind `deltas: cumulative`. */
  function: RollupFunction | 'totals';
  revision: string;
}

/** A rule, and since when one collector has run it. */
export interface RunningRule extends Rule {
  sinceMs: number;
  /** Input before this moment passed the rule by, so a counter's older last value is no baseline. */
  resumedMs: number;
}

/** No configured rule can have this name. */
export const TOTALS_RULE = ':deltas';

export const DEFAULT_THRESHOLD = 500;
export const DEFAULT_BUCKETS = 20;
export const DEFAULT_TOP_SIZE = 50;

function totalsRule(dataid: number): Omit<Rule, 'revision'> {
  const defaults = rollupFields.parse({ dataid, name: 'totals', export: ['remote_write'] });
  return { ...defaults, name: TOTALS_RULE, function: 'totals' };
}

/** Every rule that a config asks for, by DataID. Running totals come last. */
export function rulesOf({ rollups, tenants }: Pick<Config, 'rollups' | 'tenants'>): Map<number, Rule[]> {
  const totals = tenants.filter(({ deltas }) => deltas === 'cumulative').map(({ dataid }) => totalsRule(dataid));
  const rules = [...rollups, ...totals].map((rule) => ({ ...rule, alarms: undefined, revision: revisionOf(rule) }));
  return Map.groupBy(rules, ({ dataid }) => dataid);
}
