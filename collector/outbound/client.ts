import type { Agent, IncomingHttpHeaders, IncomingMessage, OutgoingHttpHeaders } from 'node:http';
import type { RequestOptions } from 'node:https';
import { urlToHttpOptions } from 'node:url';
import type { BackendConfig } from '../../contract/backend.ts';
import { USER_AGENT } from '../../contract/release.ts';
import { WatchedFile } from '../config/watched-file.ts';
import { transportFor, type Transport } from './transport.ts';

export interface Reply {
  status: number;
  headers: IncomingHttpHeaders;
  /** The beginning of the body. */
  text: string;
}

/** A request that got no answer. */
export interface Failure {
  error: string;
  /** False only if no connection was made. */
  mayHaveArrived: boolean;
}

const KEPT_TEXT_LENGTH = 256;
/** Shorter than servers keep an idle connection, so that one is not closed just as we reuse it. */
const IDLE_TIMEOUT_MS = 4000;

const watch = (path: string | undefined): WatchedFile | undefined =>
  path === undefined ? undefined : new WatchedFile(path);

export type Endpoint = Pick<
  BackendConfig,
  'url' | 'basic_auth' | 'bearer_token_file' | 'tls' | 'headers' | 'tenant_header' | 'tenant_names' | 'timeout'
>;

/** Posts to one URL with its credentials. The constructor throws if a file of theirs cannot be read. */
export class HttpClient<Config extends Endpoint = Endpoint> {
  readonly config: Config;
  readonly #target: RequestOptions;
  readonly #transport: Transport;
  readonly #agent: Agent;
  readonly #files: Record<'password' | 'token' | 'ca' | 'cert' | 'key', WatchedFile | undefined>;

  constructor(config: Config) {
    const { url, basic_auth, bearer_token_file, tls } = (this.config = config);
    this.#files = {
      password: watch(basic_auth?.password_file),
      token: watch(bearer_token_file),
      ca: watch(tls.ca_file),
      cert: watch(tls.cert_file),
      key: watch(tls.key_file),
    };
    const parsed = new URL(url);
    this.#target = urlToHttpOptions(parsed);
    this.#transport = transportFor(parsed);
    this.#agent = new this.#transport.Agent({ keepAlive: true, timeout: IDLE_TIMEOUT_MS });
  }

  /**
   * Never rejects. Redirects are not followed, since they would carry credentials and data elsewhere. `onSent` is
   * called if the whole body is handed to the kernel, which may be after an early answer.
   */
  post(dataid: number, headers: OutgoingHttpHeaders, body: Uint8Array, onSent?: () => void): Promise<Reply | Failure> {
    const { timeout, tls } = this.config;
    const { ca, cert, key } = this.#files;
    return new Promise<Reply | Failure>((resolve) => {
      let isConnected = false;
      const request = this.#transport.request({
        ...this.#target,
        method: 'POST',
        agent: this.#agent,
        headers: { 'user-agent': USER_AGENT, ...this.#ownHeaders(dataid), ...headers, 'content-length': body.length },
        // The agent keeps connections apart by these, so a renewed certificate takes effect with the next request.
        ca: ca?.text,
        cert: cert?.text,
        key: key?.text,
        servername: tls.server_name,
        rejectUnauthorized: !tls.insecure_skip_verify,
      } as RequestOptions);
      const timer = setTimeout(() => request.destroy(new Error(`no answer within ${timeout} ms`)), timeout);
      request.on('close', () => clearTimeout(timer));
      request.on('socket', (socket) => {
        isConnected = request.reusedSocket;
        if (!isConnected)
          socket.once(this.#target.protocol === 'https:' ? 'secureConnect' : 'connect', () => (isConnected = true));
      });
      request.on('error', (error: NodeJS.ErrnoException) =>
        resolve({ error: error.message || String(error.code), mayHaveArrived: isConnected }),
      );
      // Node would close the connection with no event, and the request would never end.
      request.on('upgrade', (_response, socket) => {
        socket.destroy();
        resolve({ error: 'HTTP 101, a switch to another protocol', mayHaveArrived: true });
      });
      request.on('response', (response) => collect(response, resolve));
      request.end(body, onSent);
    }).catch((error: Error) => ({ error: error.message, mayHaveArrived: false }));
  }

  #ownHeaders(dataid: number): OutgoingHttpHeaders {
    const { headers, basic_auth, tenant_header, tenant_names } = this.config;
    const { password, token } = this.#files;
    const own: OutgoingHttpHeaders = { ...headers };
    if (token !== undefined) own.authorization = `Bearer ${token.text.trim()}`;
    if (password !== undefined) {
      own.authorization = `Basic ${Buffer.from(`${basic_auth!.username}:${password.text.trim()}`).toString('base64')}`;
    }
    if (tenant_header !== undefined) own[tenant_header] = tenant_names[dataid] ?? String(dataid);
    return own;
  }

  /** Ends requests under way, too. */
  close(): void {
    this.#agent.destroy();
  }
}

/** The status is the answer, so a body that breaks off changes nothing. */
function collect(response: IncomingMessage, resolve: (reply: Reply) => void): void {
  let text = '';
  response.setEncoding('utf8');
  response.on('data', (chunk: string) => (text = (text + chunk).slice(0, KEPT_TEXT_LENGTH)));
  response.on('error', () => {});
  response.on('close', () => resolve({ status: response.statusCode!, headers: response.headers, text: text.trim() }));
}
