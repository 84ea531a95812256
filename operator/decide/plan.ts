/** From all policies, all rules and what was last written, to what is to be written now. */
import { isDeepStrictEqual } from 'node:util';
import { HANDOVER_FORMAT } from '../../contract/config.ts';
import { Admission } from './admission.ts';
import { bySeniority, chooseDefaults, settleClaims } from './claims.ts';
import { cleansAfter } from './cleans.ts';
import { sharedSettings } from './defaults.ts';
import type { Ledger } from './ledger.ts';
import { renderPolicyFile, tenantsOf, type PolicyFile } from './policy-file.ts';
import type { Policy } from './policy.ts';
import type { Problem, Resource } from './resource.ts';
import { RuleAdmission, ruleKey, type ObservedRules } from './rule-admission.ts';
import { Shares } from './shares.ts';
import type { SecretLookup } from './tokens.ts';

export interface Records {
  ledger: Ledger;
  file: PolicyFile;
}

export interface Observed {
  /** The operator's own. */
  namespace: string;
  policies: Policy[];
  rules: ObservedRules;
  secrets: SecretLookup;
  /** Whether a namespace's policies have yet to be listed. Its DataIDs stay as they are until then. */
  isUnsynced: (namespace: string) => boolean;
  /** DataIDs in the collectors' own config. */
  configured: Set<number>;
  /** The text of the collectors' ConfigMap now, which someone may have edited or deleted. */
  storedText: string | undefined;
  /** The highest revision that the ConfigMap or any collector has. */
  highestRevision: number;
  /** The newest format that each collector reads. */
  formats: number[];
}

/** What became of one generation of a policy or a rule. */
export interface Verdict {
  generation: number;
  problem?: Problem;
  /** The revision that last changed its part. Left out if it has no part in the file. */
  revision?: number;
}

export interface Plan extends Records {
  text: string;
  /** By UID. A policy whose Secrets are still being read has none. */
  verdicts: Map<string, Verdict>;
}

export function plan(last: Records, seen: Observed): Plan {
  const policies = seen.policies.toSorted(bySeniority);
  const defaults = chooseDefaults(policies, seen.namespace, last.ledger.defaults);
  // A policy for one of these would replace an administrator's tokens and read what they sent.
  const reservedFor = (dataId: number): string | undefined =>
    seen.configured.has(dataId) ? seen.namespace : undefined;
  const claims = settleClaims(policies, last.ledger, defaults.spec, reservedFor);
  const written = tenantsOf(last.file);
  const shares = new Shares();
  const rules = new RuleAdmission(seen.rules, last.file.rollups ?? [], last.ledger, shares);
  const { entries, outcomes } = new Admission({ ...seen, claims, defaults: defaults.spec, written, shares });
  rules.admit(entries);
  const placed = [...rules.placed].sort(([a], [b]) => (a < b ? -1 : 1));

  const shared = sharedSettings(defaults.spec);
  // The file stands in for a ledger that was lost.
  const handovers = last.ledger.handovers ?? last.file.handovers;
  const tellsHandovers = handovers !== undefined && seen.formats.every((format) => format >= HANDOVER_FORMAT);
  const file: PolicyFile = {
    version: tellsHandovers ? HANDOVER_FORMAT : 1,
    revision: last.file.revision,
    ...shared,
    tenants: [...entries.values()].flatMap((entry) => entry.tenant ?? []).sort((a, b) => a.dataid - b.dataid),
    ...(placed.length > 0 && { rollups: placed.map(([, { entry }]) => entry) }),
    ...(tellsHandovers && { handovers }),
  };
  // A collector ignores a revision that is not above its own, whoever wrote that one.
  const highest = Math.max(last.file.revision, last.ledger.revision, seen.highestRevision);
  const changed = highest > file.revision || renderPolicyFile(file) !== seen.storedText;
  if (changed) file.revision = highest + 1;
  const { revision } = file;

  const cleans = changed ? cleansAfter(last.ledger.cleans, last.file, file) : last.ledger.cleans;
  const ledger: Ledger = { version: 1, revision, claims: {}, cleans, handovers };
  for (const [dataId, { claim, tenant }] of entries) {
    const before = last.ledger.claims[dataId];
    const same = before?.namespace === claim.namespace && isDeepStrictEqual(tenant, written.get(dataId));
    ledger.claims[dataId] = { ...claim, revision: same ? before.revision : revision };
  }
  const writtenRules = new Map(last.file.rollups?.map((entry) => [ruleKey(entry), entry]));
  for (const [key, { uid, entry }] of placed) {
    const since = isDeepStrictEqual(entry, writtenRules.get(key)) ? last.ledger.rules?.[key]?.revision : undefined;
    (ledger.rules ??= {})[key] = { uid, revision: since ?? revision };
  }

  const verdicts = new Map<string, Verdict>();
  const decide = ({ uid, generation }: Resource, problem?: Problem, since?: number): unknown =>
    verdicts.set(uid, { generation, problem, revision: since });
  if (defaults.holder) {
    const before = last.ledger.defaults;
    const same = before !== undefined && isDeepStrictEqual(before.spec, defaults.spec);
    ledger.defaults = { policy: defaults.holder.uid, revision: same ? before.revision : revision, spec: defaults.spec };
    decide(defaults.holder, defaults.problem, ledger.defaults.revision);
  }
  for (const [policy, problem] of [...defaults.refused, ...claims.refused]) decide(policy, problem);
  for (const { dataId, policy, problem, pending } of outcomes) {
    if (!pending) decide(policy, problem, entries.get(dataId)?.tenant && ledger.claims[dataId]?.revision);
  }
  for (const rule of seen.rules.all) {
    const key = rules.keyOf(rule.uid);
    decide(rule, rules.problems.get(rule.uid), key === undefined ? undefined : ledger.rules?.[key]?.revision);
  }
  return { ledger, file, text: changed ? renderPolicyFile(file) : seen.storedText!, verdicts };
}
