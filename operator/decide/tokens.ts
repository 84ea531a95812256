/** From a policy's Secret references to token digests. */
import { hash } from 'node:crypto';
import { DEFAULT_SECRET_KEY, type SecretRef } from '../../contract/policy.ts';
import type { Claim } from './ledger.ts';
import type { Tenant } from './policy-file.ts';
import type { Policy } from './policy.ts';
import { stalled, waiting, type Problem } from './resource.ts';

export type SecretState =
  /** `digests` has each key that holds a token. */
  | { is: 'read'; digests: Map<string, string> }
  | { is: 'missing' }
  /** A read is under way. */
  | { is: 'pending' }
  | { is: 'unreadable'; cause: string; forbidden: boolean };

export type SecretLookup = (namespace: string, name: string) => SecretState;

export interface Token {
  /** Stands for the Secret's name and key in the ledger, in a fixed number of bytes. */
  source: string;
  digest: string;
  writes: boolean;
  /** Where the policy asks for it. */
  field: string;
}

export interface Tokens {
  tokens: Token[];
  problems: Problem[];
  pending: boolean;
}

const LISTS = [
  ['tokenSecretRefs', 'token_sha256'],
  ['readTokenSecretRefs', 'read_token_sha256'],
] as const;

/** Several lines, or text in another encoding, would give a digest that no request can match. */
export function tokenIn(text: string): string | undefined {
  return /^[^\p{Cc}\ufffd]+$/u.exec(text.trim())?.[0];
}

export function secretNames({ spec }: Policy): string[] {
  return LISTS.flatMap(([list]) => spec[list] ?? []).map((ref) => ref.name);
}

function secretProblem(secret: SecretState, field: string, name: string, key: string): Problem | undefined {
  if (secret.is === 'missing') {
    return stalled('SecretNotFound', `${field}: there is no Secret ${name}; create it, or remove the reference`);
  }
  if (secret.is === 'read' && !secret.digests.has(key)) {
    return stalled('SecretKeyNotFound', `${field}: the key ${key} of Secret ${name} must hold one line of UTF-8 text`);
  }
  if (secret.is !== 'unreadable') return undefined;
  const message = `${field}: cannot read Secret ${name} (${secret.cause}); its last known token stays valid`;
  return (secret.forbidden ? stalled : waiting)('SecretUnreadable', message);
}

/** Only an answer from the API server revokes a token. Without one, the digest on record stands. */
export function resolveTokens(policy: Policy, secrets: SecretLookup, claim?: Claim, written?: Tenant): Tokens {
  const result: Tokens = { tokens: [], problems: [], pending: false };
  const onRecord = claim?.policy === policy.uid ? claim.tokens : undefined;
  for (const [list, configKey] of LISTS) {
    const refs: SecretRef[] = policy.spec[list] ?? [];
    // A tenant with no claim means that the ledger was lost. The file lists digests in the order of the references.
    const inFile = claim === undefined && written?.[configKey]?.length === refs.length ? written[configKey] : [];
    for (const [index, { name, key = DEFAULT_SECRET_KEY }] of refs.entries()) {
      const field = `spec.${list}[${index}]`;
      const source = hash('sha256', `${name}/${key}`, 'base64url').slice(0, 10);
      const secret = secrets(policy.namespace, name);
      const unanswered = secret.is === 'pending' || secret.is === 'unreadable';
      const fallback = unanswered ? (onRecord?.[source] ?? inFile[index]) : undefined;
      const digest = secret.is === 'read' ? secret.digests.get(key) : fallback;
      const problem = secretProblem(secret, field, name, key);
      if (digest !== undefined) result.tokens.push({ source, digest, writes: list === 'tokenSecretRefs', field });
      if (problem) result.problems.push(problem);
      result.pending ||= secret.is === 'pending';
    }
  }
  return result;
}

/** It does not say which DataID has the token, as the policy's author may be a stranger to it. */
export function tokenConflict({ field }: Token): Problem {
  return stalled('TokenConflict', `${field}: another DataID already uses this token, and keeps it; make a new one`);
}

export function digestLists(tokens: Token[]): Pick<Tenant, 'token_sha256' | 'read_token_sha256'> {
  const writing = new Set(tokens.filter((token) => token.writes).map((token) => token.digest));
  const reading = new Set(tokens.map((token) => token.digest)).difference(writing);
  return { token_sha256: [...writing], read_token_sha256: [...reading] };
}
