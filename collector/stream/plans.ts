import type { Spool } from '../spool/spool.ts';
import type { Rule, RunningRule } from './rules/rule.ts';
import { StateFile } from './state-file.ts';

/** The rules for a DataID's records from one sequence on, until the next plan. */
export interface Plan {
  from: number;
  rules: RunningRule[];
  maxFutureMs: number;
}

const NO_RULES: Plan = { from: 0, rules: [], maxFutureMs: 0 };

export const isIdle = ({ rules }: Plan): boolean => rules.every(({ suspend }) => suspend);

/**
 * Ties rules to places in the spool. A record is read under the rules that were in force when it was accepted, however
 * far behind the reader is and however often it replays. So a sample that was kept from backends is never lost to a change.
 */
export class Plans {
  readonly #spool: Spool;
  readonly #file: StateFile<[number, Plan[]][]>;
  #plans: Map<number, Plan[]>;
  #isLive = false;

  constructor(spool: Spool) {
    this.#spool = spool;
    this.#file = new StateFile(spool.dataDir, 'plans', spool.id);
    this.#plans = new Map(this.#file.read());
    // After a power cut the log may end before a plan begins.
    for (const [dataid, plans] of this.#plans) {
      for (const plan of plans) plan.from = Math.min(plan.from, spool.logOf(dataid).end.sequence);
    }
  }

  /** Whether this collector has ever had a rule, and so may have rows to expire. */
  get wereUsed(): boolean {
    return this.#file.exists;
  }

  /** Whether any record, here already or to come, is for a rule. */
  get areNeeded(): boolean {
    return this.#plans.keys().some((dataid) => this.of(dataid).length > 0);
  }

  /** Oldest first; none if no rule wants the records from `sequence` on. */
  of(dataid: number, sequence = 0): Plan[] {
    const all = this.#plans.get(dataid) ?? [];
    const plans = all.slice(
      Math.max(
        0,
        all.findLastIndex(({ from }) => from <= sequence),
      ),
    );
    return plans.every(isIdle) ? [] : plans;
  }

  /** `cursorOf` says how far a DataID's records are done with. Throws, and changes nothing, if it cannot be saved. */
  update(
    rules: ReadonlyMap<number, Rule[]>,
    maxFutureMs: number,
    cursorOf: (dataid: number) => number,
    nowMs: number,
  ): void {
    const next = new Map<number, Plan[]>();
    for (const dataid of new Set([...this.#plans.keys(), ...rules.keys()])) {
      const all = this.#plans.get(dataid) ?? [NO_RULES];
      const last = all.at(-1)!;
      const from = this.#spool.logOf(dataid).end.sequence;
      const running = (rules.get(dataid) ?? []).map((rule) => this.#run(rule, last, nowMs));
      const plan = running.length === 0 ? { ...NO_RULES, from } : { from, rules: running, maxFutureMs };
      const isSame = JSON.stringify({ ...plan, from: last.from }) === JSON.stringify(last);
      const plans = isSame ? all : [...all, plan];
      const cursor = cursorOf(dataid);
      const left = plans.slice(
        Math.max(
          0,
          plans.findLastIndex((earlier) => earlier.from <= cursor),
        ),
      );
      if (left.some((kept) => kept.rules.length > 0)) next.set(dataid, left);
    }
    if (JSON.stringify([...next]) !== JSON.stringify([...this.#plans])) this.#file.write([...next]);
    this.#plans = next;
    this.#isLive = true;
  }

  #run(rule: Rule, last: Plan, nowMs: number): RunningRule {
    const before = last.rules.find(({ revision }) => revision === rule.revision);
    // A collector that starts with a rule that is new to it may be joining others that have run it all along.
    const isResumed = before === undefined ? this.#isLive : before.suspend && !rule.suspend;
    return { ...rule, sinceMs: before?.sinceMs ?? nowMs, resumedMs: isResumed ? nowMs : (before?.resumedMs ?? 0) };
  }
}
