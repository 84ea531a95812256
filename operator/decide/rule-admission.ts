/** Decides, for each roll-up rule, what is written: the rule as it stands, its last accepted form, or nothing. */
import { compact } from '../../contract/policy-fields.ts';
import { MOST_RULES_OF_DATAID, type RuleEntry } from '../../contract/policy-rule.ts';
import { rollupFields } from '../../contract/rollup.ts';
import type { Entry } from './forms.ts';
import type { Ledger } from './ledger.ts';
import { flowYaml } from './policy-file.ts';
import { oldestFirst, stalled, waiting, type Problem } from './resource.ts';
import type { Rule } from './rule.ts';
import { shareExceeded, type Shares } from './shares.ts';

export interface ObservedRules {
  all: Rule[];
  /** Whether a namespace's rules have yet to be listed. They stay as they are until then. */
  isUnsynced: (namespace: string) => boolean;
}

/** A rule that is in the file. */
export interface Placed {
  uid: string;
  namespace: string;
  entry: RuleEntry;
}

/** Covers its line in the ledger, and `suspend`, which must always fit. */
const OVERHEAD_BYTES = 160;

export const ruleKey = ({ dataid, name }: RuleEntry): string => `${dataid}/${name}`;

const bytesOf = (entry: RuleEntry | undefined): number =>
  entry === undefined ? 0 : Buffer.byteLength(flowYaml({ ...entry, suspend: undefined })) + OVERHEAD_BYTES;

export class RuleAdmission {
  /** By `ruleKey`. */
  readonly placed = new Map<string, Placed>();
  /** By UID. */
  readonly problems = new Map<string, Problem>();
  readonly #byUid = new Map<string, Placed>();
  readonly #counts = new Map<number, number>();
  readonly #seen: ObservedRules;
  readonly #shares: Shares;

  /** Takes the room of the rules that are written already, so make this before any policy is admitted. */
  constructor(seen: ObservedRules, written: RuleEntry[], ledger: Ledger, shares: Shares) {
    this.#seen = seen;
    this.#shares = shares;
    const uids = new Set(seen.all.map(({ uid }) => uid));
    for (const entry of written) {
      // If the ledger was lost, so is the last accepted form, and the resource is admitted afresh.
      const uid = ledger.rules?.[ruleKey(entry)]?.uid ?? ruleKey(entry);
      const namespace = ledger.claims[entry.dataid]?.namespace;
      if (namespace !== undefined && (uids.has(uid) || seen.isUnsynced(namespace)))
        this.#put({ uid, namespace, entry });
    }
  }

  /** `dataIds` is what the policies came to. */
  admit(dataIds: Map<number, Entry>): void {
    for (const { uid, namespace, entry } of this.placed.values()) {
      if (ownerProblem(dataIds.get(entry.dataid), entry.dataid, namespace)) this.#remove(uid);
    }
    for (const rule of this.#seen.all.toSorted(oldestFirst)) {
      const { uid, namespace, wanted } = rule;
      const problem =
        'invalid' in wanted
          ? stalled('InvalidSpec', wanted.invalid)
          : (ownerProblem(dataIds.get(wanted.dataid), wanted.dataid, namespace) ??
            this.#tryPut({ uid, namespace, entry: wanted }));
      if (problem === undefined) continue;
      this.problems.set(uid, problem);
      this.#keepLast(rule);
    }
  }

  keyOf(uid: string): string | undefined {
    const placed = this.#byUid.get(uid);
    return placed && ruleKey(placed.entry);
  }

  #tryPut(wanted: Placed): Problem | undefined {
    const { uid, namespace, entry } = wanted;
    const before = this.#byUid.get(uid)?.entry;
    if ((this.placed.get(ruleKey(entry))?.uid ?? uid) !== uid) {
      const advice = 'delete one of the two, or set spec.name';
      return stalled('NameConflict', `Another rule of DataID ${entry.dataid} is named ${entry.name}; ${advice}`);
    }
    if (before?.dataid !== entry.dataid && (this.#counts.get(entry.dataid) ?? 0) >= MOST_RULES_OF_DATAID) {
      return stalled('TooManyRules', `DataID ${entry.dataid} has ${MOST_RULES_OF_DATAID} rules already; delete one`);
    }
    if (!this.#shares.fits(namespace, bytesOf(entry) - bytesOf(before)))
      return shareExceeded(namespace, bytesOf(entry), 'rule');
    this.#put(wanted);
    return undefined;
  }

  /** A refused edit leaves rows and alarms going as they were, unless it suspends the rule or gives its DataID up. */
  #keepLast({ uid, dataId, isSuspended }: Rule): void {
    const last = this.#byUid.get(uid);
    if (last === undefined) return;
    if (last.entry.dataid !== dataId) this.#remove(uid);
    else if (isSuspended) this.#put({ ...last, entry: compact(rollupFields, { ...last.entry, suspend: true }) });
  }

  #put(placed: Placed): void {
    this.#remove(placed.uid);
    this.placed.set(ruleKey(placed.entry), placed);
    this.#byUid.set(placed.uid, placed);
    this.#count(placed, 1);
  }

  #remove(uid: string): void {
    const placed = this.#byUid.get(uid);
    if (placed === undefined) return;
    this.placed.delete(ruleKey(placed.entry));
    this.#byUid.delete(uid);
    this.#count(placed, -1);
  }

  #count({ namespace, entry }: Placed, sign: 1 | -1): void {
    this.#shares.add(namespace, sign * bytesOf(entry));
    this.#counts.set(entry.dataid, (this.#counts.get(entry.dataid) ?? 0) + sign);
  }
}

function ownerProblem(held: Entry | undefined, dataId: number, namespace: string): Problem | undefined {
  if (held !== undefined && held.claim.namespace !== namespace) {
    const advice = "a rule counts only in the namespace of its DataID's policy";
    return stalled('DataIDConflict', `DataID ${dataId} belongs to namespace ${held.claim.namespace}; ${advice}`);
  }
  // Not a stall, since a rule and its policy are often applied together, in either order.
  if (held?.tenant === undefined)
    return waiting('NoPolicy', `Waiting for a policy for DataID ${dataId} in this namespace`);
  return undefined;
}
