import { useEffect, useState } from 'preact/hooks';

/** The token lasts as long as the tab, and travels only in a header. */
const TOKEN_KEY = 'metricmeta.token';

export const hasToken = (): boolean => sessionStorage.getItem(TOKEN_KEY) !== null;

export function setToken(token: string | undefined): void {
  if (token === undefined) sessionStorage.removeItem(TOKEN_KEY);
  else sessionStorage.setItem(TOKEN_KEY, token.trim());
}

export class ApiError extends Error {
  /** 0 if there was no answer. */
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

/** Relative, so that the page also works under a proxy's path prefix. */
export function apiUrl(route: string, parameters: Record<string, string> = {}): string {
  return `api/v1/${route}?${new URLSearchParams(parameters).toString()}`;
}

export async function get<Answer>(url: string, signal?: AbortSignal): Promise<Answer> {
  const token = sessionStorage.getItem(TOKEN_KEY);
  const headers: HeadersInit = token === null ? {} : { authorization: `Bearer ${token}` };
  const response = await fetch(url, { headers, signal }).catch(() => undefined);
  const body: unknown = await response?.json().catch(() => undefined);
  if (response?.ok && body !== undefined) return body as Answer;
  const message = (body as { message?: string } | undefined)?.message ?? 'the collector did not answer';
  throw new ApiError(response?.status ?? 0, message);
}

export interface Loaded<Answer> {
  /** The last answer stays until the next arrives, so that typing does not flicker. */
  answer?: Answer;
  error?: ApiError;
  /** Whether `answer` or `error` belongs to an earlier URL. */
  stale: boolean;
  reload: () => void;
}

export function useApi<Answer>(url: string, delayMs = 0): Loaded<Answer> {
  const [state, setState] = useState<{ url?: string; answer?: Answer; error?: ApiError }>({});
  const [attempt, setAttempt] = useState(0);
  useEffect(() => {
    const abort = new AbortController();
    async function load(): Promise<void> {
      const outcome = await get<Answer>(url, abort.signal).then(
        (answer) => ({ answer }),
        (error: ApiError) => ({ error }),
      );
      if (!abort.signal.aborted) setState({ url, ...outcome });
    }
    const timer = setTimeout(() => void load(), state.url === undefined ? 0 : delayMs);
    return () => {
      clearTimeout(timer);
      abort.abort();
    };
  }, [url, attempt]);
  return { ...state, stale: state.url !== url, reload: () => setAttempt((count) => count + 1) };
}

/** Like `useApi`, with the pages that have been asked for so far. `more` is there while another may follow. */
export function usePages<Page extends { next_cursor?: string }>(
  url: string,
  delayMs = 0,
): Loaded<Page> & { pages: Page[]; more?: () => void } {
  const first = useApi<Page>(url, delayMs);
  const [later, setLater] = useState<{ after?: Page; pages: Page[]; error?: ApiError }>({ pages: [] });
  const rest = later.after === first.answer ? later : { pages: [] };
  const pages = first.answer === undefined ? [] : [first.answer, ...rest.pages];
  const cursor = pages.at(-1)?.next_cursor;
  const more = (): void =>
    void get<Page>(`${url}&cursor=${cursor}`).then(
      (page) => setLater({ after: first.answer, pages: [...rest.pages, page] }),
      (error: ApiError) => setLater({ after: first.answer, pages: rest.pages, error }),
    );
  return { ...first, error: first.error ?? rest.error, pages, more: cursor && !first.stale ? more : undefined };
}
