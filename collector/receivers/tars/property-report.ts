/** Reads the entries of `reportPropMsg`. */
import { parseServerName, type ServerName } from './names.ts';
import type { TarsReader } from './reader.ts';

/** Who measured a property. Entries in a row that agree on it share one. */
export interface Reporter {
  module: string;
  name: ServerName;
  ip: string;
  container: string;
  version: number;
}

/** Offsets are into the reader's bytes. */
export interface PropertyEntry {
  reporter: Reporter;
  nameStart: number;
  nameEnd: number;
  /** For each of its policies: the start and end of the policy's name, then those of its value. */
  spans: number[];
}

/** `address` stands in for an IP address that an entry leaves empty. */
export function readPropertyEntries(
  reader: TarsReader,
  tag: number,
  address: string,
  onEntry: (entry: PropertyEntry) => void,
): void {
  let last: Reporter | undefined;
  for (let left = reader.enterMap(tag); left > 0; left--) {
    reader.enterStruct(0);
    const module = reader.string(0);
    const ip = reader.string(1) || address;
    const nameStart = reader.span(2);
    const nameEnd = reader.pos;
    const container = reader.string(6, '');
    const version = reader.int(7, 1);
    reader.leaveStruct();
    if (last?.module !== module || last.ip !== ip || last.container !== container || last.version !== version) {
      last = { module, name: parseServerName(module), ip, container, version };
    }
    onEntry({ reporter: last, nameStart, nameEnd, spans: readPolicies(reader) });
  }
}

function readPolicies(reader: TarsReader): number[] {
  const spans: number[] = [];
  reader.enterStruct(1);
  for (let left = reader.enterList(0); left > 0; left--) {
    reader.enterStruct(0);
    spans.push(reader.span(0), reader.pos, reader.span(1), reader.pos);
    reader.leaveStruct();
  }
  reader.leaveStruct();
  return spans;
}
