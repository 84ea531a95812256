/** A roll-up rule's status. */
import { isDeepStrictEqual } from 'node:util';
import type { TenantStatus } from '../../contract/admin.ts';
import type { RuleStatus } from '../../contract/policy-rule.ts';
import type { RollupStatus } from '../../contract/rollup-answers.ts';
import { rolloutProblem, runs } from './collectors.ts';
import { conditionOf, conditionsOf, transitions, type Cause } from './conditions.ts';
import { stalled, waiting, type Problem } from './resource.ts';
import type { Rule } from './rule.ts';
import { heldThrottle, stored, type Pace, type Report, type Situation } from './status.ts';

const THROTTLES: Record<NonNullable<RollupStatus['throttled']>, Cause> = {
  rule_series: {
    reason: 'SeriesLimitReached',
    message: 'The rule has as many series as it may, so new ones are skipped; group by fewer labels, or match less',
  },
  dataid_series: {
    reason: 'DataIDSeriesLimitReached',
    message: "The DataID's rules together have reached stream.max_series_per_dataid, so new series are skipped",
  },
  dataid_inputs: {
    reason: 'InputLimitReached',
    message:
      "The DataID's rules follow as many counters as stream.max_inputs_per_dataid allows, so new ones are skipped",
  },
};

const TOO_MANY_ALERTS = 'TooManyAlerts';

/** What the collectors that run this generation say of the rule. */
interface Findings {
  rollups: RollupStatus[];
  alarms: NonNullable<TenantStatus['alarm_problems']>;
}

function findingsOf({ wanted }: Rule, { verdict, collectors, latestRevision }: Situation): Findings {
  if ('invalid' in wanted || verdict.problem) return { rollups: [], alarms: [] };
  const tenants = collectors
    .filter((collector) => runs(collector, verdict.revision!, latestRevision))
    .flatMap(({ answer }) => answer?.tenants.get(wanted.dataid) ?? []);
  return {
    rollups: tenants.flatMap(({ rollups = [] }) => rollups).filter(({ name }) => name === wanted.name),
    alarms: tenants.flatMap(({ alarm_problems = [] }) => alarm_problems).filter(({ rule }) => rule === wanted.name),
  };
}

function problemOf(rule: Rule, situation: Situation, { rollups, alarms }: Findings): Problem | undefined {
  const { verdict, collectors, latestRevision } = situation;
  if (verdict.problem) return verdict.problem;
  const off = rollups.find((status) => status.off)?.off;
  if (off) return stalled('RuleOff', `The collectors cannot run this rule: ${off}`);
  const alarm = alarms.find(({ reason }) => reason !== TOO_MANY_ALERTS);
  if (alarm) return stalled(alarm.reason, `Alarm ${alarm.alarm}: ${alarm.message}`);

  const wasInForce = conditionOf(rule.status, 'Ready')?.status === 'True' && rule.status.revision === verdict.revision;
  // The cause may name the database's host, which is for the administrator alone.
  const notWriting = waiting('NotWriting', "Rows are not being written, so input waits; see the collectors' log");
  const rollout = rolloutProblem(collectors, verdict.revision!, latestRevision, wasInForce);
  return rollout ?? (rollups.some(({ error }) => error) ? notWriting : undefined);
}

function throttleOf({ rollups, alarms }: Findings): Cause | undefined {
  const limit = Object.entries(THROTTLES).find(([cause]) => rollups.some(({ throttled }) => throttled === cause));
  const alarm = alarms.find(({ reason }) => reason === TOO_MANY_ALERTS);
  return limit?.[1] ?? (alarm && { reason: alarm.reason, message: `Alarm ${alarm.alarm}: ${alarm.message}` });
}

export function reportRule(rule: Rule, situation: Situation, lastPace: Pace): Report<RuleStatus> {
  const { verdict, collectors, latestRevision, nowMs } = situation;
  const { revision } = verdict;
  const findings = findingsOf(rule, situation);
  const throttle = throttleOf(findings);
  const pace = throttle ? { ...lastPace, throttledAtMs: nowMs } : lastPace;
  const current = collectors.filter((collector) => runs(collector, revision ?? Infinity, latestRevision));
  // Reasons without their counts, each move of which would be a write.
  const skipped = [...new Set(findings.rollups.flatMap((status) => Object.keys(status.skipped)))].sort();
  const status = stored<RuleStatus>({
    observedGeneration: rule.generation,
    conditions: conditionsOf(
      rule,
      nowMs,
      problemOf(rule, situation, findings),
      throttle ?? heldThrottle(rule, pace, nowMs),
    ),
    collectors: revision === undefined ? undefined : `${current.length}/${collectors.length}`,
    revision,
    skipped: skipped.length === 0 ? undefined : skipped,
  });
  return isDeepStrictEqual(status, rule.status)
    ? { pace, notices: [] }
    : { pace, status, notices: transitions(rule.status, status) };
}
