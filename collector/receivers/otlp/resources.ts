/** The envelope that all OTLP signals share: a request holds resources, which hold scopes, which hold items. */
import { spells } from '../../wire/bytes.ts';
import type { ProtoReader } from '../../wire/proto-reader.ts';
import { malformed } from '../../wire/request-error.ts';
import { tagsOf } from '../../wire/schema.ts';
import type { AttributeSpan } from './attributes.ts';
import { KeyValue } from './key-value.ts';
import { OTLP } from './schema.ts';

const RESOURCES_TAG = tagsOf(OTLP, 'MetricsRequest').resourceMetrics;
/** A resource and a scope each have their header, and then their children, under the same numbers. */
const { resource: HEADER_TAG, scopeMetrics: CHILD_TAG } = tagsOf(OTLP, 'ResourceMetrics');
const ATTRIBUTES_TAG = tagsOf(OTLP, 'Resource').attributes;
const ScopeTag = tagsOf(OTLP, 'Scope');

const TOKEN_KEY = 'bk.data.token';

export interface ScopeInfo {
  name: string;
  version: string;
}

/** What a signal does with each level of the envelope. */
export interface EnvelopeVisitor {
  beginResource(attributes: AttributeSpan): void;
  beginScope(scope: ScopeInfo): void;
  /** Reads the metric, span or log record at the reader's position. */
  item(end: number): void;
  endResource(): void;
}

/**
 * Groups a request's resources by the token that each carries in `bk.data.token`, or '' for none.
 * A group is a list of offsets: each resource's start, then its end.
 */
export function resourcesByToken(reader: ProtoReader): Map<string, number[]> {
  const groups = new Map<string, number[]>();
  const pair = new KeyValue();
  reader.pos = 0;
  for (let end; (end = reader.seek(RESOURCES_TAG, reader.bytes.length)) >= 0; reader.pos = end) {
    const start = reader.pos;
    if (start === end) continue;
    const attributesEnd = reader.seek(HEADER_TAG, end);
    let token = '';
    for (let pairEnd; token === '' && (pairEnd = reader.seek(ATTRIBUTES_TAG, attributesEnd)) >= 0;) {
      const { keyStart, keyEnd, isString, valueStart, valueEnd } = pair.read(reader, pairEnd);
      if (isString && spells(reader, keyStart, keyEnd, TOKEN_KEY)) {
        token = reader.bytes.toString('utf8', valueStart, valueEnd);
      }
    }
    groups.getOrInsert(token, []).push(start, end);
  }
  return groups;
}

/** Walks one group of resources. Fields may come in any order, so each level looks for its header first. */
export function walkResources(reader: ProtoReader, group: readonly number[], visitor: EnvelopeVisitor): void {
  for (let index = 0; index < group.length; index += 2) {
    const start = group[index]!;
    const end = group[index + 1]!;
    reader.pos = start;
    const attributesEnd = reader.seek(HEADER_TAG, end);
    visitor.beginResource({ tag: ATTRIBUTES_TAG, start: reader.pos, end: Math.max(attributesEnd, reader.pos) });
    reader.pos = start;
    for (let scopeEnd; (scopeEnd = nextChild(reader, attributesEnd, end, 'resource')) >= 0; reader.pos = scopeEnd) {
      walkScope(reader, scopeEnd, visitor);
    }
    visitor.endResource();
  }
}

function walkScope(reader: ProtoReader, end: number, visitor: EnvelopeVisitor): void {
  const start = reader.pos;
  if (reader.seek(CHILD_TAG, end) < 0) return;
  reader.pos = start;
  const scope = { name: '', version: '' };
  const headerEnd = reader.seek(HEADER_TAG, end);
  while (reader.pos < headerEnd) {
    const tag = reader.varint(headerEnd);
    if (tag === ScopeTag.name) scope.name = reader.string(headerEnd);
    else if (tag === ScopeTag.version) scope.version = reader.string(headerEnd);
    else reader.skip(tag, headerEnd);
  }
  visitor.beginScope(scope);
  reader.pos = start;
  for (let itemEnd; (itemEnd = nextChild(reader, headerEnd, end, 'scope')) >= 0; reader.pos = itemEnd) {
    visitor.item(itemEnd);
  }
}

/** Like `seek`. Protobuf would merge a second header into the first, so to pass over one would file data wrongly. */
function nextChild(reader: ProtoReader, headerEnd: number, end: number, header: string): number {
  for (let at = reader.pos; at < end;) {
    at = reader.field(at, end);
    if (reader.tag === CHILD_TAG) return at;
    if (reader.tag === HEADER_TAG && at !== headerEnd) throw malformed(`a message has its ${header} in two parts`);
  }
  return -1;
}
