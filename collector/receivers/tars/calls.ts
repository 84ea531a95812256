import type { TarsConfig } from '../../../contract/tars-config.ts';
import type { Receipt } from '../../ingest/ingest.ts';
import { quote, RequestError } from '../../wire/request-error.ts';
import type { Gateway } from '../gateway.ts';
import { Call, Result } from './packet.ts';
import type { Peer } from './peer.ts';
import { PropertyServant } from './property.ts';
import { TarsReader } from './reader.ts';
import { StatServant } from './stat.ts';

const PROTOCOL = 'tars';
const PING = 'tars_ping';
const STAT = 'tarsstat.StatObj';
const PROPERTY = 'tarsproperty.PropertyObj';
/** bk-collector's, and the one that reporters use unless told otherwise. */
const APPLICATIONS = ['collector', 'tars'];

const RESULTS_BY_STATUS: Record<number, number> = {
  400: Result.DecodeError,
  401: Result.Denied,
  403: Result.Denied,
  404: Result.NoServant,
  405: Result.NoFunction,
  408: Result.DecodeError,
  413: Result.DecodeError,
  429: Result.Overload,
  503: Result.Overload,
};

type Method = (call: Call, peer: Peer) => Promise<Receipt[]>;

/** Runs the call in a frame, and words its answer. A one-way call has none. */
export class Calls {
  readonly #gateway: Gateway;
  readonly #reader = new TarsReader();
  readonly #stat: StatServant;
  readonly #servants = new Map<string, Map<string, Method>>();

  constructor(gateway: Gateway, config: () => TarsConfig) {
    this.#gateway = gateway;
    const stat = (this.#stat = new StatServant(gateway, this.#reader, config));
    const property = new PropertyServant(gateway, this.#reader);
    const nothing: Method = () => Promise.resolve([]);
    const servants: Record<string, Record<string, Method>> = {
      [STAT]: { reportMicMsg: (call, peer) => stat.report(call, peer), reportSampleMsg: nothing },
      [PROPERTY]: { reportPropMsg: (call, peer) => property.report(call, peer) },
    };
    for (const [name, methods] of Object.entries(servants)) {
      for (const application of APPLICATIONS) {
        this.#servants.set(`${application}.${name}`, new Map(Object.entries({ ...methods, [PING]: nothing })));
      }
    }
  }

  /** Never rejects. The frame has been read by the time this returns. */
  run(frame: Buffer, peer: Peer): Promise<Buffer | undefined> {
    const startedMs = performance.now();
    const call = new Call();
    try {
      call.read(this.#reader, frame, this.#gateway.limits().max_nesting);
      return this.#methodOf(call)(call, peer).then(
        (receipts) => this.#success(call, receipts, startedMs),
        (error: unknown) => this.#refusal(call, error, startedMs),
      );
    } catch (error) {
      return Promise.resolve(this.#refusal(call, error, startedMs));
    } finally {
      call.releaseArguments();
    }
  }

  /** The answer to a frame of which only the start has come. */
  refuse(start: Buffer, error: unknown, startedMs: number): Buffer | undefined {
    const call = new Call();
    try {
      call.read(this.#reader, start, this.#gateway.limits().max_nesting);
    } catch {
      // As expected, it is cut short. What came before the cut is enough to address the answer.
    }
    return this.#refusal(call, error, startedMs);
  }

  drain(): Promise<unknown> {
    return this.#stat.windows.drain();
  }

  #methodOf({ servant, method }: Call): Method {
    const methods = this.#servants.get(servant);
    // The servant's name is not repeated, since a sender may have put its token there.
    if (methods === undefined) throw new RequestError(404, `no such servant; use tars.${STAT} or tars.${PROPERTY}`);
    const found = methods.get(method);
    if (found === undefined) throw new RequestError(405, `${servant} has no function ${quote(method)}`);
    return found;
  }

  #success(call: Call, receipts: Receipt[], startedMs: number): Buffer | undefined {
    this.#gateway.requests.answered(PROTOCOL, 200, startedMs);
    if (call.isOneWay) return undefined;
    const leftOut = new Set(receipts.flatMap(({ rejected }) => rejected.map(({ message }) => message)));
    return call.answer(Result.Success, [...leftOut].join('; '), call.method !== PING);
  }

  #refusal(call: Call, caught: unknown, startedMs: number): Buffer | undefined {
    const { requests } = this.#gateway;
    const { statusCode, message } = requests.refusalFor(PROTOCOL, caught);
    requests.answered(PROTOCOL, statusCode, startedMs);
    return call.isOneWay
      ? undefined
      : call.answer(RESULTS_BY_STATUS[statusCode] ?? Result.UnknownError, message, false);
  }
}
