/** Keeps the sender's token out of the text of spans and log records. */
import { cutToBytes } from '../wire/cut-text.ts';
import type { Batch } from './batch.ts';
import type { BatchBuilder } from './builder.ts';

/** A shorter token could well be part of ordinary text. */
const MIN_SECRET_BYTES = 16;

/** Spans and logs quote URLs and headers, so a token may stand inside any longer text. */
export function maskToken({ text: { bytes } }: Batch, token: string): void {
  const secret = Buffer.from(token);
  if (secret.length < MIN_SECRET_BYTES) return;
  for (let at = bytes.indexOf(secret); at >= 0; at = bytes.indexOf(secret, at + secret.length)) {
    bytes.fill('*', at, at + secret.length);
  }
}

/** Cuts to the length of a label's value. It masks first, since `maskToken` would not find a token cut short. */
export function cutEventText(text: string, { token, limits }: BatchBuilder['rules']): string {
  const tokenBytes = Buffer.byteLength(token);
  const masked = tokenBytes < MIN_SECRET_BYTES ? text : text.replaceAll(token, '*'.repeat(tokenBytes));
  return cutToBytes(masked, limits.max_label_value_bytes);
}
