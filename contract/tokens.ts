import { hash } from 'node:crypto';

/** Space around a token is no part of it: `echo` and editors leave a newline in files and Secrets. */
export function tokenDigest(token: string): string {
  return hash('sha256', token.trim());
}
