import { WrittenHeader } from '../wire/remote-write.ts';
import type { Failure, Reply } from '../outbound/client.ts';

/** What a backend's answer means for the samples that it was sent. */
export type Verdict =
  | { kind: 'stored' }
  /** It kept `written` of them and will never take the rest. */
  | { kind: 'partial'; written: number; message: string }
  /** It may take some of them in smaller requests. */
  | { kind: 'refused' | 'too_large'; message: string }
  | { kind: 'retry'; mayHaveArrived: boolean; retryAfterMs: number; message: string }
  /** It does not speak version 2. */
  | { kind: 'downgrade'; message: string };

/** These say that the backend or our config is wrong, not the samples, so dropping them would be a loss. */
const RETRIED = new Set([401, 403, 404, 405, 407, 408, 415, 429]);
const MAX_RETRY_AFTER_MS = 3_600_000;

export function judge(reply: Reply | Failure, version: 1 | 2, samples: number): Verdict {
  if ('error' in reply)
    return { kind: 'retry', mayHaveArrived: reply.mayHaveArrived, retryAfterMs: 0, message: reply.error };
  const { status, headers } = reply;
  // A refusal of credentials may repeat them.
  const message = `HTTP ${status} ${status === 401 || status === 403 ? '' : reply.text}`.trim();
  const isCounted = Object.values(WrittenHeader).some((header) => header in headers);
  const written = Math.min(
    samples,
    (Number(headers[WrittenHeader.Samples]) || 0) + (Number(headers[WrittenHeader.Histograms]) || 0),
  );

  if (status >= 200 && status < 300) {
    if (version === 1 || written === samples) return { kind: 'stored' };
    // A version 1 receiver finds no series in a version 2 request, and says that all is well.
    if (!isCounted) return { kind: 'downgrade', message: `${message}, with no count of what was written` };
    return { kind: 'partial', written, message: `${message}, but only ${written} of ${samples} samples were written` };
  }
  // A version 1 receiver may say 400 where it means 415. One of version 2 gives counts with every 400.
  if (version === 2 && (status === 415 || (status === 400 && !isCounted))) return { kind: 'downgrade', message };
  if (status === 413) return { kind: 'too_large', message };
  if (status >= 400 && status < 500 && !RETRIED.has(status)) {
    return written > 0 ? { kind: 'partial', written, message } : { kind: 'refused', message };
  }
  const mayHaveArrived = status >= 500 && status !== 503;
  return { kind: 'retry', mayHaveArrived, retryAfterMs: retryAfterMs(headers), message };
}

/** For exemplars sent in version 1 to a backend of version 2. One that takes only version 2 must not hold up samples. */
export function judgeExemplars(reply: Reply | Failure, series: number): Verdict {
  const verdict = judge(reply, 1, series);
  if (verdict.kind === 'stored' || 'error' in reply || ![400, 415].includes(reply.status)) return verdict;
  return {
    kind: 'partial',
    written: 0,
    message: `${verdict.message}, to version 1 with exemplars that have no sample`,
  };
}

function retryAfterMs({ 'retry-after': header = '', date = '' }: Reply['headers']): number {
  // A date is by the backend's clock, which may not agree with ours.
  const nowMs = Date.parse(date) || Date.now();
  const waitMs = /^\d+(\.\d+)?$/.test(header) ? Number(header) * 1000 : Date.parse(header) - nowMs;
  return waitMs > 0 ? Math.min(waitMs, MAX_RETRY_AFTER_MS) : 0;
}
