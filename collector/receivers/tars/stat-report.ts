/** Reads the entries of `reportMicMsg`. */
import { checkBoundCount } from '../../batch/builder.ts';
import { malformed } from '../../wire/request-error.ts';
import { serverNameParser, type ServerName } from './names.ts';
import type { TarsReader } from './reader.ts';

/** What happened in one reporting period. */
export interface Tally {
  success: number;
  timeout: number;
  exception: number;
  totalMs: number;
  /** Each bucket's upper bound in milliseconds, then its own count. */
  buckets: number[];
}

export interface StatEntry {
  caller: ServerName;
  callee: ServerName;
  method: string;
  callerIp: string;
  calleeIp: string;
  code: number;
  tally: Tally;
}

/** What a server puts in place of its caller's name. Its own name, and so its token, is then the callee's. */
const UNNAMED_CALLERS = new Set(['stat_from_server', 'one_way_client', 'tup_client', 'not_tars_client']);

export function tokenOfEntry({ caller, callee }: StatEntry): string | undefined {
  return (UNNAMED_CALLERS.has(caller.service) ? callee : caller).token;
}

export function readStatEntries(reader: TarsReader, tag: number, onEntry: (entry: StatEntry) => void): void {
  const parseName = serverNameParser();
  for (let left = reader.enterMap(tag); left > 0; left--) {
    reader.enterStruct(0);
    const caller = parseName(reader.string(0));
    const callee = parseName(reader.string(1));
    const method = reader.string(2);
    const callerIp = reader.string(3);
    const calleeIp = reader.string(4);
    const code = reader.int(6);
    reader.leaveStruct();
    onEntry({ caller, callee, method, callerIp, calleeIp, code, tally: readTally(reader) });
  }
}

function readTally(reader: TarsReader): Tally {
  reader.enterStruct(1);
  const success = readCount(reader, 0);
  const timeout = readCount(reader, 1);
  const exception = readCount(reader, 2);
  const bucketCount = reader.enterMap(3);
  checkBoundCount(bucketCount);
  const buckets: number[] = [];
  for (let left = bucketCount; left > 0; left--) buckets.push(reader.int(0), readCount(reader, 1));
  const totalMs = reader.int(4);
  reader.leaveStruct();
  return { success, timeout, exception, totalMs, buckets };
}

function readCount(reader: TarsReader, tag: number): number {
  const count = reader.int(tag);
  if (count < 0) throw malformed(`a Stat entry has the count ${count}; counts start at 0`);
  return count;
}
