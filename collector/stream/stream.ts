import type { Logger } from 'pino';
import type { Registry } from 'prom-client';
import type { Config } from '../../contract/config.ts';
import type { RollupStatus } from '../../contract/rollup-answers.ts';
import type { ExportTarget } from '../../contract/rollup.ts';
import type { Batch } from '../batch/batch.ts';
import { locate } from '../db/location.ts';
import { Loop } from '../db/loop.ts';
import type { Spool, SpoolSettings } from '../spool/spool.ts';
import { RequestError } from '../wire/request-error.ts';
import { kafkaOf, reasonOff } from './availability.ts';
import { EngineThread, type Call } from './engine-thread.ts';
import type { EngineData, EngineEvent } from './engine.ts';
import { Courier, type Deliver } from './export/courier.ts';
import { targetsOf, type Forward } from './export/targets.ts';
import { Feed, READER } from './feed.ts';
import { GroupWatch } from './group-watch.ts';
import { Plans } from './plans.ts';
import { Reads } from './reads.ts';
import { Report, type Task } from './report.ts';
import { rulesOf, type Rule } from './rules/rule.ts';
import { settingsOf, type Settings } from './settings.ts';
import { Withholding } from './withholding.ts';

export interface StreamOptions {
  config: Config;
  spool: Spool;
  logger: Logger;
  registry: Registry;
  forward: Forward;
}

const SWEEP_INTERVAL_MS = 300_000;
const SWEEP_RETRY_MS = 5000;
/** Leaves the database to rounds and readers for about half of the time. */
const UPKEEP_PAUSE_MS = 20;
const MAX_CHECK_IN_INTERVAL_MS = 5000;

/** Roll-ups, as the main thread sees them. The work is done in a worker thread, and nothing here makes a sample wait. */
export class Stream extends Reads {
  protected readonly call: Call;
  readonly #options: StreamOptions;
  readonly #plans: Plans;
  readonly #feed: Feed;
  readonly #report: Report;
  readonly #thread: EngineThread;
  readonly #group: GroupWatch | undefined;
  readonly #couriers = new Map<ExportTarget, Courier>();
  #loops: { read: Loop; sweep: Loop; gather: Loop; shrink: Loop } | undefined;
  #settings!: Settings;
  #rules = new Map<number, Rule[]>();
  #off: string | undefined;
  #withholding = new Withholding(this.#rules);

  /** Call `prepare`, and apply it, before anything else. */
  constructor(options: StreamOptions) {
    super();
    const { config, spool, logger, registry } = (this.#options = options);
    this.#plans = new Plans(spool);
    this.#feed = new Feed(spool, this.#plans);
    this.#report = new Report(logger, registry, () => this.#feed.lagSeconds());
    const data = (): EngineData => ({
      dataDir: spool.dataDir,
      spool: spool.id,
      location: locate(config, 'rollups'),
      settings: this.#settings,
      kafka: kafkaOf(config),
    });
    this.#thread = new EngineThread(data, (event) => this.#onEvent(event), logger);
    this.call = this.#thread.call;
    if (kafkaOf(config) === undefined) return;
    const sentUntilMs = (): number =>
      [...spool.logs].reduce((ms, { dataid }) => Math.min(ms, this.#feed.completeUntilMs(dataid)), Date.now());
    this.#group = new GroupWatch({
      checkIn: () => this.call('checkIn', sentUntilMs()),
      intervalMs: () => Math.min(MAX_CHECK_IN_INTERVAL_MS, this.#settings.persist_interval),
      report: this.#report,
      logger,
      registry,
    });
  }

  /** Changes nothing yet. The spool must have `readers` before `apply`, which throws only if it cannot write to disk. */
  prepare(config: Config): { readers: SpoolSettings['readers']; apply: () => void } {
    const off = reasonOff(config);
    const rules = rulesOf(config);
    const running = off === undefined ? rules : new Map<number, Rule[]>();
    const targets = targetsOf(config, this.#options.forward, this.call);
    const apply = (): void => {
      this.#plans.update(running, config.stream.max_future, (dataid) => this.#feed.cursorOf(dataid), Date.now());
      if (off !== undefined && rules.size > 0) this.#options.logger.warn(`roll-ups are off: ${off}`);
      this.#off = off;
      this.#rules = rules;
      this.#withholding = new Withholding(running);
      this.#settings = settingsOf(config, [...targets.keys()]);
      // A member of a group owns rows even if it has no rule itself.
      const hasWork = this.#plans.wereUsed && (off === undefined || this.#plans.areNeeded);
      if (hasWork || this.#group !== undefined) this.#run(targets);
      if (targets.has('kafka') && config.rollups.some((rule) => rule.export.includes('kafka'))) {
        // An empty letter creates or checks the topic now, rather than at the first row.
        this.call('publish', '[]').catch(({ message }: Error) => this.#report.fail('export kafka', message));
      }
    };
    return { readers: running.size > 0 || this.#plans.areNeeded ? [{ name: READER, bestEffort: false }] : [], apply };
  }

  withholding(dataid: number, batch: Batch): ((point: number) => boolean) | undefined {
    return this.#withholding.of(dataid, batch);
  }

  reads(dataid: number, source: Rule['source']): boolean {
    return (
      this.#off === undefined &&
      (this.#rules.get(dataid)?.some((rule) => rule.source === source && !rule.suspend) ?? false)
    );
  }

  status(dataid: number): RollupStatus[] | undefined {
    return this.#rules
      .get(dataid)
      ?.map((rule) => ({ ...this.#report.statusOf(rule, this.#settings.targets), off: this.#off }));
  }

  /** What any collector received for a DataID before this moment is in written rows. */
  completeUntilMs(dataid: number): number {
    return this.#group?.completeUntilMs ?? this.#feed.completeUntilMs(dataid);
  }

  /** Deletes all that is held for a DataID. A shared database may hold rows that this collector never wrote. */
  async purge(dataid: number): Promise<void> {
    const isShared = locate(this.#options.config, 'rollups').engine !== 'sqlite';
    if (this.#plans.wereUsed || isShared) await this.call('purge', dataid);
  }

  /** Rolls up and exports what is left, until `deadline` resolves. The rest is read again at the next start. */
  async stop(deadline: Promise<unknown>): Promise<void> {
    const loops = [...Object.values(this.#loops ?? {}), ...this.#couriers.values().map(({ loop }) => loop)];
    if (this.#group !== undefined) loops.push(this.#group.loop);
    for (const loop of loops) loop.stop();
    const drain = async (): Promise<void> => {
      await Promise.all(loops.map((loop) => loop.idle()));
      while (await this.#read());
      await this.call('persist');
      for (const courier of this.#couriers.values()) while (await courier.step());
      await this.call('close');
    };
    if (this.#loops !== undefined) {
      await Promise.race([drain().catch(({ message }: Error) => this.#report.fail('read', message)), deadline]);
    }
    await this.#thread.stop();
  }

  protected rulesToRead(dataid: number): Rule[] {
    const rules = this.#rules.get(dataid)?.filter((rule) => rule.function !== 'totals') ?? [];
    if (this.#off !== undefined && rules.length > 0) throw new RequestError(503, `roll-ups are off: ${this.#off}`);
    return rules;
  }

  protected onFailedRead({ message }: Error): void {
    this.#report.fail('query', message);
  }

  #run(targets: Map<ExportTarget, Deliver>): void {
    // A worker that is restarting gets the settings as it starts.
    if (this.#thread.isStarted) this.call('configure', this.#settings).catch(() => {});
    const loop = (task: Task, step: () => Promise<number>): Loop =>
      new Loop(step, ({ message }) => this.#report.fail(task, message));
    this.#loops ??= {
      read: loop('read', async () => ((await this.#read()) ? 0 : this.#settings.flush_interval)),
      sweep: loop('sweep', () => this.#sweep()),
      gather: loop('sweep', () => this.#gather()),
      shrink: loop('sweep', async () => ((await this.call('shrink')) ? UPKEEP_PAUSE_MS : SWEEP_INTERVAL_MS)),
    };
    for (const each of Object.values(this.#loops)) each.wake();

    for (const [target, courier] of this.#couriers) {
      if (targets.has(target)) continue;
      courier.loop.stop();
      this.#couriers.delete(target);
    }
    for (const [target, deliver] of targets) {
      const courier = this.#couriers.get(target) ?? new Courier(target, deliver, this.call, this.#report);
      this.#couriers.set(target, Object.assign(courier, { deliver }));
    }
  }

  /** Says whether more is waiting. */
  async #read(): Promise<boolean> {
    const { bytes, hasMore } = await this.call('pass', await this.#feed.backlogs());
    this.#report.shuffledBytes.inc(bytes);
    this.#report.succeed('read');
    return hasMore;
  }

  async #sweep(): Promise<number> {
    const expired = await this.call('sweep');
    if (expired) this.#report.letters.inc({ outcome: 'expired' }, expired);
    return expired === undefined ? SWEEP_RETRY_MS : SWEEP_INTERVAL_MS;
  }

  async #gather(): Promise<number> {
    const hasMore = await this.call('gather');
    if (hasMore === undefined) return SWEEP_RETRY_MS;
    return hasMore ? UPKEEP_PAUSE_MS : SWEEP_INTERVAL_MS;
  }

  #onEvent(event: EngineEvent): void {
    if (event.type === 'kept') {
      for (const kept of event.kept) this.#feed.keep(kept);
    } else if (event.type === 'round') {
      this.#report.noteRound(event.report);
      if (event.report.letters > 0) for (const { loop } of this.#couriers.values()) loop.wake();
    } else if (event.type === 'gap') {
      this.#group?.noteGap(event.gap);
    } else if (event.isFenced) {
      this.#options.logger.warn(`roll-ups: ${event.message}; reading what was not written again`);
    } else {
      this.#report.fail('round', event.message);
    }
  }
}
