/** What the operator must remember and collectors need not know. It is kept in a ConfigMap beside theirs. */
import { z } from 'zod';
import { handoversSchema } from '../../contract/config.ts';
import { policyFields } from '../../contract/policy.ts';

const claimSchema = z.object({
  namespace: z.string(),
  /** UID of the policy that holds the DataID now. The claim itself outlives it. */
  policy: z.string().optional(),
  /** The revision that last changed this DataID. */
  revision: z.int(),
  /** The digest last read from each Secret key, for when the Secret cannot be read. */
  tokens: z.record(z.string(), z.string()).optional(),
  /** Taken from another namespace, whose data the collectors have yet to delete. */
  purging: z.literal(true).optional(),
});

const ledgerSchema = z.object({
  version: z.literal(1),
  /** The revision of the policy file that was written next. */
  revision: z.int(),
  defaults: z.object({ policy: z.string(), revision: z.int(), spec: policyFields }).optional(),
  /** By DataID. */
  claims: z.record(z.string(), claimSchema),
  /** The resource that holds each rule in the file, and the revision that last changed it, by DataID and name. */
  rules: z.record(z.string(), z.object({ uid: z.string(), revision: z.int() })).optional(),
  /** Cleans that a change calls for: the revision of that change, by DataID. */
  cleans: z.record(z.string(), z.int()),
  /** Finished purges, for volumes that had no Pod at the time: the revision that revoked the former owner, by DataID. */
  handovers: handoversSchema.optional(),
});

export type Claim = z.output<typeof claimSchema>;
export type Ledger = z.output<typeof ledgerSchema>;

export const EMPTY_LEDGER: Ledger = { version: 1, revision: 0, claims: {}, cleans: {} };

/** Throws on damaged text: to go on without the claims could hand a DataID to a stranger. */
export function parseLedger(text: string): Ledger {
  return ledgerSchema.parse(JSON.parse(text));
}

/** Parsing puts the keys in the schema's order, so equal ledgers give equal text. */
export function renderLedger(ledger: Ledger): string {
  return `${JSON.stringify(ledgerSchema.parse(ledger))}\n`;
}
