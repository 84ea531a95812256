import type { AlarmProblem } from '../../../contract/alarm-answers.ts';
import { destinationFor, type Alarm, type AlarmConfig } from '../../../contract/alarm.ts';
import { STEP_MS, type SeriesQuery } from '../../../contract/rollup-answers.ts';
import type { RollupRule } from '../../../contract/rollup.ts';
import { RequestError } from '../../wire/request-error.ts';
import { alarmKey, type Verdict } from './advance.ts';
import { queryFor, type AlarmTest, type Breaches } from './breaches.ts';
import type { Context } from './context.ts';
import type { Queues } from './store/notices.ts';

/** What alarms need of the roll-ups. */
export interface Rows {
  /** Throws a `RequestError`, with 400 if the rows have no such value. */
  breaches(dataid: number, query: SeriesQuery, test: AlarmTest): Promise<Breaches>;
  /** The time of receipt up to which input is in confirmed rows. */
  completeUntilMs(dataid: number): number;
}

const ROUNDS_PER_LEASE = 4;
/** A DataID's alerts are held in memory together, so they may be only as many as this many full alarms have. */
const ALARMS_AT_LIMIT = 5;
const MIN_LEASE_MS = 10_000;
/** Older minutes are not worth a notification any more. */
const MAX_CATCH_UP_MS = 10 * STEP_MS.minute;

/** Only late input changes a window that was tested, so reading it again waits this many times as long as it took. */
const REST_FACTOR = 20;

interface Finding extends Pick<Verdict, 'breaches'> {
  problem?: AlarmProblem;
}

interface Outcome {
  problems: AlarmProblem[];
  /** Left out unless this collector ran the round. */
  queues?: Queues;
  /** A later minute is finished already, and needs a round of its own. */
  isBehind?: boolean;
}

const minuteOf = (ms: number): number => Math.floor(Math.max(ms, 0) / STEP_MS.minute) * STEP_MS.minute;

/** Minutes that passed during a restart or a backlog are each tested, and the window never moves back. */
function nextWindowEnd(testedUntilMs: number, latestMs: number): number {
  if (testedUntilMs === 0) return latestMs;
  if (testedUntilMs >= latestMs) return testedUntilMs;
  return Math.max(testedUntilMs + STEP_MS.minute, latestMs - MAX_CATCH_UP_MS);
}

/** An alarm still sends to its other destinations. The words do not tell whether one is missing or another tenant's. */
export function destinationProblems({ name: rule, dataid, alarms }: RollupRule, config: AlarmConfig): AlarmProblem[] {
  return alarms.flatMap(({ name: alarm, destinations }) =>
    destinations
      .filter((name) => destinationFor(config.destinations, dataid, name) === undefined)
      .map((name): AlarmProblem => {
        const message = `alarms.destinations has no "${name}" that DataID ${dataid} may use`;
        return { rule, alarm, reason: 'UnknownDestination', message };
      }),
  );
}

/** Tests one DataID's alarms, if no other collector does. */
export class Rounds {
  readonly #context: Context;
  readonly #rows: Rows;
  readonly #holder: string;
  readonly #lastTests = new WeakMap<Alarm, { untilMs: number; dueMs: number; problem?: AlarmProblem }>();

  constructor(context: Context, rows: Rows, holder: string) {
    this.#context = context;
    this.#rows = rows;
    this.#holder = holder;
  }

  async run(dataid: number, rules: RollupRule[], config: AlarmConfig): Promise<Outcome> {
    const { call, now } = this.#context;
    const holder = this.#holder;
    const lastsMs = Math.max(ROUNDS_PER_LEASE * config.interval, MIN_LEASE_MS);
    const opening = await call('openRound', dataid, { holder, nowMs: now(), lastsMs });
    const { firing } = opening;
    if (firing === undefined) return { problems: opening.problems };

    // While roll-ups are behind, the window stays behind with them: rows that are not written yet are not missing.
    const latestMs = minuteOf(Math.min(this.#rows.completeUntilMs(dataid), now()) - config.delay);
    const untilMs = nextWindowEnd(Math.min(opening.testedUntilMs, minuteOf(now())), latestMs);
    const problems: AlarmProblem[] = [];
    const verdicts: Verdict[] = [];
    let room = ALARMS_AT_LIMIT * config.max_firing - [...firing.values()].flat().length;
    for (const rule of rules) {
      for (const alarm of rule.alarms) {
        const old = firing.get(alarmKey(rule.name, alarm.name)) ?? [];
        const limit = Math.min(config.max_firing, old.length + Math.max(room, 0));
        const { breaches, problem } = await this.#test(rule, alarm, { ...alarm, untilMs, firing: old, limit });
        if (problem !== undefined) problems.push(problem);
        room -= Math.max((breaches?.length ?? 0) - old.length, 0);
        verdicts.push({ rule: rule.name, alarm, breaches });
      }
    }
    const destinations = config.destinations
      .filter(({ name }) => destinationFor(config.destinations, dataid, name) !== undefined)
      .map(({ name, type, repeat_interval }) => ({ name, type, repeat_interval }));
    const round = { dataid, holder, nowMs: now(), testedUntilMs: untilMs, verdicts, problems, destinations };
    return { problems, queues: await call('closeRound', round), isBehind: untilMs < latestMs };
  }

  async #test(rule: RollupRule, alarm: Alarm, test: AlarmTest): Promise<Finding> {
    const { now } = this.#context;
    const last = this.#lastTests.get(alarm);
    if (last?.untilMs === test.untilMs && now() < last.dueMs) return { problem: last.problem };
    const startedMs = now();
    const finding = await this.#read(rule, alarm, test);
    const dueMs = finding.breaches === undefined ? 0 : now() + REST_FACTOR * (now() - startedMs);
    this.#lastTests.set(alarm, { untilMs: test.untilMs, dueMs, problem: finding.problem });
    return finding;
  }

  async #read({ name: rule, dataid }: RollupRule, alarm: Alarm, test: AlarmTest): Promise<Finding> {
    const where = { rule, alarm: alarm.name };
    try {
      const { breaches, leftOut } = await this.#rows.breaches(dataid, queryFor(rule, alarm, test.untilMs), test);
      const message = 'more series meet the condition than may fire at once (alarms.max_firing)';
      return { breaches, problem: leftOut > 0 ? { ...where, reason: 'TooManyAlerts', message } : undefined };
    } catch (error) {
      if (error instanceof RequestError && error.statusCode === 400) {
        return { problem: { ...where, reason: 'InvalidCondition', message: error.message } };
      }
      this.#context.metrics.failures.inc({ task: 'read' });
      this.#context.warn('cannot read rows; alarms stay as they are', { dataid, ...where, err: error });
      return {};
    }
  }
}
