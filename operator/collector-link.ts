/** The operator's line to one collector: it polls the status, and pushes the policy whenever the collector is behind. */
import { isIPv6 } from 'node:net';
import { text } from 'node:stream/consumers';
import type { CollectorStatus, ConfigStatus } from '../contract/admin.ts';
import type { AdminToken } from './admin-token.ts';
import { failuresOf, messageOf, type Context } from './context.ts';
import { Deadline } from './deadline.ts';
import type { Collector, CollectorPod } from './decide/collectors.ts';
import { exchange } from './exchange.ts';
import { Loop } from './loop.ts';

const POLL_MS = 2000;
const TIMEOUT_MS = 5000;
/** For this long after calls begin to fail, the last answer stands: one lost poll must not flip every policy. */
const GRACE_MS = 10_000;

export interface Published {
  revision: number;
  text: string;
}

export interface LinkOptions {
  token: AdminToken;
  published: () => Published | undefined;
  onPolled: () => void;
}

/** `trouble` is fit for any tenant's status. The message is for the log, since it may be about other tenants. */
class CallError extends Error {
  readonly trouble: string;

  constructor(trouble: string, message: string) {
    super(message);
    this.trouble = trouble;
  }
}

export class CollectorLink implements Collector {
  pod: CollectorPod;
  answer: Collector['answer'];
  trouble: string | undefined;
  /** It has been called once, with or without success. */
  asked = false;
  readonly #context: Context;
  readonly #options: LinkOptions;
  readonly #closed = new AbortController();
  readonly #loop: Loop;
  #answeredAtMs = -Infinity;

  constructor(context: Context, pod: CollectorPod, options: LinkOptions) {
    this.pod = pod;
    this.#context = context;
    this.#options = options;
    this.#loop = new Loop(() => this.#poll(), POLL_MS, this.#closed.signal, failuresOf(context, 'collector'));
  }

  sync(): Promise<void> {
    return this.#loop.kick();
  }

  close(): void {
    this.#closed.abort();
  }

  async call<Answer>(
    method: 'GET' | 'PUT' | 'POST',
    route: string,
    body?: object,
    timeoutMs = TIMEOUT_MS,
  ): Promise<Answer> {
    const { name, ip = '', adminPort } = this.pod;
    const failure = (trouble: string, detail: string): CallError =>
      new CallError(trouble, `${name}: ${method} /admin/${route}: ${detail}`);
    if (adminPort === undefined) throw failure('no port named admin', 'the Pod has no container port named admin');
    const deadline = new Deadline(timeoutMs, this.#closed.signal);
    try {
      const url = `http://${isIPv6(ip) ? `[${ip}]` : ip}:${adminPort}/admin/${route}`;
      const headers = {
        authorization: `Bearer ${await this.#options.token.get()}`,
        'content-type': 'application/json',
      };
      const response = await exchange(url, { method, headers, signal: deadline.signal }, body);
      const [code, answer] = [response.statusCode!, await text(response)];
      if (code === 401 || code === 403) throw failure('refuses the admin token', String(code));
      if (code >= 300) throw failure(`answers ${code} to /admin/${route}`, `${code} ${answer.slice(0, 1000)}`);
      return (answer === '' ? undefined : JSON.parse(answer)) as Answer;
    } catch (error) {
      throw error instanceof CallError ? error : failure('does not answer', messageOf(error));
    } finally {
      deadline.clear();
    }
  }

  async #poll(): Promise<void> {
    try {
      if (this.pod.ip !== undefined) await this.#catchUp();
      this.trouble = undefined;
    } catch (error) {
      const trouble = error instanceof CallError ? error.trouble : 'gives an answer that is not understood';
      if (trouble !== this.trouble && !this.#closed.signal.aborted) failuresOf(this.#context, 'collector')(error);
      this.trouble = trouble;
      if (this.#context.clock.steadyMs() - this.#answeredAtMs > GRACE_MS) this.answer = undefined;
    }
    this.asked = true;
    this.#options.onPolled();
  }

  /** Asks even after a push, so that the figures are those of the new revision. */
  async #catchUp(): Promise<void> {
    if (this.trouble !== undefined || !this.#isBehind()) await this.#ask();
    if (!this.#isBehind()) return;
    const config = await this.call<ConfigStatus>('PUT', 'policy', { policy: this.#options.published()!.text });
    await this.#ask();
    if (config.error !== undefined && this.#isBehind()) {
      throw new CallError('cannot load its config', `${this.pod.name}: ${config.error}`);
    }
  }

  #isBehind(): boolean {
    return this.answer !== undefined && this.answer.revision < (this.#options.published()?.revision ?? 0);
  }

  async #ask(): Promise<void> {
    const { config, tenants } = await this.call<CollectorStatus>('GET', 'status');
    if (!Number.isSafeInteger(config.revision) || !Number.isSafeInteger(config.version)) {
      throw new Error(`${this.pod.name}: its status has no revision or version`);
    }
    const byDataId = new Map(tenants.map((tenant) => [tenant.dataid, tenant]));
    this.answer = { revision: config.revision, format: config.version, tenants: byDataId };
    this.#answeredAtMs = this.#context.clock.steadyMs();
  }
}
