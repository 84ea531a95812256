/** Tars calls as objects, and a small client. */
import { once } from 'node:events';
import { connect } from 'node:net';
import { connect as connectSecurely } from 'node:tls';
import { bytes, frame, head, int, map, string, stringMap, Type } from '../../collector/receivers/tars/encoding.ts';
import { TarsReader } from '../../collector/receivers/tars/reader.ts';
import { tokenOf } from './collector.ts';

export const STAT = 'collector.tarsstat.StatObj';
export const PROPERTY = 'collector.tarsproperty.PropertyObj';

export const struct = (tag: number, fields: Buffer[]) =>
  Buffer.concat([head(tag, Type.StructBegin), ...fields, head(0, Type.StructEnd)]);
export const list = (tag: number, items: Buffer[]) =>
  Buffer.concat([head(tag, Type.List), int(0, items.length), ...items]);

/** `buckets` lists `[upper bound in ms, own count]`. */
function statEntry({
  caller = 'Shop.Cart',
  callee = 'Shop.Pay',
  method = 'pay',
  callerIp = '',
  calleeIp = '',
  port = 9000,
  code = 0,
  success = 0,
  timeout = 0,
  exception = 0,
  buckets = [],
  totalMs = 0,
}) {
  const names = [caller, callee, method, callerIp, calleeIp].map((text, tag) => string(tag, text));
  const counts = [success, timeout, exception].map((count, tag) => int(tag, count));
  const intervals = map(
    3,
    buckets.map(([bound, count]) => [int(0, bound), int(1, count)]),
  );
  return [
    struct(0, [...names, int(5, port), int(6, code)]),
    struct(1, [...counts, intervals, int(4, totalMs), int(5, 0), int(6, 0)]),
  ];
}

/** `values` maps a policy to its value, such as `{ Sum: 5, Distr: '10|1,100|2' }`. */
function propertyEntry({ module = 'Shop.Cart', ip = '', name, container = '', values }) {
  const infos = Object.entries(values).map(([policy, value]) =>
    struct(0, [string(0, policy), string(1, String(value))]),
  );
  return [
    struct(0, [string(0, module), string(1, ip), string(2, name), string(6, container)]),
    struct(1, [list(0, infos)]),
  ];
}

export function statCall(entries, { isFromClient = true } = {}) {
  const args = Buffer.concat([map(1, entries.map(statEntry)), int(2, Number(isFromClient))]);
  return { servant: STAT, method: 'reportMicMsg', args };
}

export function propertyCall(entries) {
  return { servant: PROPERTY, method: 'reportPropMsg', args: map(1, entries.map(propertyEntry)) };
}

/** The context holds the token of `dataid`, or `token`; an empty one is none. */
export function requestFrame(
  { servant, method, args = Buffer.alloc(0) },
  { id = 1, version = 1, isOneWay = false, dataid = 1001, token = tokenOf(dataid) } = {},
) {
  return frame([
    ...[version, Number(isOneWay), 0, id].map((value, index) => int(index + 1, value)),
    string(5, servant),
    string(6, method),
    bytes(7, args),
    int(8, 3000),
    stringMap(9, { 'X-BK-TOKEN': token }),
    stringMap(10, {}),
  ]);
}

const reader = new TarsReader();

export function readAnswer(framed: Buffer) {
  reader.open(framed.subarray(4), 32);
  return { id: reader.int(3), result: reader.int(5), description: reader.string(8, ''), hex: framed.toString('hex') };
}

export class TarsClient {
  socket;
  /** Every answer so far: `{ id, result, description, hex }`. */
  readonly answers = [];
  closed: Promise<unknown>;
  readonly #waiting = new Map();
  #lastId = 0;

  /** `tls` holds the options of a TLS connection. */
  static async connect(collector, { tls } = {}) {
    const { hostname, port } = new URL(`tcp://${collector.listen.tars}`);
    const options = { host: hostname.replace(/^\[|\]$/g, ''), port: Number(port), noDelay: true };
    const client = new TarsClient();
    const socket = (client.socket = tls ? connectSecurely({ ...options, ...tls }) : connect(options));
    let unread = Buffer.alloc(0);
    socket.on('data', (chunk) => {
      unread = Buffer.concat([unread, chunk]);
      for (let length; unread.length >= 4 && unread.length >= (length = unread.readUInt32BE());) {
        const answer = readAnswer(unread.subarray(0, length));
        unread = unread.subarray(length);
        client.answers.push(answer);
        client.#waiting.get(answer.id)?.resolve(answer);
        client.#waiting.delete(answer.id);
      }
    });
    client.closed = new Promise((resolve) => socket.on('error', () => {}).on('close', resolve)).then(() => {
      for (const { reject } of client.#waiting.values()) reject(new Error('the connection closed with no answer'));
    });
    await once(socket, tls ? 'secureConnect' : 'connect');
    return client;
  }

  /** Sends a `statCall` or `propertyCall`, with the options of `requestFrame`, and resolves to its answer. */
  call(call, options = {}) {
    const id = ++this.#lastId;
    return this.send(requestFrame(call, { id, ...options }), id);
  }

  /** Sends bytes as they are, and resolves to the answer that has this id. */
  send(framed: Buffer, id: number) {
    const waiting = Promise.withResolvers();
    this.#waiting.set(id, waiting);
    this.socket.write(framed);
    return waiting.promise;
  }

  close() {
    this.socket.destroy();
  }
}

/** One call on a connection of its own. */
export async function callTars(collector, call, options = {}) {
  const client = await TarsClient.connect(collector, options);
  try {
    return await client.call(call, options);
  } finally {
    client.close();
  }
}
