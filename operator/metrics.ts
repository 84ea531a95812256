import { Counter, Gauge, Histogram, type Registry } from 'prom-client';

const TASKS = ['lease', 'watch', 'secret', 'admin_token', 'reconcile', 'collector', 'status', 'event'];

type Definition<Label> = { name: string; help: string; labelNames: Label[]; registers: Registry[] };

export class OperatorMetrics {
  readonly leader: Gauge;
  readonly policies: Gauge<'state'>;
  readonly throttledPolicies: Gauge;
  readonly rules: Gauge<'state'>;
  readonly throttledRules: Gauge;
  readonly collectors: Gauge<'state'>;
  readonly revision: Gauge;
  readonly policyBytes: Gauge;
  readonly reconcileSeconds: Histogram;
  readonly errors: Counter<'task'>;
  readonly apiRequests: Counter<'method' | 'code'>;

  constructor(registry: Registry) {
    const metric = <Label extends string>(name: string, help: string, ...labelNames: Label[]): Definition<Label> => ({
      name: `metricmeta_operator_${name}`,
      help,
      labelNames,
      registers: [registry],
    });
    this.leader = new Gauge(metric('leader', '1 while this replica holds the Lease.'));
    this.policies = new Gauge(metric('policies', 'Policies that are ready, reconciling or stalled.', 'state'));
    this.throttledPolicies = new Gauge(metric('throttled_policies', 'Policies that are Throttled.'));
    this.rules = new Gauge(metric('rules', 'Roll-up rules that are ready, reconciling or stalled.', 'state'));
    this.throttledRules = new Gauge(metric('throttled_rules', 'Roll-up rules that are Throttled.'));
    this.collectors = new Gauge(metric('collectors', 'Collectors that are current or behind.', 'state'));
    this.revision = new Gauge(metric('policy_revision', 'Revision of the policy file that was written last.'));
    this.policyBytes = new Gauge(metric('policy_bytes', 'Size of the policy file; a ConfigMap holds 1 MiB.'));
    this.reconcileSeconds = new Histogram(metric('reconcile_duration_seconds', 'Time to plan, write and push.'));
    this.errors = new Counter(metric('errors_total', 'Failures, each of which is tried again.', 'task'));
    this.apiRequests = new Counter(metric('api_requests_total', 'Requests to the API server.', 'method', 'code'));
    for (const task of TASKS) this.errors.inc({ task }, 0);
  }

  /** A standby knows nothing of policies or collectors, and must not add its old figures to the leader's. */
  stepDown(): void {
    const { leader, policies, throttledPolicies, rules, throttledRules, collectors, revision, policyBytes } = this;
    for (const gauge of [leader, policies, throttledPolicies, rules, throttledRules, collectors, revision, policyBytes])
      gauge.reset();
  }
}
