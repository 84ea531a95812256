/**
 * All that the leader does, for one term. Three loops run apart, so that neither a thousand status writes nor a slow
 * Clean holds up a revocation. Each term begins with fresh lists: a standby's copy could be older than the ConfigMap.
 */
import { POLICY_KIND } from '../contract/policy.ts';
import { AdminToken, type AdminTokenSource } from './admin-token.ts';
import { failuresOf, type Context } from './context.ts';
import { runs } from './decide/collectors.ts';
import { errandsOf, requestKey, withoutDoneErrands } from './decide/errands.ts';
import { EMPTY_LEDGER } from './decide/ledger.ts';
import { plan, type Plan } from './decide/plan.ts';
import { readPolicy, type Policy } from './decide/policy.ts';
import { waiting } from './decide/resource.ts';
import type { Situation } from './decide/status.ts';
import { ErrandRunner } from './errand-runner.ts';
import { Fleet } from './fleet.ts';
import { isKubeError } from './kube/client.ts';
import { Events } from './kube/events.ts';
import { Resources, type Scope } from './kube/resources.ts';
import { Secrets } from './kube/secrets.ts';
import { atMost, Loop } from './loop.ts';
import { RecordStore } from './record-store.ts';
import { Reporter } from './reporter.ts';

const RESYNC_MS = 60_000;
/** How long a round waits for Secrets, and then for pushes, so that most changes need one write of each kind. */
const PATIENCE_MS = 1000;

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
}

export class Controller {
  readonly #context: Context;
  readonly #namespace: string;
  readonly #policies: Resources<Policy>;
  readonly #secrets: Secrets;
  readonly #store: RecordStore;
  readonly #fleet: Fleet;
  readonly #errands: ErrandRunner;
  readonly #loops: Record<'reconcile' | 'errands' | 'report', Loop>;
  /** The last plan that was written. */
  #plan: Plan | undefined;
  #failing = false;

  constructor(context: Context, options: ControllerOptions) {
    const { namespace } = options;
    const { signal } = context;
    const reconcile = (): void => void this.#loops.reconcile.kick();
    this.#context = context;
    this.#namespace = namespace;
    this.#policies = new Resources(context, POLICY_KIND, options.scope, {
      read: readPolicy,
      onChange: (before, after) => {
        if (before === undefined || before.generation !== after?.generation) reconcile();
        else if (before.cleanRequest !== after.cleanRequest) void this.#loops.errands.kick();
      },
    });
    this.#secrets = new Secrets(context, reconcile);
    this.#store = new RecordStore(context, namespace, options.configMap, reconcile);
    this.#fleet = new Fleet(context, {
      namespace,
      labelSelector: options.collectorSelector,
      token: new AdminToken(context, options.adminToken),
      onNews: () => this.#onFleetNews(),
    });
    this.#errands = new ErrandRunner(context, this.#fleet);
    const reporter = new Reporter(context, this.#policies, new Events(context, options.identity));
    const report = (): Promise<void> => reporter.reportAll((policy) => this.#situationOf(policy));
    this.#loops = {
      reconcile: new Loop(
        () => this.#reconcile(),
        RESYNC_MS,
        signal,
        (error) => this.#onFailure(error),
      ),
      errands: new Loop(() => this.#runErrands(), 1000, signal, failuresOf(context, 'collector')),
      report: new Loop(report, 1000, signal, failuresOf(context, 'status')),
    };
  }

  /** Without the operator's own namespace the defaults are unknown. Any other that fails to list is left as it is. */
  get synced(): boolean {
    return !this.#policies.listing && !this.#policies.unsynced()(this.#namespace);
  }

  async #reconcile(): Promise<void> {
    if (!this.synced) return;
    const { metrics, log } = this.#context;
    const stopTimer = metrics.reconcileSeconds.startTimer();
    // Both are taken now: a namespace that syncs during the waits below has no policies in this list.
    const [policies, isUnsynced] = [this.#policies.all(), this.#policies.unsynced()];
    await atMost(PATIENCE_MS, this.#secrets.follow(policies));
    const { records, text, revision } = await this.#store.load();
    // With no record at all, only the collectors know which revisions have been used.
    if (records.ledger === EMPTY_LEDGER && text === undefined && !this.#fleet.surveyed) return;

    const answers = this.#fleet.collectors.flatMap(({ answer }) => answer ?? []);
    const next = plan(
      { file: records.file, ledger: withoutDoneErrands(records.ledger, this.#errands.isDone) },
      {
        namespace: this.#namespace,
        policies,
        secrets: this.#secrets.lookup,
        isUnsynced,
        storedText: text,
        highestRevision: Math.max(revision, ...answers.map((answer) => answer.revision)),
        formats: answers.map((answer) => answer.format),
      },
    );
    await this.#store.save(next);
    if (next.text !== text) {
      log.info({ revision: next.file.revision, tenants: next.file.tenants.length }, 'wrote the policy file');
      // What one policy gave up may be what an older one lacked.
      void this.#loops.reconcile.kick();
    }
    metrics.revision.set(next.file.revision);
    metrics.policyBytes.set(Buffer.byteLength(next.text));

    await atMost(PATIENCE_MS, this.#fleet.publish({ revision: next.file.revision, text: next.text }));
    [this.#plan, this.#failing] = [next, false];
    void this.#loops.errands.kick();
    void this.#loops.report.kick();
    stopTimer();
  }

  #onFailure(error: unknown): void {
    if (isKubeError(error, 'Conflict', 'AlreadyExists')) return;
    this.#failing = true;
    failuresOf(this.#context, 'reconcile')(error);
  }

  #onFleetNews(): void {
    const latest = this.#fleet.revision;
    const { collectors } = this.#fleet;
    const isOutOfStep = collectors.some(
      ({ answer }) => answer && (answer.revision > latest || answer.format < (this.#plan?.file.version ?? 0)),
    );
    if (!this.#failing && (this.#plan === undefined || isOutOfStep)) void this.#loops.reconcile.kick();
    const current = collectors.filter((collector) => runs(collector, latest, latest)).length;
    if (this.#context.signal.aborted) return;
    this.#context.metrics.collectors.set({ state: 'current' }, current);
    this.#context.metrics.collectors.set({ state: 'behind' }, collectors.length - current);
  }

  async #runErrands(): Promise<void> {
    if (this.#plan === undefined) return;
    await this.#errands.advance(errandsOf(this.#plan, this.#policies.all()), this.#fleet.revision, () => {
      void this.#loops.reconcile.kick();
    });
  }

  #situationOf(policy: Policy): Situation | undefined {
    const { generation, uid, status } = policy;
    const planned = this.#plan?.verdicts.get(uid);
    const unwritten =
      this.#failing && status.observedGeneration !== generation ? { generation, problem: CANNOT_WRITE } : undefined;
    const verdict = planned?.generation === generation ? planned : unwritten;
    if (verdict === undefined || !this.#fleet.surveyed) return undefined;
    return {
      verdict,
      cleans: this.#plan?.ledger.cleans ?? {},
      collectors: this.#fleet.collectors,
      latestRevision: this.#fleet.revision,
      cleaned: this.#errands.isDone(requestKey(policy)),
      nowMs: this.#context.clock.wallMs(),
    };
  }
}
