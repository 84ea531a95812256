/** The kinds of value that config files and custom resources have in common. */
import { z } from 'zod';

const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };
const DURATION = /^(?:0|(?:\d+(?:\.\d+)?(?:ms|s|m|h|d))+)$/;
const DURATION_ADVICE = 'use a number and one of ms, s, m, h or d, such as "90s" or "1h30m"';

function toMilliseconds(text: string): number {
  let total = 0;
  for (const [, amount, unit] of text.matchAll(/([\d.]+)([a-z]+)/g)) total += Number(amount) * UNIT_MS[unit!]!;
  return Math.round(total);
}

/** Written as "1m30s", read as milliseconds. */
export const duration = z
  .union([z.string().regex(DURATION, DURATION_ADVICE), z.literal(0)], DURATION_ADVICE)
  .transform((text) => toMilliseconds(String(text)))
  .meta({ typeName: 'duration' });

export const positiveDuration = duration.refine((ms) => ms > 0, 'must be longer than 0').meta({ typeName: 'duration' });

const UNIT_BYTES: Record<string, number> = { '': 1, k: 1e3, m: 1e6, g: 1e9, ki: 2 ** 10, mi: 2 ** 20, gi: 2 ** 30 };
const BYTE_SIZE = /^(\d+(?:\.\d+)?) ?([kKMG]i?)?B?$/;
const BYTE_SIZE_ADVICE = 'use a number of bytes or a size such as "64MiB"';

function toBytes(size: string | number): number {
  const [, amount, unit = ''] = BYTE_SIZE.exec(String(size))!;
  return Math.floor(Number(amount) * UNIT_BYTES[unit.toLowerCase()]!);
}

/** Written as 4096, "256KiB" or "64Mi", read as bytes. */
export const byteSize = z
  .union([z.int().nonnegative(), z.string().regex(BYTE_SIZE, BYTE_SIZE_ADVICE)], BYTE_SIZE_ADVICE)
  .transform(toBytes)
  .refine((bytes) => bytes > 0, 'must be more than 0 bytes')
  .meta({ typeName: 'size' });

export const dataId = z.int32().min(1);

/** A file or folder. The loader resolves a relative one against the folder of the file that names it. */
export const path = z.string().min(1).meta({ typeName: 'path' });

/** A pattern in which `*` stands for any run of characters and `?` for one. */
export const glob = z.string().min(1).max(256);

export const httpUrl = z
  .url({ protocol: /^https?$/, error: 'use an http:// or https:// URL', abort: true })
  .refine((url) => new URL(url).username + new URL(url).password === '', 'must not hold a user name or password');

export interface Address {
  host: string;
  port: number;
}

const ADDRESS = /^(?:\[([0-9a-fA-F:.]+)\]|([\w.-]*)):(\d{1,5})$/;

function toAddress(text: string): Address | undefined {
  if (text === 'off') return undefined;
  const [, ipv6, host, port] = ADDRESS.exec(text)!;
  return { host: ipv6 ?? (host || '0.0.0.0'), port: Number(port) };
}

/** Written as "host:port" or "off". Port 0 takes any free port. */
export const listenAddress = z
  .string()
  .refine(
    (text) => text === 'off' || Number(ADDRESS.exec(text)?.[3]) <= 65_535,
    'use "host:port", such as "127.0.0.1:4318", or "off"',
  )
  .transform(toAddress)
  .meta({ typeName: 'address' });

/** A DataID as the key of a map. */
export const dataIdKey = z.string().regex(/^[1-9]\d*$/, 'must be a DataID');
