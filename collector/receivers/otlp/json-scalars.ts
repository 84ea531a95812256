/** Turns the JSON form of each protobuf scalar into its wire form. https://protobuf.dev/programming-guides/json/ */
import type { JsonReader } from '../../wire/json-reader.ts';
import type { ProtoWriter } from '../../wire/proto-writer.ts';

/** Writes the scalar that `json` has just read, without a tag. Returns false if it is not of this type. */
export type ScalarWriter = (json: JsonReader, out: ProtoWriter) => boolean;

const TWO_TO_32 = 0x1_0000_0000;
/** A double holds any number of this many digits exactly. */
const EXACT_DIGITS = 15;
const MAX_NUMBER_LENGTH = 400;
const DECIMAL = /^-?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?$/;
const HEX = /^[\da-f]*$/i;
const BASE64 = /^[\w+/-]*={0,2}$/;

/** The value of a short run of digits with at most one point, or NaN for anything else. */
function plainDecimal(bytes: Buffer, start: number, end: number, mayHavePoint: boolean): number {
  if (end === start || end - start > EXACT_DIGITS) return NaN;
  let digits = 0;
  let scale = 0;
  for (let at = start; at < end; at++) {
    const digit = bytes[at]! - 0x30;
    if (digit >= 0 && digit <= 9) {
      digits = digits * 10 + digit;
      scale *= 10;
    } else if (bytes[at] === 0x2e && mayHavePoint && scale === 0 && at > start && at < end - 1) {
      scale = 1;
    } else {
      return NaN;
    }
  }
  // Both are exact, so the quotient is rounded once, as a parser would round it.
  return scale === 0 ? digits : digits / scale;
}

/** An integer in any spelling: bare or quoted, and with a fraction or exponent that leaves it whole. */
function wideInteger(json: JsonReader): bigint | undefined {
  if (json.end - json.start > MAX_NUMBER_LENGTH) return undefined;
  const text = json.text();
  if (/^-?\d+$/.test(text)) return BigInt(text);
  const [, whole, fraction = '', exponent = '0'] = /^(-?\d+)(?:\.(\d+))?(?:[eE]([+-]?\d{1,2}))?$/.exec(text) ?? [];
  if (whole === undefined) return undefined;
  const scaled = BigInt(whole + fraction) * 10n ** BigInt(Math.max(Number(exponent), 0));
  const divisor = 10n ** BigInt(fraction.length - Math.min(Number(exponent), 0));
  return scaled % divisor === 0n ? scaled / divisor : undefined;
}

function integer(
  bits: number,
  isSigned: boolean,
  write: (out: ProtoWriter, value: number | bigint) => void,
): ScalarWriter {
  const min = isSigned ? -(2n ** BigInt(bits - 1)) : 0n;
  const max = min + 2n ** BigInt(bits) - 1n;
  const maxNumber = Number(max);
  return (json, out) => {
    const small = plainDecimal(json.bytes, json.start, json.end, false);
    const value = small <= maxNumber ? small : wideInteger(json);
    if (value === undefined || (typeof value === 'bigint' && (value < min || value > max))) return false;
    write(out, value);
    return true;
  };
}

function writeVarint(out: ProtoWriter, value: number | bigint): void {
  if (typeof value === 'number') return out.varint(value);
  let rest = BigInt.asUintN(64, value);
  for (; rest >= 0x80n; rest >>= 7n) out.byte(Number(rest & 0x7fn) | 0x80);
  out.byte(Number(rest));
}

function writeFixed64(out: ProtoWriter, value: number | bigint): void {
  const at = out.reserve(8);
  if (typeof value === 'bigint') return out.view.setBigUint64(at, value, true);
  out.view.setUint32(at, value % TWO_TO_32, true);
  out.view.setUint32(at + 4, value / TWO_TO_32, true);
}

const anyFixed64 = integer(64, false, writeFixed64);
const LOW_DIGITS = 6;

/** Nanosecond times are most of a request's numbers, so they are split at the millisecond and need no BigInt. */
const fixed64: ScalarWriter = (json, out) => {
  const { bytes, start, end } = json;
  if (end - start !== 19) return anyFixed64(json, out);
  const millis = plainDecimal(bytes, start, end - LOW_DIGITS, false);
  const nanos = plainDecimal(bytes, end - LOW_DIGITS, end, false);
  if (Number.isNaN(millis + nanos)) return anyFixed64(json, out);
  const low = (millis % TWO_TO_32) * 1e6 + nanos;
  const at = out.reserve(8);
  out.view.setUint32(at, low % TWO_TO_32, true);
  out.view.setUint32(at + 4, Math.floor(millis / TWO_TO_32) * 1e6 + Math.floor(low / TWO_TO_32), true);
  return true;
};

const double: ScalarWriter = (json, out) => {
  let value = plainDecimal(json.bytes, json.start, json.end, true);
  if (Number.isNaN(value)) {
    const text = json.text();
    value = Number(text);
    if (!(DECIMAL.test(text) ? Number.isFinite(value) : /^(NaN|-?Infinity)$/.test(text))) return false;
  }
  const at = out.reserve(8);
  out.view.setFloat64(at, value, true);
  return true;
};

const bool: ScalarWriter = (json, out) => {
  const value = ['false', 'true'].indexOf(json.text());
  if (value >= 0) out.byte(value);
  return value >= 0;
};

function writeBytes(out: ProtoWriter, bytes: Buffer): void {
  out.varint(bytes.length);
  const at = out.reserve(bytes.length);
  out.bytes.set(bytes, at);
}

const string: ScalarWriter = (json, out) => {
  if (json.hasEscapes) {
    writeBytes(out, Buffer.from(json.text()));
  } else {
    out.varint(json.end - json.start);
    out.append(json, json.start, json.end);
  }
  return json.isQuoted;
};

const base64: ScalarWriter = (json, out) => {
  const text = json.text();
  writeBytes(out, Buffer.from(text, 'base64'));
  return json.isQuoted && BASE64.test(text);
};

/**
 * OTLP writes ids in hex. Encoders that know only protobuf's rules write base64, which for 8 or 16 bytes ends in "=".
 * Any other string is no id, as OTLP asks: loggers put a UUID, "0" or "-" there.
 */
export const traceOrSpanId: ScalarWriter = (json, out) => {
  const text = json.text();
  if (text.length % 2 === 0 && HEX.test(text)) writeBytes(out, Buffer.from(text, 'hex'));
  else if (text.endsWith('=') && BASE64.test(text)) writeBytes(out, Buffer.from(text, 'base64'));
  else out.varint(0);
  return json.isQuoted;
};

const int32 = integer(32, true, writeVarint);

/** OTLP forbids senders to name an enum's value, but they do. */
export function enumeration(names: readonly string[]): ScalarWriter {
  return (json, out) => {
    const value = json.isQuoted ? names.indexOf(json.text()) : -1;
    if (value < 0) return int32(json, out);
    out.varint(value);
    return true;
  };
}

const fixed32 = integer(32, false, (out, value) => {
  const at = out.reserve(4);
  out.view.setUint32(at, Number(value), true);
});

export const SCALARS: Readonly<Record<string, ScalarWriter>> = {
  string,
  bytes: base64,
  bool,
  double,
  int32,
  uint32: integer(32, false, writeVarint),
  sint32: integer(32, true, (out, value) => out.signedVarint(Number(value))),
  int64: integer(64, true, writeVarint),
  uint64: integer(64, false, writeVarint),
  fixed32,
  fixed64,
  sfixed64: integer(64, true, writeFixed64),
};
