/** What a rule does with a family, given what the family means. */
import type { SkipReason } from '../../../contract/rollup-answers.ts';
import type { Metric } from '../../batch/read.ts';
import type { Kind } from '../functions/values.ts';
import type { Rule } from './rule.ts';

export interface Treatment {
  kind: Kind;
  /** Of the input. */
  unit: string | null;
  /** Points cross the shuffle one by one, since what each adds depends on the one before. */
  isUnmerged: boolean;
  /** A value counts things, so `cpm`, `percent` and `rate` weigh a point by it. */
  isAmount: boolean;
}

type Semantics = 'delta' | 'cumulative' | 'gauge' | 'unknown';

const ADDITIVE_FUNCTIONS = new Set(['auto', 'sum', 'cpm', 'percent', 'rate']);
const DIMENSIONLESS = /^(1|\{.*\})$/;

function semanticsOf({ temporality, type, usage }: Metric, { assume }: Rule): Semantics {
  if (temporality === 'unknown' || temporality === 'unstated') return assume ?? 'unknown';
  if (usage !== 'sum') return usage === null ? (assume ?? 'unknown') : 'gauge';
  if (temporality === 'delta') return 'delta';
  // A cumulative sum that may fall, such as a queue's length, is a level.
  return type === 'counter' ? 'cumulative' : 'gauge';
}

/** The function's kind for histograms, whose single observations are not known. */
function kindOfDistribution({ function: name }: Rule, { layout }: Metric): Kind | undefined {
  const hasBuckets = layout !== 'summary';
  if (name === 'auto') return hasBuckets ? 'distribution' : 'avg';
  if (name === 'percentile' || name === 'histogram') return hasBuckets ? 'distribution' : undefined;
  if (name === 'apdex') return hasBuckets ? name : undefined;
  return name === 'min' || name === 'max' || name === 'last' ? undefined : name;
}

function kindOfNumber({ function: name }: Rule, { usage }: Metric, semantics: Semantics): Kind {
  if (name !== 'auto') return name;
  if (semantics !== 'gauge') return 'sum';
  return usage === 'min' || usage === 'max' || usage === 'avg' ? usage : 'gauge';
}

/** Counts add up whatever was measured, and `{error}` over `{request}` is one ratio. */
function unitOf(kind: Kind, unit: string | null): string | null {
  const isRatio = kind === 'rate' || kind === 'percent';
  return kind === 'count' || (isRatio && DIMENSIONLESS.test(unit ?? '')) ? null : unit;
}

function treatEvents({ function: name, source, value_from }: Rule, { unit }: Metric): Treatment {
  const automatic = source === 'spans' ? 'percentile' : 'count';
  const kind = name === 'auto' ? automatic : name;
  return { kind, unit: value_from === undefined ? unitOf(kind, unit) : null, isUnmerged: false, isAmount: false };
}

/** Nothing if the rule has no business with the family; a reason if it has but cannot use it. */
export function treat(rule: Rule, metric: Metric, isDistribution: boolean): Treatment | SkipReason | undefined {
  if (rule.source !== 'metrics') return treatEvents(rule, metric);
  const semantics = semanticsOf(metric, rule);
  if (rule.function === 'totals') {
    const isConvertible = semantics === 'delta' && metric.layout !== 'summary';
    return isConvertible ? { kind: 'totals', unit: metric.unit, isUnmerged: true, isAmount: true } : undefined;
  }
  if (semantics === 'unknown' && (isDistribution || rule.function === 'auto')) return 'unknown_semantics';
  const kind = isDistribution ? kindOfDistribution(rule, metric) : kindOfNumber(rule, metric, semantics);
  if (kind === undefined || (isDistribution && semantics === 'gauge')) return 'unsuitable';
  return {
    kind,
    unit: unitOf(kind, isDistribution && kind === 'cpm' ? null : metric.unit),
    isUnmerged: semantics === 'cumulative' && (isDistribution || ADDITIVE_FUNCTIONS.has(rule.function)),
    isAmount: semantics === 'delta' || semantics === 'cumulative',
  };
}
