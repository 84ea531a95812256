import type { Push } from '../http.ts';

/** A parameter of the request's `Content-Type`, by its name in lower case. */
export function contentTypeParameter({ headers }: Push, name: string): string | undefined {
  for (const parameter of (headers['content-type'] ?? '').split(';').slice(1)) {
    const [key = '', value = ''] = parameter.split('=', 2);
    if (key.trim().toLowerCase() === name) return value.trim().replace(/^"(.*)"$/, '$1');
  }
  return undefined;
}
