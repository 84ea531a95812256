import type { Description } from '../batch/meaning.ts';
import type { Rows } from './rows.ts';

/** Writes one version of remote write. */
export interface Encoder {
  readonly version: 1 | 2;
  readonly headers: Readonly<Record<string, string>>;
  /** Takes rows until they end or the request passes `maxBytes` unpacked. Returns the body, which the caller owns. */
  encode(rows: Rows, descriptions: readonly Description[], maxBytes: number): Buffer;
}
