import type { Destination } from '../../../contract/alarm.ts';
import { HttpClient, type Failure, type Reply } from '../../outbound/client.ts';
import type { Context } from './context.ts';
import { payloadOf, urlOf } from './payloads.ts';
import type { QueueName } from './store/notices.ts';

const HEADERS = { 'content-type': 'application/json' };
/** Time to note the outcome of a request, after which another collector may repeat it. */
const CLAIM_MARGIN_MS = 5000;
/** These say that the content is wrong. Any other failure may be the destination's, and pass. */
const REFUSALS = [400, 413, 422];

function outcomeOf(reply: Reply | Failure): 'sent' | 'refused' | undefined {
  if ('error' in reply) return undefined;
  if (reply.status >= 200 && reply.status < 300) return 'sent';
  return REFUSALS.includes(reply.status) ? 'refused' : undefined;
}

/** Sends waiting notices, each queue apart, so that a destination that is down holds up no other. */
export class Courier {
  readonly #context: Context;
  readonly #sending = new Map<string, Promise<void>>();
  #clients = new Map<string, HttpClient<Destination>>();
  #isStopping = false;

  constructor(context: Context) {
    this.#context = context;
  }

  /** Throws if a credential's file cannot be read. Nothing changes until the returned function is called. */
  prepare(destinations: readonly Destination[]): () => void {
    const clients = destinations.map((destination) => {
      const config = { ...destination, url: urlOf(destination) };
      const current = this.#clients.get(config.name);
      return JSON.stringify(current?.config) === JSON.stringify(config) ? current! : new HttpClient(config);
    });
    return () => {
      const replaced = [...this.#clients.values()].filter((client) => !clients.includes(client));
      this.#clients = new Map(clients.map((client) => [client.config.name, client]));
      void this.idle().then(() => replaced.forEach((client) => client.close()));
    };
  }

  /** Starts to send a queue, until it is empty or a request fails. The next round calls again. */
  send(queue: QueueName): void {
    const key = `${queue.dataid}/${queue.destination}`;
    if (this.#sending.has(key)) return;
    const sending = this.#drain(queue).catch((err: unknown) => {
      this.#context.metrics.failures.inc({ task: 'store' });
      this.#context.warn("the alarms' database failed; notifications wait", { err });
    });
    this.#sending.set(
      key,
      sending.finally(() => this.#sending.delete(key)),
    );
  }

  async idle(): Promise<void> {
    await Promise.all(this.#sending.values());
  }

  /** Lets requests under way end, so that the next start need not repeat them. */
  async stop(): Promise<void> {
    this.#isStopping = true;
    await this.idle();
    for (const client of this.#clients.values()) client.close();
  }

  async #drain(queue: QueueName): Promise<void> {
    const { call, now, metrics, warn } = this.#context;
    const { dataid, destination } = queue;
    for (let client; !this.#isStopping && (client = this.#clients.get(destination)) !== undefined;) {
      const claim = await call('claimNotices', queue, now(), now() + client.config.timeout + CLAIM_MARGIN_MS);
      if (claim === undefined) return;
      const { alerts, ...claimed } = claim;
      const body = Buffer.from(JSON.stringify(payloadOf(client.config, dataid, alerts, now())));
      const reply = await client.post(dataid, HEADERS, body);
      const outcome = outcomeOf(reply);
      await call('finishClaim', queue, claimed, outcome !== undefined);

      const cause = 'error' in reply ? reply.error : `${reply.status} ${reply.text}`.trim();
      if (outcome === undefined) {
        metrics.failures.inc({ task: 'send' });
        return warn(`cannot notify ${destination}; will try again`, { dataid, cause });
      }
      metrics.notices.inc({ destination, outcome }, alerts.length);
      if (outcome === 'refused') warn(`${destination} refused notifications, which are lost`, { dataid, cause });
    }
  }
}
