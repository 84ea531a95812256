import { createSecureContext, type Server, type TlsOptions } from 'node:tls';
import { isDeepStrictEqual } from 'node:util';
import type { Logger } from 'pino';
import type { Config } from '../../contract/config.ts';
import { WatchedFile } from '../config/watched-file.ts';

type TlsConfig = NonNullable<Config['tls']>;

const POLL_MS = 1000;

/** The listeners' certificates. A renewed one serves new connections; one that does not load leaves the old in use. */
export class ServerTls {
  readonly #logger: Logger;
  readonly #servers: Server[] = [];
  #config!: TlsConfig;
  #read!: () => TlsOptions;
  #lastRead: TlsOptions;
  options: TlsOptions;

  constructor(config: TlsConfig, logger: Logger) {
    this.#logger = logger;
    this.configure(config);
    this.options = this.#lastRead = this.#read();
    setInterval(() => this.#poll(), POLL_MS).unref();
  }

  /** Throws if the files do not make a certificate. */
  configure(config: TlsConfig): void {
    if (isDeepStrictEqual(config, this.#config)) return;
    const asksForCertificates = config.client_ca_file !== undefined;
    // A running server cannot be told to start or stop asking, and must not seem to have been.
    if (this.#servers.length > 0 && asksForCertificates !== this.options.requestCert) {
      throw new Error('adding or removing tls.client_ca_file needs a restart');
    }
    const [cert, key] = [new WatchedFile(config.cert_file), new WatchedFile(config.key_file)];
    const ca = asksForCertificates ? new WatchedFile(config.client_ca_file!) : undefined;
    const read = (): TlsOptions => ({
      cert: cert.text,
      key: key.text,
      ca: ca?.text,
      requestCert: asksForCertificates,
      rejectUnauthorized: true,
    });
    try {
      createSecureContext(read());
    } catch (error) {
      throw new Error(`tls: ${config.cert_file} and ${config.key_file} do not load: ${(error as Error).message}`, {
        cause: error,
      });
    }
    this.#config = config;
    this.#read = read;
  }

  /** Keeps the certificate of a server that was made with `options` current. */
  follow<S extends Server>(server: S): S {
    this.#servers.push(server);
    return server;
  }

  #poll(): void {
    const options = this.#read();
    if (isDeepStrictEqual(options, this.#lastRead)) return;
    this.#lastRead = options;
    try {
      createSecureContext(options);
    } catch (error) {
      return this.#logger.error(
        { cause: (error as Error).message },
        'the new TLS certificate does not load; keeping the old',
      );
    }
    this.options = options;
    for (const server of this.#servers) server.setSecureContext(options);
    this.#logger.info('loaded a new TLS certificate');
  }
}
