/** A policy's status, and whether it is time to write it. */
import { isDeepStrictEqual } from 'node:util';
import type { TenantStatus } from '../../contract/admin.ts';
import type { PolicyStatus } from '../../contract/policy-status.ts';
import { rolloutProblem, runs, type Collector } from './collectors.ts';
import { conditionOf, conditionsOf, transitions, type Cause, type Notice } from './conditions.ts';
import type { Ledger } from './ledger.ts';
import type { Verdict } from './plan.ts';
import type { Policy } from './policy.ts';
import { waiting, type Problem, type Resource } from './resource.ts';
import { throttleOf, usageMoved, usageOf } from './usage.ts';

/** A quota lets metadata through again at the start of each window, which is not yet the end of being throttled. */
const THROTTLE_HOLD_MS = 15_000;

/** Figures that keep moving are written after a pause that doubles each time. */
const SHORTEST_PAUSE_MS = 2000;
const LONGEST_PAUSE_MS = 60_000;

export interface Situation {
  verdict: Verdict;
  collectors: Collector[];
  latestRevision: number;
  nowMs: number;
}

export interface PolicySituation extends Situation {
  cleans: Ledger['cleans'];
  /** Every collector has done the Clean that the annotation asks for. */
  cleaned: boolean;
}

/** What the operator remembers of a resource between reports. Losing it costs one write at most. */
export interface Pace {
  throttledAtMs: number;
  figuresAtMs: number;
  pauseMs: number;
}

export const FIRST_PACE: Pace = { throttledAtMs: -Infinity, figuresAtMs: -Infinity, pauseMs: 0 };

export interface Report<Status extends object = object> {
  pace: Pace;
  /** Left out if the stored status will do. */
  status?: Status;
  notices: Notice[];
}

function problemOf(
  policy: Policy,
  { verdict, cleans, collectors, latestRevision }: PolicySituation,
): Problem | undefined {
  if (verdict.problem || verdict.revision === undefined) return verdict.problem;
  const ready = conditionOf(policy.status, 'Ready');
  const wasInForce = ready?.status === 'True' && policy.status.revision === verdict.revision;
  const rollout = rolloutProblem(collectors, verdict.revision, latestRevision, wasInForce);
  const owedAt = policy.isDefaults ? Object.values(cleans) : [cleans[policy.spec.dataID!]];
  const cleaning = waiting('Cleaning', 'Waiting for every collector to do the Clean that this change needs');
  return rollout ?? (owedAt.includes(verdict.revision) ? cleaning : undefined);
}

export function heldThrottle({ status, generation }: Resource, pace: Pace, nowMs: number): Cause | undefined {
  const shown = conditionOf(status, 'Throttled');
  const holds = shown?.observedGeneration === generation && nowMs - pace.throttledAtMs < THROTTLE_HOLD_MS;
  return holds ? shown : undefined;
}

/** A policy that does not hold its DataID learns nothing about it. */
function reportsOn({ spec }: Policy, { verdict, collectors }: Situation): TenantStatus[] {
  if (spec.dataID === undefined || verdict.revision === undefined) return [];
  return collectors.flatMap(({ answer }) => answer?.tenants.get(spec.dataID!) ?? []);
}

/** What JSON would keep of it. */
export function stored<Value>(value: Value): Value {
  return JSON.parse(JSON.stringify(value)) as Value;
}

export function report(policy: Policy, situation: PolicySituation, lastPace: Pace): Report<PolicyStatus> {
  const { verdict, collectors, latestRevision, cleaned, nowMs } = situation;
  const shown = policy.status;
  const reports = reportsOn(policy, situation);
  const throttle = throttleOf(reports);
  const pace = throttle ? { ...lastPace, throttledAtMs: nowMs } : lastPace;

  const { revision } = verdict;
  const current = collectors.filter((collector) => runs(collector, revision ?? Infinity, latestRevision));
  const state: PolicyStatus = {
    observedGeneration: policy.generation,
    conditions: conditionsOf(
      policy,
      nowMs,
      problemOf(policy, situation),
      throttle ?? heldThrottle(policy, pace, nowMs),
    ),
    collectors: revision === undefined ? undefined : `${current.length}/${collectors.length}`,
    revision,
    lastHandledClean: cleaned ? policy.cleanRequest : shown.lastHandledClean,
  };
  const usage = usageOf(reports);
  const write = (): PolicyStatus => stored({ ...state, ...usage });

  if (Object.entries(state).some(([key, value]) => !isDeepStrictEqual(value, shown[key as keyof PolicyStatus]))) {
    const notices = transitions(shown, state);
    if (state.lastHandledClean !== shown.lastHandledClean) {
      notices.push({
        type: 'Normal',
        reason: 'Cleaned',
        message: `Every collector has cleaned for ${state.lastHandledClean}`,
      });
    }
    return { pace, status: write(), notices };
  }

  const quietMs = nowMs - pace.figuresAtMs;
  if (quietMs < pace.pauseMs || !usageMoved(shown, usage)) return { pace, notices: [] };
  const pauseMs = quietMs > 2 * LONGEST_PAUSE_MS ? SHORTEST_PAUSE_MS : Math.min(2 * pace.pauseMs, LONGEST_PAUSE_MS);
  return { pace: { ...pace, figuresAtMs: nowMs, pauseMs }, status: write(), notices: [] };
}
