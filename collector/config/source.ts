import type { Logger } from 'pino';
import type { Counter, Registry } from 'prom-client';
import type { ConfigStatus } from '../../contract/admin.ts';
import { POLICY_FORMAT, type Config } from '../../contract/config.ts';
import { buildConfig } from './build.ts';
import { holdFixedKeys, takesAway } from './changes.ts';
import { ConfigFile } from './config-file.ts';
import { ConfigError } from './error.ts';
import { parseLayer, type Layer } from './layer.ts';
import { defaultsForMemory } from './memory.ts';
import { registerConfigMetrics } from './metrics.ts';

export interface ConfigSourceOptions {
  logger: Logger;
  registry: Registry;
  /** The process's memory limit, which some defaults follow. */
  memoryBytes?: number;
  /** A clock that never steps. */
  nowMs?: () => number;
}

/** A `stat` is cheap, and unlike change events it sees through symlink swaps, bind mounts and network drives. */
const POLL_MS = 200;
/** How long a file that may be half-written must stand still before it may take anything away. */
export const SETTLE_MS = 4000;
/** A config can be refused for a passing reason, such as a certificate that has yet to arrive. */
const RETRY_MS = 5000;

const PUSHED_POLICY = 'pushed policy';
const WITHOUT_FILES: Layer = { file: 'defaults', value: { anonymous_dataid: 1 }, lineOf: () => 1 };

/** The administrator's files change together, since a setting may move between them. The policy changes apart. */
interface Layers {
  files: Layer[];
  policy: Layer | undefined;
}

/** The config in force: read from files, followed as they change, and overtaken by policies that the operator pushes. */
export class ConfigSource {
  current: Config;
  readonly #files: ConfigFile[];
  readonly #defaults: Layer;
  readonly #logger: Logger;
  readonly #nowMs: () => number;
  readonly #reloads: Counter<'result'>;
  #apply: (config: Config) => void = () => {};
  #inForce: Layers = { files: [WITHOUT_FILES], policy: undefined };
  #policyWasPushed = false;
  #loadedAtMs: number;
  #restartRequired: string[] = [];
  #error: string | undefined;
  #tryAgainAtMs = Infinity;
  #timer: NodeJS.Timeout | undefined;

  /** Throws `ConfigError`. */
  constructor(files: string[], options: ConfigSourceOptions) {
    const { logger, registry, memoryBytes = Infinity, nowMs = () => performance.now() } = options;
    this.#defaults = defaultsForMemory(memoryBytes);
    this.#logger = logger;
    this.#nowMs = nowMs;
    this.#files = files.map((path, index) => new ConfigFile(path, index === files.length - 1));
    const problems = this.#files.flatMap((file) => file.error?.problems ?? []);
    if (problems.length > 0) throw new ConfigError(...problems);

    this.#inForce = this.#onDisk();
    this.current = this.#build(this.#inForce);
    this.#loadedAtMs = Date.now();
    this.#reloads = registerConfigMetrics(registry, () => this.status());
    for (const file of this.#files.filter(({ layer }) => !layer)) {
      logger.info(`${file.path} has not been written yet; starting without a policy`);
    }
  }

  get followsOperator(): boolean {
    return this.#files.at(-1)?.isPolicy ?? false;
  }

  /** Calls `apply` with each later config. If it throws, the old one stays in force. */
  watch(apply: (config: Config) => void): void {
    this.#apply = apply;
    this.#timer = setInterval(() => this.poll(), POLL_MS).unref();
    process.on('SIGHUP', this.reload);
  }

  poll(): void {
    const nowMs = this.#nowMs();
    const changed = this.#files.filter((file) => file.poll(nowMs));
    if (changed.length > 0 || nowMs >= this.#tryAgainAtMs) this.#follow();
  }

  /** Reads every file again and takes it as complete. */
  readonly reload = (): void => {
    for (const file of this.#files) file.read();
    this.#follow();
  };

  /** Puts the text of a policy file in force, unless one as new already is. Throws `ConfigError`. */
  offerPolicy(text: string): void {
    const policy = parseLayer(PUSHED_POLICY, text);
    if (policy.revision === undefined) {
      throw new ConfigError({ file: PUSHED_POLICY, message: 'needs `version` and `revision`' });
    }
    if (policy.revision <= (this.#inForce.policy?.revision ?? -1)) return;
    try {
      const layers = { ...this.#inForce, policy };
      this.#commit(layers, this.#build(layers));
    } catch (error) {
      this.#reloads.inc({ result: 'failure' });
      throw error instanceof ConfigError ? error : new ConfigError({ file: PUSHED_POLICY, message: messageOf(error) });
    }
    this.#policyWasPushed = true;
    // The new policy may have settled what was wrong with the files.
    if (this.#error !== undefined) this.#follow();
  }

  status(): ConfigStatus {
    return {
      version: POLICY_FORMAT,
      revision: this.#inForce.policy?.revision ?? 0,
      loaded_at: new Date(this.#loadedAtMs).toISOString(),
      ...(this.#error !== undefined && { error: this.#error }),
      restart_required: this.#restartRequired,
    };
  }

  /** Stops following the files. SIGHUP stays handled, since by default it would end a collector that is draining. */
  close(): void {
    clearInterval(this.#timer);
    if (process.listeners('SIGHUP').includes(this.reload)) process.on('SIGHUP', () => {}).off('SIGHUP', this.reload);
  }

  /** What should be in force, going by the files. Where they are broken or older, that is what already is. */
  #onDisk(): Layers {
    const { files, policy } = this.#inForce;
    const last = this.#files.at(-1);
    if (!last) return this.#inForce;

    const written = last.layer?.revision === undefined ? undefined : last.layer;
    const lead = (written?.revision ?? -1) - (policy?.revision ?? -1);
    const isNewer = written !== undefined && (lead > 0 || (lead === 0 && !this.#policyWasPushed));
    const lastIsPolicy = written !== undefined || (!last.layer && !files.some(({ file }) => file === last.path));
    const plain = (lastIsPolicy ? this.#files.slice(0, -1) : this.#files).map((file) => file.layer);
    const usable = plain.every((layer) => layer !== undefined);
    const same = plain.length === files.length && plain.every((layer, index) => layer === files[index]);
    return { files: usable && !same ? plain : files, policy: isNewer ? written : policy };
  }

  #follow(): void {
    const wanted = this.#onDisk();
    const errors = this.#files.flatMap((file) => file.error?.message ?? []);
    this.#tryAgainAtMs = Infinity;
    // Both at once if that works; else the policy first, so that nothing holds up a revocation.
    let refusal = this.#attempt(wanted);
    if (wanted.files !== this.#inForce.files && wanted.policy !== this.#inForce.policy) {
      this.#attempt({ ...this.#inForce, policy: wanted.policy });
      this.#attempt({ ...this.#inForce, files: wanted.files });
      if (wanted.files === this.#inForce.files && wanted.policy === this.#inForce.policy) refusal = undefined;
    }
    if (refusal !== undefined) errors.push(refusal);

    const error = errors.join(' | ') || undefined;
    if (error !== undefined && error !== this.#error) {
      this.#reloads.inc({ result: 'failure' });
      this.#logger.error(`the old config stays in force: ${error}`);
    }
    this.#error = error;
  }

  /** Returns why the layers were refused, if they were. */
  #attempt(layers: Layers): string | undefined {
    const { files, policy } = this.#inForce;
    const fresh = [...layers.files, layers.policy].filter((layer) => layer !== policy && !files.includes(layer!));
    if (layers.files === files && layers.policy === policy) return undefined;

    const unsettled = this.#files.filter(({ layer }) => fresh.includes(layer)).map((file) => file.unsettledAtMs);
    const settledAtMs = Math.max(...unsettled) + SETTLE_MS;
    try {
      const config = this.#build(layers);
      if (this.#nowMs() < settledAtMs && takesAway(this.current, config)) {
        this.#tryAgainAtMs = Math.min(this.#tryAgainAtMs, settledAtMs);
        return undefined;
      }
      this.#commit(layers, config);
      return undefined;
    } catch (error) {
      this.#tryAgainAtMs = Math.min(this.#tryAgainAtMs, this.#nowMs() + RETRY_MS);
      return messageOf(error);
    }
  }

  #build({ files, policy }: Layers): Config {
    const { config, warnings } = buildConfig([this.#defaults, ...files, ...(policy ? [policy] : [])]);
    for (const warning of warnings) this.#logger.warn(warning);
    return config;
  }

  #commit(layers: Layers, wanted: Config): void {
    const { config, restartRequired } = holdFixedKeys(this.current, wanted);
    const before = this.current;
    this.current = config;
    try {
      this.#apply(config);
    } catch (error) {
      this.current = before;
      throw error;
    }
    if (layers.policy !== this.#inForce.policy) this.#policyWasPushed = false;
    this.#inForce = layers;
    // Readers tell one config from the next by this time.
    this.#loadedAtMs = Math.max(Date.now(), this.#loadedAtMs + 1);
    this.#restartRequired = restartRequired;
    this.#reloads.inc({ result: 'success' });
    this.#logger.info({ revision: layers.policy?.revision }, 'a new config is in force');
    if (restartRequired.length > 0) this.#logger.warn(`a change to ${restartRequired.join(', ')} needs a restart`);
  }
}

function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
