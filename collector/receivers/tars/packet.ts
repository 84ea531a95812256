/** Tars's RequestPacket and ResponsePacket. */
import { malformed } from '../../wire/request-error.ts';
import { bytes, frame, int, LENGTH_BYTES, map, string, stringMap } from './encoding.ts';
import { TOKEN_KEY } from './names.ts';
import type { TarsReader } from './reader.ts';

const Version = { Tars: 1, OldTup: 2, Tup: 3 } as const;
const ONE_WAY = 1;

/** Tars's own codes, but for `Denied`: it has none for that, and this is bk-collector's. */
export const Result = {
  Success: 0,
  Denied: 1,
  DecodeError: -1,
  NoFunction: -3,
  NoServant: -4,
  Overload: -9,
  UnknownError: -99,
} as const;

const NO_BYTES = Buffer.alloc(0);

/** A request. Its fields are filled in as they are read, so that even a broken one is answered under its id. */
export class Call {
  version: number = Version.Tars;
  isOneWay = false;
  id = 0;
  servant = '';
  method = '';
  /** From the request's context. */
  token: string | undefined;
  #arguments: Buffer = NO_BYTES;
  #maxDepth = 0;

  read(reader: TarsReader, framed: Buffer, maxDepth: number): void {
    this.#maxDepth = maxDepth;
    reader.open(framed.subarray(LENGTH_BYTES), maxDepth);
    this.version = reader.int(1);
    this.isOneWay = reader.int(2) === ONE_WAY;
    this.id = reader.int(4) | 0;
    this.servant = reader.string(5);
    this.method = reader.string(6);
    this.#arguments = reader.buffer(7);
    for (let left = reader.has(9) ? reader.enterMap(9) : 0; left > 0; left--) {
      const key = reader.string(0);
      const value = reader.string(1);
      if (key === TOKEN_KEY && value !== '') this.token = value;
    }
    if (this.version !== Version.Tars && this.version !== Version.Tup) {
      throw malformed(`protocol version ${this.version} is not supported; use 1 (TARS) or 3 (TUP)`);
    }
  }

  /** Opens the reader on an argument, and returns the tag that it has there. TUP goes by name, and TARS by tag. */
  openArgument(reader: TarsReader, tag: number, name: string): number {
    reader.open(this.#arguments, this.#maxDepth);
    if (this.version === Version.Tars) return tag;
    for (let left = reader.enterMap(0); left > 0; left--) {
      const isWanted = reader.string(0) === name;
      const value = reader.buffer(1);
      if (!isWanted) continue;
      reader.open(value, this.#maxDepth);
      return 0;
    }
    throw malformed(`the argument ${name} is missing`);
  }

  /** So that a call which waits for its answer does not keep its whole frame in memory. */
  releaseArguments(): void {
    this.#arguments = NO_BYTES;
  }

  /** `hasValue` says whether the function returns its usual 0; a ping and a failure return nothing. */
  answer(result: number, description: string, hasValue: boolean): Buffer {
    if (this.version === Version.Tup || this.version === Version.OldTup) {
      return this.#tupAnswer(result, description, hasValue);
    }
    const fields = [int(1, Version.Tars), NORMAL_CALL, int(3, this.id), NO_FLAGS, int(5, result)];
    fields.push(hasValue ? RETURNED_ZERO : RETURNED_NOTHING, NO_STATUS);
    if (description !== '') fields.push(string(8, description));
    return frame(fields);
  }

  /** TUP is answered in the form of a request, with the result in its status. */
  #tupAnswer(result: number, description: string, hasValue: boolean): Buffer {
    const returned = (hasValue ? ['', 'tars_ret'] : []).map((name) => [string(0, name), bytes(1, int(0, 0))] as const);
    return frame([
      int(1, this.version),
      NORMAL_CALL,
      int(3, 0),
      int(4, this.id),
      string(5, this.servant),
      string(6, this.method),
      bytes(7, map(0, returned)),
      int(8, 0),
      stringMap(9, {}),
      stringMap(10, { STATUS_RESULT_CODE: String(result), STATUS_RESULT_DESC: description }),
    ]);
  }
}

const NORMAL_CALL = int(2, 0);
const NO_FLAGS = int(4, 0);
const RETURNED_ZERO = bytes(6, int(0, 0));
const RETURNED_NOTHING = bytes(6, NO_BYTES);
const NO_STATUS = stringMap(7, {});

/** Sent unasked, to make a sender open a new connection. */
export const RECONNECT_NOTICE = new Call().answer(Result.Success, '_reconnect_', false);
