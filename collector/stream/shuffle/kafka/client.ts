/** How every Kafka client connects, and how its errors read. */
import { readFileSync } from 'node:fs';
import { Admin, ProtocolError, type BaseOptions } from '@platformatic/kafka';
import type { KafkaConfig } from '../../../../contract/kafka-config.ts';
import { WatchedFile } from '../../../config/watched-file.ts';

const contentsOf = (file: string | undefined): Buffer | undefined => (file ? readFileSync(file) : undefined);
const textOf = (file: string): string => new WatchedFile(file).text.trim();

/** A client keeps to the first broker that takes its connection, even one that never answers. So all are asked. */
async function quickestFirst(brokers: string[], options: Omit<BaseOptions, 'bootstrapBrokers'>): Promise<string[]> {
  if (brokers.length === 1) return brokers;
  const probes = brokers.map((broker) => new Admin({ ...options, bootstrapBrokers: [broker] }));
  const answers = probes.map((probe, at) => probe.metadata({ topics: [] }).then(() => at));
  // If none answers, the client itself will say why.
  const first = await Promise.any(answers).catch(() => 0);
  for (const [at, probe] of probes.entries()) {
    void Promise.allSettled([answers[at]!]).then(() => probe.close().catch(() => {}));
  }
  return [...brokers.slice(first), ...brokers.slice(0, first)];
}

/** Clients are replaced after any failure, and so pick up renewed certificates. */
export async function clientOptions({ brokers, tls, sasl }: KafkaConfig): Promise<BaseOptions> {
  const options = {
    clientId: 'metricmeta',
    retries: 0,
    timeout: 20_000,
    tls: tls && { ca: contentsOf(tls.ca_file), cert: contentsOf(tls.cert_file), key: contentsOf(tls.key_file) },
    tlsServerName: tls?.server_name,
    sasl: sasl && {
      mechanism: sasl.mechanism,
      username: sasl.username ?? (() => textOf(sasl.username_file!)),
      password: () => textOf(sasl.password_file),
    },
  };
  return { ...options, bootstrapBrokers: await quickestFirst(brokers, options) };
}

function causesOf(error: unknown): string[] {
  if (error instanceof AggregateError) return error.errors.flatMap(causesOf);
  if (error instanceof ProtocolError) return [`${error.apiId}: ${error.serverErrorMessage ?? error.message}`];
  if (!(error instanceof Error)) return [];
  return [[error.message.replace(/\.$/, ''), ...causesOf(error.cause)].join(': ')];
}

/** The library's own message is often no more than "failed 3 times". */
export function kafkaError(action: string, cause: unknown): Error {
  return new Error(`kafka: cannot ${action}: ${[...new Set(causesOf(cause))].join('; ')}`, { cause });
}

/** One client, made when it is needed and thrown away when it fails, with its connections and what it has cached. */
export class Renewed<Client extends { close(): Promise<void> }> {
  readonly #create: () => Promise<Client>;
  #client: Promise<Client> | undefined;

  constructor(create: () => Promise<Client>) {
    this.#create = create;
  }

  async use<Result>(action: string, work: (client: Client) => Promise<Result>): Promise<Result> {
    const client = (this.#client ??= this.#create());
    try {
      return await work(await client);
    } catch (error) {
      if (this.#client === client) void this.close();
      throw kafkaError(action, error);
    }
  }

  async close(): Promise<void> {
    const client = this.#client;
    this.#client = undefined;
    await client?.then((made) => made.close()).catch(() => {});
  }
}
