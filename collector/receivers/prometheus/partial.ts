import type { Receipt } from '../../ingest/ingest.ts';

/** Tells a sender what was left out of a request whose other samples were kept. */
export function explainPartial({ samples, rejected }: Receipt): string {
  const refused = rejected.reduce((sum, cause) => sum + cause.samples, 0);
  return `samples kept: ${samples}, refused: ${refused}; ${rejected.map(({ message }) => message).join('; ')}`;
}
