/** Which policy speaks for each DataID, and which is the defaults policy. */
import { MOST_BLOCKED_DATAIDS, type PolicySpec } from '../../contract/policy.ts';
import { conditionOf } from './conditions.ts';
import { filterProblem } from './defaults.ts';
import type { Claim, Ledger } from './ledger.ts';
import type { Policy } from './policy.ts';
import { oldestFirst, stalled, type Problem } from './resource.ts';

const CONFLICT = 'DataIDConflict';

/** Should the ledger be lost, the conditions still tell who came first. */
export function bySeniority(a: Policy, b: Policy): number {
  const lost = ({ status }: Policy): number => Number(conditionOf(status, 'Stalled')?.reason === CONFLICT);
  return lost(a) - lost(b) || oldestFirst(a, b);
}

export function specProblem({ invalid }: Policy): Problem | undefined {
  return invalid === undefined ? undefined : stalled('InvalidSpec', invalid);
}

/** The holder stays for as long as it exists; after it comes the oldest. */
function holderAmong(rivals: Policy[], holderUid: string | undefined): Policy | undefined {
  return rivals.find((policy) => policy.uid === holderUid) ?? rivals[0];
}

export interface Defaults {
  holder?: Policy;
  problem?: Problem;
  /** The accepted form. */
  spec: PolicySpec;
  refused: [Policy, Problem][];
}

export function chooseDefaults(policies: Policy[], namespace: string, last: Ledger['defaults']): Defaults {
  const candidates = policies.filter((policy) => policy.isDefaults);
  const holder = holderAmong(
    candidates.filter((policy) => policy.namespace === namespace),
    last?.policy,
  );
  const refusal = (policy: Policy): Problem =>
    policy.namespace === namespace
      ? stalled('DefaultsConflict', `${holder?.name} is already the defaults policy; merge the two, or set spec.dataID`)
      : stalled('DefaultsNotAllowed', `Set spec.dataID: a policy without one counts only in namespace ${namespace}`);
  const refused = candidates
    .filter((policy) => policy !== holder)
    .map((policy): [Policy, Problem] => [policy, refusal(policy)]);

  const problem = holder && (specProblem(holder) ?? filterProblem(holder.spec));
  if (problem === undefined) return { holder, spec: holder?.spec ?? {}, refused };
  const blocked = new Set([...(last?.spec.blockedDataIDs ?? []), ...(holder?.spec.blockedDataIDs ?? [])]);
  const blocks = blocked.size > 0 ? { blockedDataIDs: [...blocked].slice(0, MOST_BLOCKED_DATAIDS) } : {};
  return { holder, problem, spec: { ...last?.spec, ...blocks }, refused };
}

export interface Claims {
  /** Every recorded claim, after the defaults policy has had its say. */
  recorded: Map<number, Claim>;
  holders: Map<number, Policy>;
  refused: [Policy, Problem][];
}

/** `policies` come in order of seniority. */
export function settleClaims(
  policies: Policy[],
  ledger: Ledger,
  defaults: PolicySpec,
  reservedFor: (dataId: number) => string | undefined,
): Claims {
  const owners = new Map(defaults.dataIDOwners?.map((owner) => [owner.dataID, owner.namespace]));
  const recorded = new Map<number, Claim>();
  for (const [key, claim] of Object.entries(ledger.claims)) {
    const namespace = owners.get(Number(key)) ?? claim.namespace;
    recorded.set(
      Number(key),
      namespace === claim.namespace ? claim : { namespace, revision: claim.revision, purging: true },
    );
  }

  const claims: Claims = { recorded, holders: new Map(), refused: [] };
  const claimants = policies.filter((policy) => !policy.isDefaults);
  for (const [dataId, rivals] of Map.groupBy(claimants, (policy) => policy.spec.dataID)) {
    if (dataId === undefined) {
      claims.refused.push(...rivals.map((policy): [Policy, Problem] => [policy, specProblem(policy)!]));
      continue;
    }
    const claim = recorded.get(dataId);
    const namespace = claim?.namespace ?? owners.get(dataId) ?? reservedFor(dataId) ?? rivals[0]!.namespace;
    const holder = holderAmong(
      rivals.filter((policy) => policy.namespace === namespace),
      claim?.policy,
    );
    if (holder) claims.holders.set(dataId, holder);
    for (const policy of rivals.filter((rival) => rival !== holder)) {
      const owner =
        policy.namespace === namespace
          ? `policy ${holder?.name}; delete one of the two`
          : `namespace ${namespace}; choose another, or have it reassigned in the defaults policy's dataIDOwners`;
      claims.refused.push([policy, stalled(CONFLICT, `DataID ${dataId} belongs to ${owner}`)]);
    }
  }
  return claims;
}
