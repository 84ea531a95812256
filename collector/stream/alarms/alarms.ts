import { randomUUID } from 'node:crypto';
import type { Logger } from 'pino';
import type { Registry } from 'prom-client';
import type * as api from '../../../contract/alarm-answers.ts';
import type { AlarmConfig } from '../../../contract/alarm.ts';
import type { Config } from '../../../contract/config.ts';
import type { RollupRule } from '../../../contract/rollup.ts';
import { isPartial, locate } from '../../db/location.ts';
import { Loop } from '../../db/loop.ts';
import { WorkerThread } from '../../db/worker-thread.ts';
import { quote, RequestError } from '../../wire/request-error.ts';
import { alarmKey } from './advance.ts';
import type { Context } from './context.ts';
import { Courier } from './courier.ts';
import { alarmMetrics } from './metrics.ts';
import { destinationProblems, Rounds, type Rows } from './rounds.ts';
import type { Queues } from './store/notices.ts';
import type { Operations } from './store/operations.ts';

const LOG_INTERVAL_MS = 60_000;
const SWEEP_INTERVAL_MS = 600_000;

export interface AlarmsOptions {
  config: Config;
  rows: Rows;
  logger: Logger;
  registry: Registry;
  now?: () => number;
}

/** Tests alarms on confirmed minute rows and sends their notifications. All of their state is in the database. */
export class Alarms {
  readonly #context: Context;
  readonly #holder: string;
  readonly #rounds: Rounds;
  readonly #courier: Courier;
  readonly #loop: Loop;
  #worker: WorkerThread<Operations> | undefined;
  #config: AlarmConfig;
  #isPartial = false;
  /** The rules that have alarms, by DataID. */
  #rules = new Map<number, RollupRule[]>();
  #problems = new Map<number, api.AlarmProblem[]>();
  #sweptAtMs = -Infinity;
  #lastStep = Promise.resolve(0);

  /** Call `prepare`, and what it returns, before anything else. */
  constructor({ config, rows, logger, registry, now = Date.now }: AlarmsOptions) {
    const location = locate(config, 'alarms');
    const module = new URL('./worker', import.meta.url);
    const call: Context['call'] = (method, ...args) => {
      this.#worker ??= new WorkerThread({ module, data: () => location, logger, maxHeapMb: 1024 });
      return this.#worker.call(method, ...args);
    };
    const loggedAtMs = new Map<string, number>();
    const warn: Context['warn'] = (topic, fields) => {
      if (now() - (loggedAtMs.get(topic) ?? -Infinity) < LOG_INTERVAL_MS) return;
      loggedAtMs.set(topic, now());
      logger.warn(fields, topic);
    };
    this.#config = config.alarms;
    this.#context = { call, now, warn, metrics: alarmMetrics(registry) };
    // Only one process has a SQLite file, so a restart need not wait for its own lease.
    this.#holder = location.engine === 'sqlite' ? 'sqlite' : randomUUID();
    this.#rounds = new Rounds(this.#context, rows, this.#holder);
    this.#courier = new Courier(this.#context);
    this.#loop = new Loop(
      () => this.#stepInTurn(),
      (error) => this.#storeFailed(error),
    );
  }

  /** Throws if a destination's file cannot be read. Nothing changes until the returned function is called. */
  prepare(config: Config): () => void {
    const applyDestinations = this.#courier.prepare(config.alarms.destinations);
    return () => {
      applyDestinations();
      this.#config = config.alarms;
      this.#isPartial = isPartial(config);
      const alarmed = config.rollups.filter(({ alarms }) => alarms.length > 0);
      this.#rules = Map.groupBy(alarmed, ({ dataid }) => dataid);
      for (const dataid of this.#rules.keys()) {
        for (const { message, ...where } of this.#unknownDestinations(dataid)) this.#context.warn(message, where);
      }
      this.#loop.wake();
    };
  }

  /** What keeps a DataID's alarms from working, as of the last round. */
  problems(dataid: number): api.AlarmProblem[] {
    return [...this.#unknownDestinations(dataid), ...(this.#problems.get(dataid) ?? [])];
  }

  async list(dataid: number): Promise<api.AlarmsAnswer> {
    const { firing, problems, testedUntilMs } = await this.#ask('summarize', dataid);
    const all = [...this.#unknownDestinations(dataid), ...problems];
    const alarms = (this.#rules.get(dataid) ?? []).flatMap(({ name: rule, suspend, alarms }) =>
      alarms.map((alarm) => {
        const found = all.find((problem) => problem.rule === rule && problem.alarm === alarm.name);
        const problem = found && { reason: found.reason, message: found.message };
        return { rule, ...alarm, suspended: suspend, firing: firing.get(alarmKey(rule, alarm.name)) ?? 0, problem };
      }),
    );
    return { alarms, tested_until: testedUntilMs || undefined };
  }

  alerts(dataid: number, query: api.AlertsQuery): Promise<api.AlertsAnswer> {
    return this.#ask('findAlerts', dataid, query, this.#context.now());
  }

  async silences(dataid: number): Promise<api.SilencesAnswer> {
    return { silences: await this.#ask('listSilences', dataid, this.#context.now()) };
  }

  async addSilence(dataid: number, given: api.NewSilence): Promise<api.Silence> {
    const nowMs = this.#context.now();
    if ((given.starts ?? nowMs) + given.duration <= nowMs) {
      throw new RequestError(400, 'starts: the silence would be over already; give milliseconds since the epoch');
    }
    const silence = await this.#ask('addSilence', dataid, given, nowMs);
    if ('refusal' in silence) throw new RequestError(409, silence.refusal);
    return silence;
  }

  async endSilence(dataid: number, id: string): Promise<api.Silence> {
    const silence = await this.#ask('endSilence', dataid, id, this.#context.now());
    if (silence === undefined) throw new RequestError(404, `there is no silence ${quote(id)}`);
    return silence;
  }

  async purge(dataid: number): Promise<void> {
    await this.#context.call('purgeTenant', dataid);
  }

  /** Runs a round now. Settles once it is over and its notifications have been tried. */
  async runOnce(): Promise<void> {
    await this.#stepInTurn();
    await this.#courier.idle();
  }

  /** Finishes what is under way until `deadline` resolves, and hands the DataIDs to other collectors. */
  async stop(deadline: Promise<unknown>): Promise<void> {
    this.#loop.stop();
    const finish = async (): Promise<void> => {
      await this.#loop.idle();
      await this.#courier.stop();
      await this.#worker?.call('releaseTenants', this.#holder);
    };
    await Promise.race([finish().catch((error: unknown) => this.#storeFailed(error)), deadline]);
    await this.#worker?.stop();
  }

  #stepInTurn(): Promise<number> {
    const step = (): Promise<number> => this.#step();
    return (this.#lastStep = this.#lastStep.then(step, step));
  }

  async #step(): Promise<number> {
    const { call, now, metrics } = this.#context;
    const config = this.#config;
    const isInUse = this.#worker !== undefined || this.#rules.size > 0 || config.destinations.length > 0;
    if (!isInUse || this.#isPartial) return config.interval;

    const problems = new Map<number, api.AlarmProblem[]>();
    const queues = new Map<number, Queues>();
    for (const dataid of new Set([...this.#rules.keys(), ...(await call('busyTenants'))])) {
      const rules = (this.#rules.get(dataid) ?? []).filter(({ suspend }) => !suspend);
      for (let isDue = true; isDue;) {
        const round = await this.#rounds.run(dataid, rules, this.#config);
        problems.set(dataid, round.problems);
        if (round.queues !== undefined) this.#dispatch(dataid, round.queues);
        // In a run of rounds, what the first has just queued is not yet late.
        if (round.queues !== undefined && !queues.has(dataid)) queues.set(dataid, round.queues);
        isDue = round.isBehind === true;
      }
    }
    this.#problems = problems;
    metrics.waiting.reset();
    for (const [dataid, { waiting }] of queues) {
      for (const [destination, notices] of waiting) metrics.waiting.set({ dataid, destination }, notices);
    }

    if (now() - this.#sweptAtMs >= SWEEP_INTERVAL_MS) {
      await call('forgetBefore', now() - config.retention);
      while (await call('shrinkSome'));
      this.#sweptAtMs = now();
    }
    return config.interval;
  }

  #dispatch(dataid: number, queues: Queues): void {
    const { metrics, warn } = this.#context;
    for (const destination of queues.toSend) this.#courier.send({ dataid, destination });
    for (const { destination, reason, notices } of queues.dropped) {
      metrics.notices.inc({ destination, outcome: reason }, notices);
      warn(`notifications for ${destination} were dropped`, { dataid, reason, notices });
    }
  }

  #unknownDestinations(dataid: number): api.AlarmProblem[] {
    return (this.#rules.get(dataid) ?? []).flatMap((rule) => destinationProblems(rule, this.#config));
  }

  /** Calls the store for a tenant, who is told no more of a failure than that there is one. */
  readonly #ask: Context['call'] = async (method, ...args) => {
    if (this.#isPartial) {
      throw new RequestError(
        503,
        'alarms are off, since the collectors share no database; set store.url or store.url_file',
      );
    }
    return this.#context.call(method, ...args).catch((error: unknown) => {
      this.#storeFailed(error);
      throw new RequestError(503, "the alarms' database cannot be reached; the collector's log says why");
    });
  };

  #storeFailed(err: unknown): void {
    this.#context.metrics.failures.inc({ task: 'store' });
    this.#context.warn("the alarms' database failed; will try again", { err });
  }
}
