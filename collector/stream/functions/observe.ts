/** How one point changes a state. */
import { DEFAULT_BUCKETS, DEFAULT_THRESHOLD, type Rule } from '../rules/rule.ts';
import { At } from './distribution.ts';
import type { State } from './state.ts';
import type { Kind } from './values.ts';

/** What is known of a point besides its numbers. These bits cross the shuffle. */
export const Flag = { Numerator: 1, Denominator: 2, Amount: 4, Failure: 8, Native: 16 } as const;
export const FLAG_BITS = 5;

/** So that 0.3 / 0.1 is 3. */
const ROUNDING = 1e-9;
const EXACT_STEPS = 1000;
const TOLERATED = 4;

/** Rounds towards zero by at most 2.5%, which leaves 160 values in each decade. */
function coarsen(value: number): number {
  if (value < 0) return -coarsen(-value);
  if (value < 1e-300) return 0;
  const scale = 10 ** (Math.floor(Math.log10(value)) - 2);
  const digits = Math.floor(value / scale + ROUNDING);
  if (digits < 200) return (digits - (digits % 2)) * scale;
  return (digits - (digits % (digits < 500 ? 5 : 10))) * scale;
}

function percentileBound(value: number, step: number | undefined): number {
  if (step === undefined) return coarsen(value);
  const steps = Math.floor(value / step + ROUNDING);
  return Math.abs(steps) <= EXACT_STEPS ? steps * step : coarsen(value);
}

function histogramBound(value: number, { step, buckets = DEFAULT_BUCKETS }: Rule): number {
  return Math.max(0, Math.min(Math.floor(value / step! + ROUNDING), buckets)) * step!;
}

function satisfaction(value: number, { threshold = DEFAULT_THRESHOLD }: Rule): number {
  if (value <= threshold) return 1;
  return value <= TOLERATED * threshold ? 0.5 : 0;
}

function weigh(state: State, weight: number, flags: number): void {
  if (flags & Flag.Numerator) state.numerator += weight;
  if (flags & Flag.Denominator) state.denominator += weight;
}

/** `amount` is what the point adds: a counter's increase, and otherwise `value` itself. */
export function observeNumber(
  state: State,
  rule: Rule,
  kind: Kind,
  flags: number,
  timeMs: number,
  value: number,
  amount: number,
): void {
  state.count++;
  state.sum += amount;
  state.widen(value, value);
  state.noteLast(value, timeMs);
  if (kind === 'apdex') {
    state.denominator++;
    if (!(flags & Flag.Failure)) state.numerator += satisfaction(value, rule);
    return;
  }
  weigh(state, flags & Flag.Amount ? amount : 1, flags);
  if (kind === 'percentile') state.addToBucket(percentileBound(value, rule.step), 1);
  else if (kind === 'histogram') state.addToBucket(histogramBound(value, rule), 1);
}

/** Takes the observations that are new, in `values` from `start` up to `end`. */
export function observeDistribution(
  state: State,
  rule: Rule,
  kind: Kind,
  flags: number,
  values: Float64Array,
  start: number,
  end: number,
): void {
  const count = values[start + At.Count]!;
  if (count === 0) return;
  state.count += count;
  state.sum += values[start + At.Sum]!;
  state.widen(values[start + At.Min]!, values[start + At.Max]!);
  weigh(state, count, kind === 'apdex' ? Flag.Denominator : flags);
  for (let at = start + At.Buckets; at < end; at += 2) {
    const inBucket = values[at + 1]!;
    if (kind === 'apdex') state.numerator += inBucket * satisfaction(values[at]!, rule);
    // An empty bucket matters only as the lower end of the next.
    else if (kind === 'distribution' && (inBucket > 0 || (at + 2 < end && values[at + 3]! > 0))) {
      state.addToBucket(values[at]!, inBucket);
    }
  }
}
