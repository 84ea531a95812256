/** Decides, for each DataID, what is written: the policy as it stands, or its last accepted form. */
import { isDeepStrictEqual } from 'node:util';
import type { PolicySpec } from '../../contract/policy.ts';
import { specProblem, type Claims } from './claims.ts';
import { ceilingProblem, ceilingsOf, sharedSettings, type Ceilings } from './defaults.ts';
import { entryBytes, entryOf, keptSettings, wantedEntry, withMoreBlocks, type Entry } from './forms.ts';
import type { Claim } from './ledger.ts';
import type { SharedSettings, Tenant } from './policy-file.ts';
import type { Policy } from './policy.ts';
import { waiting, type Problem } from './resource.ts';
import { shareExceeded, type Shares } from './shares.ts';
import { resolveTokens, tokenConflict, type SecretLookup, type Token, type Tokens } from './tokens.ts';

export interface Applicants {
  claims: Claims;
  defaults: PolicySpec;
  /** The tenants of the last file. */
  written: Map<number, Tenant>;
  secrets: SecretLookup;
  isUnsynced: (namespace: string) => boolean;
  shares: Shares;
}

export interface Outcome {
  dataId: number;
  policy: Policy;
  problem?: Problem;
  /** One of its Secrets is being read, so there is nothing to report yet. */
  pending: boolean;
}

export class Admission {
  /** By DataID. */
  readonly entries = new Map<number, Entry>();
  readonly outcomes: Outcome[] = [];
  readonly #shares: Shares;
  readonly #tokenOwners = new Map<string, number>();
  readonly #shared: SharedSettings;
  readonly #ceilings: Ceilings;

  constructor({ claims, defaults, written, secrets, isUnsynced, shares }: Applicants) {
    this.#shares = shares;
    this.#shared = sharedSettings(defaults);
    this.#ceilings = ceilingsOf(defaults);
    const applicants = [...claims.holders].map(([dataId, policy]) => {
      const claim = claims.recorded.get(dataId);
      return { dataId, policy, claim, tokens: resolveTokens(policy, secrets, claim, written.get(dataId)) };
    });

    // First what each DataID already has, so that no newcomer is given its room or its tokens.
    for (const [dataId, claim] of claims.recorded) {
      const { namespace, revision, purging } = claim;
      const stays = !purging && (claims.holders.has(dataId) || isUnsynced(namespace));
      this.#put(dataId, stays ? { claim, tenant: written.get(dataId) } : { claim: { namespace, revision, purging } });
      if (stays && !claims.holders.has(dataId)) this.#own(dataId, Object.values(claim.tokens ?? {}));
    }
    for (const { dataId, claim, tokens } of applicants) {
      const had = claim ? Object.values(claim.tokens ?? {}) : (written.get(dataId)?.token_sha256 ?? []);
      this.#own(
        dataId,
        had.filter((digest) => tokens.tokens.some((token) => token.digest === digest)),
      );
    }

    for (const { dataId, policy, claim, tokens } of applicants) {
      const problem = claim?.purging
        ? waiting('Purging', `Waiting for every collector to delete what DataID ${dataId}'s last owner sent`)
        : this.#admit(dataId, policy, tokens, written.get(dataId));
      this.outcomes.push({ dataId, policy, problem, pending: tokens.pending });
    }
  }

  #admit(dataId: number, policy: Policy, { tokens, problems }: Tokens, written?: Tenant): Problem | undefined {
    const before = this.entries.get(dataId)?.claim;
    const claim = { namespace: policy.namespace, policy: policy.uid, revision: before?.revision ?? 0 };
    const taken = tokens.filter((token) => (this.#tokenOwners.get(token.digest) ?? dataId) !== dataId);
    const free = tokens.filter((token) => !taken.includes(token));
    const wanted = wantedEntry(claim, policy.spec, free);

    let refusal = specProblem(policy) ?? ceilingProblem(policy.spec, this.#ceilings);
    if (refusal || !this.#tryPut(dataId, wanted)) {
      // If the file was lost, a DataID that had been admitted goes on with the defaults.
      const last = written ?? (before?.tokens && { dataid: dataId });
      if (last) this.#keep(claim, last, wanted.tenant!, free);
      else this.#tryPut(dataId, { claim });
      if (!refusal && !isDeepStrictEqual(this.entries.get(dataId), wanted)) {
        refusal = shareExceeded(policy.namespace, entryBytes(wanted));
      }
    }
    this.#own(dataId, Object.values(this.entries.get(dataId)?.claim.tokens ?? {}));
    const others = [...taken.map(tokenConflict), ...problems];
    return refusal ?? others.find((problem) => problem.stalls) ?? others[0];
  }

  /** Revocations, switches and lower limits take no more room. New tokens and globs may draw on the reserve. */
  #keep(claim: Claim, last: Tenant, wanted: Tenant, tokens: Token[]): void {
    const dataId = last.dataid;
    let settings = keptSettings(last, wanted, this.#shared, this.#ceilings);
    if (!this.#tryPut(dataId, entryOf(claim, settings, tokens), { small: true })) {
      const sources = this.entries.get(dataId)?.claim.tokens ?? {};
      tokens = tokens.filter((token) => token.source in sources);
      this.#put(dataId, entryOf(claim, settings, tokens));
    }
    for (const list of ['drop_metrics', 'blocked_metrics'] as const) {
      const stricter = withMoreBlocks(settings, wanted, list);
      if (this.#tryPut(dataId, entryOf(claim, stricter, tokens), { small: true })) settings = stricter;
    }
  }

  #tryPut(dataId: number, entry: Entry, { small = false } = {}): boolean {
    const { namespace } = entry.claim;
    const moreBytes = entryBytes(entry) - entryBytes(this.entries.get(dataId));
    const fits = this.#shares.fits(namespace, moreBytes) || (small && this.#shares.fitsReserve(namespace, moreBytes));
    if (fits) this.#put(dataId, entry);
    return fits;
  }

  #put(dataId: number, entry: Entry): void {
    this.#shares.add(entry.claim.namespace, entryBytes(entry) - entryBytes(this.entries.get(dataId)));
    this.entries.set(dataId, entry);
  }

  #own(dataId: number, digests: string[]): void {
    for (const digest of digests) if (!this.#tokenOwners.has(digest)) this.#tokenOwners.set(digest, dataId);
  }
}
