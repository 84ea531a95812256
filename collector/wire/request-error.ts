/** Why a whole request is refused. The status is HTTP's; other transports translate it. Senders see the message. */
export class RequestError extends Error {
  readonly statusCode: number;
  /** Set when the same request may succeed later. */
  readonly retryAfterSec: number | undefined;

  constructor(statusCode: number, message: string, retryAfterSec?: number) {
    super(message);
    this.statusCode = statusCode;
    this.retryAfterSec = retryAfterSec;
  }
}

export function malformed(message: string): RequestError {
  return new RequestError(400, message);
}

const QUOTED_LENGTH = 80;

/** A sender's text, made short and printable for an error message. */
export function quote(text: string): string {
  return JSON.stringify(text.length > QUOTED_LENGTH ? `${text.slice(0, QUOTED_LENGTH)}…` : text);
}
