import { readFileSync } from 'node:fs';

const TIMEOUT_MS = 30_000;
const TOKEN_ADVICE = "pass a tenant's token with --token-file or in METRICMETA_TOKEN";

export interface Connection {
  url: string;
  tokenFile?: string;
}

function readToken(file: string | undefined): string {
  const token = (file === undefined ? (process.env.METRICMETA_TOKEN ?? '') : readFileSync(file, 'utf8')).trim();
  // Checked here, since fetch would put the token in its error.
  if (/[^ -~]/.test(token) || (file !== undefined && token === '')) {
    throw new Error(`${file ?? 'METRICMETA_TOKEN'} must hold one token, as one line of UTF-8 text`);
  }
  return token;
}

interface Request {
  method?: 'POST' | 'DELETE';
  /** A list repeats its parameter. */
  query?: Record<string, string | number | string[] | undefined>;
  body?: object;
}

/** Calls a collector's API as the token's DataID. */
export class ApiClient {
  readonly #url: string;
  readonly #headers: Record<string, string>;

  constructor({ url, tokenFile }: Connection) {
    const token = readToken(tokenFile);
    this.#url = url;
    this.#headers = token === '' ? {} : { authorization: `Bearer ${token}` };
  }

  /** `field` is one that the answer has, if it is a collector that gives it. */
  async request<Answer>(
    route: string,
    field: keyof Answer,
    { method, query = {}, body }: Request = {},
  ): Promise<Answer> {
    const pairs = Object.entries(query).flatMap(([name, given = []]) =>
      [given].flat().map((one) => [name, String(one)]),
    );
    const response = await fetch(
      `${this.#url}/api/v1/${route}?${new URLSearchParams(pairs as [string, string][]).toString()}`,
      {
        method,
        headers: { ...this.#headers, ...(body && { 'content-type': 'application/json' }) },
        body: body && JSON.stringify(body),
        signal: AbortSignal.timeout(TIMEOUT_MS),
      },
    ).catch((error: Error) => {
      const { code, message } = (error.cause ?? error) as NodeJS.ErrnoException;
      throw new Error(`cannot reach ${this.#url} (${message || code}); name a collector with --url or METRICMETA_URL`);
    });
    const answer = ((await response.json().catch(() => undefined)) ?? {}) as Answer & {
      message?: unknown;
      error?: unknown;
    };
    if (response.ok && answer[field] !== undefined) return answer;
    const message = typeof answer.message === 'string' ? answer.message : undefined;
    // The API's own 404, for a rule that is not there, has a message and nothing else.
    if (response.ok || (response.status === 404 && (message === undefined || answer.error !== undefined))) {
      throw new Error(`${this.#url} has no ${route.split('/')[0]}; use a collector's http port`);
    }
    const reason = response.status === 401 ? TOKEN_ADVICE : (message ?? response.statusText);
    throw new Error(`${this.#url} answered ${response.status}: ${reason}`);
  }
}
