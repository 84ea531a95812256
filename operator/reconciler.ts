/** One round: read what the policies name, plan, write the ConfigMaps, and push to the collectors. */
import type { Context } from './context.ts';
import { configuredDataIds } from './decide/collectors.ts';
import { withoutDoneErrands } from './decide/errands.ts';
import { plan, type Plan } from './decide/plan.ts';
import type { Policy } from './decide/policy.ts';
import type { Rule } from './decide/rule.ts';
import type { ErrandRunner } from './errand-runner.ts';
import type { Fleet } from './fleet.ts';
import type { Resources } from './kube/resources.ts';
import type { Secrets } from './kube/secrets.ts';
import { atMost } from './loop.ts';
import type { RecordStore } from './record-store.ts';

/** How long a round waits for Secrets, and then for pushes, so that most changes need one write of each kind. */
const PATIENCE_MS = 1000;

export interface Parts {
  namespace: string;
  policies: Resources<Policy>;
  rules: Resources<Rule>;
  secrets: Secrets;
  store: RecordStore;
  fleet: Fleet;
  errands: ErrandRunner;
}

export class Reconciler {
  /** The last plan that was written and pushed. */
  plan: Plan | undefined;
  readonly #context: Context;
  readonly #parts: Parts;
  #configured = new Set<number>();

  constructor(context: Context, parts: Parts) {
    this.#context = context;
    this.#parts = parts;
  }

  /** Without the operator's own namespace the defaults are unknown. Any other that fails to list is left as it is. */
  get synced(): boolean {
    const { policies, namespace } = this.#parts;
    return !policies.listing && !policies.unsynced()(namespace);
  }

  /** A collector has a revision or a format that the last plan did not reckon with, or there is no plan yet. */
  get outOfStep(): boolean {
    const { fleet } = this.#parts;
    const format = this.plan?.file.version;
    return (
      format === undefined || fleet.answers.some((answer) => answer.revision > fleet.revision || answer.format < format)
    );
  }

  /** Returns whether it wrote a new revision. */
  async reconcile(): Promise<boolean> {
    const { namespace, secrets, store, fleet, errands } = this.#parts;
    const { metrics, log } = this.#context;
    if (!this.synced || (this.plan === undefined && fleet.surveying)) return false;
    const stopTimer = metrics.reconcileSeconds.startTimer();

    // Both are taken now: a namespace that syncs during the waits below has no policies in this list.
    const [policies, isUnsynced] = [this.#parts.policies.all(), this.#parts.policies.unsynced()];
    const rules = { all: this.#parts.rules.all(), isUnsynced: this.#parts.rules.unsynced() };
    await atMost(PATIENCE_MS, secrets.follow(policies));
    const { records, text, revision } = await store.load();
    const { answers } = fleet;
    this.#configured = configuredDataIds(answers, records.file) ?? this.#configured;

    const next = plan(
      { file: records.file, ledger: withoutDoneErrands(records.ledger, errands.isDone) },
      {
        namespace,
        policies,
        rules,
        isUnsynced,
        secrets: secrets.lookup,
        configured: this.#configured,
        storedText: text,
        highestRevision: Math.max(revision, ...answers.map((answer) => answer.revision)),
        formats: answers.map((answer) => answer.format),
      },
    );
    await store.save(next);
    const wrote = next.text !== text;
    if (wrote) log.info({ revision: next.file.revision, tenants: next.file.tenants.length }, 'wrote the policy file');
    metrics.revision.set(next.file.revision);
    metrics.policyBytes.set(Buffer.byteLength(next.text));

    await atMost(PATIENCE_MS, fleet.publish({ revision: next.file.revision, text: next.text }));
    this.plan = next;
    stopTimer();
    return wrote;
  }
}
