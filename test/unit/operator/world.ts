import { tokenDigest } from '../../../contract/tokens.ts';
import { EMPTY_LEDGER, parseLedger, renderLedger } from '../../../operator/decide/ledger.ts';
import { plan } from '../../../operator/decide/plan.ts';
import { EMPTY_FILE, parsePolicyFile } from '../../../operator/decide/policy-file.ts';
import { readPolicy } from '../../../operator/decide/policy.ts';
import { readRule } from '../../../operator/decide/rule.ts';

/** Policies, Secrets and ConfigMaps as plain values. The operator's namespace is `ops`; a key is `namespace/name`. */
export class World {
  objects = new Map();
  rules = new Map();
  secrets = new Map();
  unsynced = new Set();
  unsyncedRules = new Set();
  configured = new Set();
  text?: string;
  ledgerText?: string;
  collectorRevision = 0;
  formats = [];
  plan;
  #writes = 0;

  #metadata(key: string, objects, annotations?) {
    const [namespace, name] = key.split('/');
    const created = { uid: `uid-${++this.#writes}`, creationTimestamp: new Date(this.#writes * 1000).toISOString() };
    const old = objects.get(key)?.metadata ?? { ...created, generation: 0 };
    return { ...old, namespace, name, annotations, generation: old.generation + 1, resourceVersion: `${this.#writes}` };
  }

  /** Creates or edits a policy. A `token` goes into a Secret of the same name. */
  apply(key: string, { token, ...spec }, { annotations, status } = {}) {
    const metadata = this.#metadata(key, this.objects, annotations);
    if (token) this.setSecret(key, { token });
    const refs = token && { tokenSecretRefs: [{ name: metadata.name }] };
    this.objects.set(key, { metadata, spec: { ...refs, ...spec }, status });
    return this;
  }

  /** Creates or edits a roll-up rule, whose key must not be a policy's too. */
  applyRule(key: string, spec: object) {
    this.rules.set(key, { metadata: this.#metadata(key, this.rules), spec });
    return this;
  }

  delete(key: string) {
    this.objects.delete(key);
    this.rules.delete(key);
    return this;
  }

  setSecret(key: string, tokens: Record<string, string>) {
    const digests = new Map(Object.entries(tokens).map(([name, token]) => [name, tokenDigest(token)]));
    this.secrets.set(key, { is: 'read', digests });
    return this;
  }

  get policies() {
    return [...this.objects.values()].flatMap((object) => readPolicy(object) ?? []);
  }

  /** Starts from the stored text each time, as after a restart. */
  reconcile() {
    const file = this.text === undefined ? EMPTY_FILE : parsePolicyFile(this.text);
    const ledger = this.ledgerText === undefined ? EMPTY_LEDGER : parseLedger(this.ledgerText);
    this.plan = plan(
      { file, ledger },
      {
        namespace: 'ops',
        policies: this.policies.filter((policy) => !this.unsynced.has(policy.namespace)),
        rules: {
          all: [...this.rules.values()].map(readRule).filter((rule) => !this.unsyncedRules.has(rule.namespace)),
          isUnsynced: (namespace) => this.unsyncedRules.has(namespace),
        },
        secrets: (namespace, name) => this.secrets.get(`${namespace}/${name}`) ?? { is: 'missing' },
        isUnsynced: (namespace) => this.unsynced.has(namespace),
        configured: this.configured,
        storedText: this.text,
        highestRevision: this.collectorRevision,
        formats: this.formats,
      },
    );
    [this.text, this.ledgerText] = [this.plan.text, renderLedger(this.plan.ledger)];
    return this;
  }

  tenant(dataid: number) {
    return this.plan.file.tenants.find((tenant) => tenant.dataid === dataid);
  }

  verdict(key: string) {
    return this.plan.verdicts.get((this.objects.get(key) ?? this.rules.get(key)).metadata.uid);
  }

  reason(key: string) {
    return this.verdict(key).problem?.reason;
  }
}

export const digests = (...tokens: string[]) => tokens.map(tokenDigest);

/** About `kib` KiB of globs; at most 64. */
export const globs = (kib: number, prefix = 'm') =>
  Array.from({ length: kib * 4 }, (_, index) => `${prefix}${index}`.padEnd(253, 'x'));

/** The largest settings that a policy can have: 256 KiB. */
export const HUGE = {
  dropMetrics: globs(64),
  blockedMetrics: globs(64),
  resourceLabels: { include: globs(64), exclude: globs(64) },
};
