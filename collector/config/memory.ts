import type { Layer } from './layer.ts';

const MiB = 2 ** 20;
/** A collector at rest, and the largest body as it arrives. */
const BASE_MIB = 272;
/** A request is held as growing columns, as a record, and by each of its readers, and is collected late. */
const PEAK_PER_DECODED_BYTE = 7;

const size = (mebibytes: number, least: number, most: number): string =>
  `${Math.floor(Math.max(least, Math.min(mebibytes, most)))}MiB`;

/** Defaults with which no request takes more than `memoryBytes`. */
export function defaultsForMemory(memoryBytes: number): Layer {
  const memoryMiB = memoryBytes / MiB;
  const limits = {
    max_batch_bytes: size((memoryMiB - BASE_MIB) / PEAK_PER_DECODED_BYTE, 16, 256),
    // Always more than the largest body, which would otherwise shut out every other while it arrives.
    max_inflight_bytes: size(memoryMiB / 8, 80, 128),
  };
  return { file: 'defaults', value: { limits }, lineOf: () => 1 };
}
