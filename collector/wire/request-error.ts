/** Why a whole request is refused. The status is HTTP's; other transports translate it. Senders see the message. */
export class RequestError extends Error {
  readonly statusCode: number;
  /** Names the cause in metrics and status. */
  readonly reason: string;
  /** Set when the same request may succeed later. */
  readonly retryAfterSec: number | undefined;

  constructor(statusCode: number, message: string, { reason = 'invalid_request', retryAfterSec }: Details = {}) {
    super(message);
    this.statusCode = statusCode;
    this.reason = reason;
    this.retryAfterSec = retryAfterSec;
  }
}

interface Details {
  reason?: string;
  retryAfterSec?: number;
}

export function tooLarge(message: string): RequestError {
  return new RequestError(413, message, { reason: 'too_large' });
}

export function malformed(message: string): RequestError {
  return new RequestError(400, message);
}

const QUOTED_LENGTH = 80;

/** A sender's text, made short and printable for an error message. */
export function quote(text: string): string {
  return JSON.stringify(text.length > QUOTED_LENGTH ? `${text.slice(0, QUOTED_LENGTH)}…` : text);
}
