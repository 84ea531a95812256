/**
 * All that the leader does, for one term. Three loops run apart, so that neither a thousand status writes nor a slow
 * Clean holds up a revocation. Each term begins with fresh lists: a standby's copy could be older than the ConfigMap.
 */
import { RULE_KIND } from '../contract/policy-rule.ts';
import { POLICY_KIND } from '../contract/policy.ts';
import { AdminToken, type AdminTokenSource } from './admin-token.ts';
import { failuresOf, type Context } from './context.ts';
import { errandsOf, requestKey } from './decide/errands.ts';
import { readPolicy, type Policy } from './decide/policy.ts';
import { waiting, type Resource } from './decide/resource.ts';
import { reportRule } from './decide/rule-status.ts';
import { readRule } from './decide/rule.ts';
import { report, type Situation } from './decide/status.ts';
import { ErrandRunner } from './errand-runner.ts';
import { Fleet } from './fleet.ts';
import { isKubeError } from './kube/client.ts';
import { Events } from './kube/events.ts';
import { Resources, type Scope } from './kube/resources.ts';
import { Secrets } from './kube/secrets.ts';
import { Loop } from './loop.ts';
import { Reconciler } from './reconciler.ts';
import { RecordStore } from './record-store.ts';
import { Reporter } from './reporter.ts';

const RESYNC_MS = 60_000;
/** Errands and statuses depend on the collectors' answers and on the time, so they are looked at this often. */
const RECHECK_MS = 1000;

const CANNOT_WRITE = waiting(
  'ConfigMapError',
  "The operator cannot read or write the collectors' ConfigMap; see its log",
);

export interface ControllerOptions {
  namespace: string;
  identity: string;
  scope: Scope;
  configMap: string;
  collectorSelector: string;
  adminToken: AdminTokenSource;
  secretReadsPerSecond: number;
}

export class Controller {
  readonly #context: Context;
  readonly #policies: Resources<Policy>;
  readonly #fleet: Fleet;
  readonly #errands: ErrandRunner;
  readonly #reconciler: Reconciler;
  readonly #loops: Record<'reconcile' | 'errands' | 'report', Loop>;
  #failing = false;

  constructor(context: Context, options: ControllerOptions) {
    const { namespace } = options;
    const { signal, metrics } = context;
    const replan = (): void => void this.#loops.reconcile.kick();
    const policies = new Resources(context, POLICY_KIND, options.scope, {
      read: readPolicy,
      onChange: (before, after) => {
        if (before === undefined || before.generation !== after?.generation) replan();
        else if (before.cleanRequest !== after.cleanRequest) void this.#loops.errands.kick();
      },
    });
    const rules = new Resources(context, RULE_KIND, options.scope, {
      read: readRule,
      onChange: (before, after) => {
        if (before === undefined || before.generation !== after?.generation) replan();
      },
    });
    const fleet = new Fleet(context, {
      namespace,
      labelSelector: options.collectorSelector,
      token: new AdminToken(context, options.adminToken),
      onNews: () => {
        if (this.#reconciler.outOfStep && !this.#failing) replan();
      },
    });
    const errands = new ErrandRunner(context, fleet);
    const secrets = new Secrets(context, options.secretReadsPerSecond, replan);
    const store = new RecordStore(context, namespace, options.configMap, replan);
    const events = new Events(context, options.identity);
    const policyReporter = new Reporter(context, policies, events, [metrics.policies, metrics.throttledPolicies]);
    const ruleReporter = new Reporter(context, rules, events, [metrics.rules, metrics.throttledRules]);

    this.#context = context;
    this.#policies = policies;
    this.#fleet = fleet;
    this.#errands = errands;
    this.#reconciler = new Reconciler(context, { namespace, policies, rules, secrets, store, fleet, errands });
    const reconcile = (): Promise<void> => this.#reconcile();
    const reportAll = async (): Promise<void> => {
      await policyReporter.reportAll((policy, pace) => {
        const situation = this.#situationOf(policy);
        const cleans = this.#reconciler.plan?.ledger.cleans ?? {};
        return situation && report(policy, { ...situation, cleans, cleaned: errands.isDone(requestKey(policy)) }, pace);
      });
      await ruleReporter.reportAll((rule, pace) => {
        const situation = this.#situationOf(rule);
        return situation && reportRule(rule, situation, pace);
      });
    };
    this.#loops = {
      reconcile: new Loop(reconcile, RESYNC_MS, signal, (error) => this.#onFailure(error)),
      errands: new Loop(() => this.#runErrands(), RECHECK_MS, signal, failuresOf(context, 'collector')),
      report: new Loop(reportAll, RECHECK_MS, signal, failuresOf(context, 'status')),
    };
  }

  get synced(): boolean {
    return this.#reconciler.synced;
  }

  async #reconcile(): Promise<void> {
    // Once more after a write, as what one policy gave up may be what an older one lacked.
    if (await this.#reconciler.reconcile()) void this.#loops.reconcile.kick();
    this.#failing = false;
    void this.#loops.errands.kick();
    void this.#loops.report.kick();
  }

  #onFailure(error: unknown): void {
    if (isKubeError(error, 'Conflict', 'AlreadyExists')) return;
    this.#failing = true;
    failuresOf(this.#context, 'reconcile')(error);
  }

  async #runErrands(): Promise<void> {
    const { plan } = this.#reconciler;
    if (plan)
      await this.#errands.advance(errandsOf(plan, this.#policies.all()), () => void this.#loops.reconcile.kick());
  }

  /** Undefined while there is nothing to say about the resource's generation. */
  #situationOf({ generation, uid, status }: Resource): Situation | undefined {
    const planned = this.#reconciler.plan?.verdicts.get(uid);
    const isUnwritten = this.#failing && status.observedGeneration !== generation;
    const verdict = planned?.generation === generation ? planned : isUnwritten && { generation, problem: CANNOT_WRITE };
    if (!verdict || !this.#fleet.surveyed) return undefined;
    return {
      verdict,
      collectors: this.#fleet.collectors,
      latestRevision: this.#fleet.revision,
      nowMs: this.#context.clock.wallMs(),
    };
  }
}
