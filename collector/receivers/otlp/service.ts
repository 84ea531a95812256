import { malformed, RequestError } from '../../wire/request-error.ts';
import type { Gateway } from '../gateway.ts';
import type { OtlpSender } from './convention.ts';
import { resourcesByToken } from './resources.ts';
import type { Signal } from './signals.ts';

/** An export call, whichever transport brought it. */
export interface ExportCall {
  token: string | undefined;
  address: string;
  body(): Promise<Buffer>;
}

export interface PartialSuccess {
  rejected: number;
  errorMessage: string;
}

const MAX_TOKENS_IN_REQUEST = 1000;

/**
 * Resolves once what was accepted is in the spool, and rejects with a `RequestError` if nothing was. A resource may
 * carry a token of its own, as bk-collector's senders' do, so one call can be for several tenants. `toProtobuf` is for
 * a body that is not protobuf; its result lasts until the next await.
 */
export async function exportSignal(
  call: ExportCall,
  signal: Signal,
  { tenants, ingest }: Gateway,
  toProtobuf?: (body: Buffer) => Buffer,
): Promise<PartialSuccess | undefined> {
  const caller = call.token === undefined ? undefined : tenants.writer(call.token);
  const { address } = call;
  const body = await call.body();

  let groups: Map<string, number[]>;
  try {
    groups = resourcesByToken(signal.reader.open(toProtobuf?.(body) ?? body));
  } catch (error) {
    // To a stranger, the missing token is the first thing that is wrong.
    tenants.writer(call.token);
    throw error;
  }
  if (groups.size === 0) tenants.writer(call.token);
  if (groups.size > MAX_TOKENS_IN_REQUEST) throw malformed(`a request holds over ${MAX_TOKENS_IN_REQUEST} tokens`);

  const admitted: [number[], OtlpSender][] = [];
  const refused: [number[], RequestError][] = [];
  for (const [token, resources] of groups) {
    try {
      const sender = token === '' ? (caller ?? tenants.writer(undefined)) : tenants.writer(token);
      admitted.push([resources, { tenant: sender.tenant, token: sender.token, appName: sender.appName, address }]);
    } catch (error) {
      if (!(error instanceof RequestError)) throw error;
      refused.push([resources, error]);
    }
  }
  if (admitted.length === 0 && refused.length > 0) throw refused[0]![1];
  // A retry repeats the whole request, so no part is kept while another is known to be refused.
  if (admitted.length > 1) for (const [, { tenant }] of admitted) ingest.checkAdmitted(tenant);

  const causes = refused.map(([resources, { message }]) => ({ points: signal.count(resources), message }));
  const receipts = await Promise.all(admitted.map(([resources, sender]) => signal.accept(resources, sender)));
  for (const { rejected } of receipts) causes.push(...rejected);
  if (causes.length === 0) return undefined;
  return {
    rejected: causes.reduce((sum, { points }) => sum + points, 0),
    errorMessage: [...new Set(causes.map(({ message }) => message))].join('; '),
  };
}
