import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Logger } from 'pino';
import type { ConfigSource } from './source.ts';
import { replaceFile } from './stored-file.ts';

/**
 * Keeps the operator's last push in `data_dir`. The mounted ConfigMap lags by a minute or two, and a collector that
 * restarted from it alone would take a token again that had just been revoked.
 */
export class PushedPolicy {
  readonly #source: ConfigSource;
  readonly #logger: Logger;
  readonly #path: string;

  constructor(source: ConfigSource, logger: Logger) {
    this.#source = source;
    this.#logger = logger;
    this.#path = join(source.current.data_dir, 'pushed-policy.yaml');
  }

  /** Only for a collector that still has the operator's file among its own, so that leaving the operator ends it. */
  restore(): void {
    if (!this.#source.followsOperator || !existsSync(this.#path)) return;
    this.#orWarn('restore', () => this.#source.offerPolicy(readFileSync(this.#path, 'utf8')));
  }

  /** Throws `ConfigError`. */
  offer(text: string): void {
    const before = this.#source.current;
    this.#source.offerPolicy(text);
    if (this.#source.current === before) return;
    this.#orWarn('save', () => replaceFile(this.#path, text));
  }

  /** A bad disk must hold up neither a start nor a revocation. */
  #orWarn(verb: string, action: () => void): void {
    try {
      action();
    } catch (error) {
      this.#logger.warn({ cause: (error as Error).message }, `could not ${verb} ${this.#path}`);
    }
  }
}
