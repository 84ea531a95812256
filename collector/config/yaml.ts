/** YAML text as plain values, with a way back from a key to its line. */
import { FAILSAFE_SCHEMA, loadAll, mergeTag, nullCoreTag } from 'js-yaml';
import { isAlias, isMap, isScalar, isSeq, LineCounter, parseAllDocuments, visit } from 'yaml';
import type { Document, ErrorCode, Node, Tags, YAMLError } from 'yaml';
import { ConfigError, type KeyPath } from './error.ts';

export interface YamlDocument {
  file: string;
  value: unknown;
  /** The line of this key, or of its nearest parent that is in the text. */
  lineOf(path: KeyPath): number;
}

export interface Dialect {
  schema: string;
  customTags: Tags | ((tags: Tags) => Tags);
}

/** Every scalar stays text until the config schema says what it is, so a digest such as 1234e5… keeps its digits. */
const UNTYPED: Dialect = { schema: 'failsafe', customTags: ['null'] };

/**
 * Ingestion waits while a policy is parsed. js-yaml is several times quicker but keeps no lines,
 * so it reads large texts, and `yaml` reads them again only to place an error.
 */
const LARGE_TEXT = 16 * 1024;
const UNTYPED_QUICK = FAILSAFE_SCHEMA.withTags(nullCoreTag, mergeTag);

const QUOTE_ADVICE = 'a value that starts with one of * & ! @ ` % | > or holds ": " needs quotes';

/** Our own words, since the parser's may quote the text. */
const SYNTAX_ADVICE: Partial<Record<ErrorCode, string>> = {
  TAB_AS_INDENT: 'indent with spaces, not tabs',
  DUPLICATE_KEY: 'this key appears twice in one map',
  BAD_INDENT: 'check the indentation, and that each bracket is closed',
  BAD_DQ_ESCAPE: 'a backslash in double quotes starts an escape; use single quotes',
  MISSING_CHAR: 'check the indentation, and look for a missing quote, bracket, comma, colon or dash',
  MULTILINE_IMPLICIT_KEY: 'check the indentation, and that a colon and a space follow each key',
};

function lineOf(document: Document, lines: LineCounter, path: KeyPath): number {
  let node: unknown = document.contents;
  let offset = document.contents?.range?.[0] ?? 0;
  for (const key of path) {
    if (isAlias(node)) node = node.resolve(document);
    const pair = isMap(node) ? node.items.find((item) => isScalar(item.key) && item.key.value === key) : undefined;
    node = isSeq(node) ? node.items[Number(key)] : pair?.value;
    offset = ((pair?.key ?? node) as Node | undefined)?.range?.[0] ?? offset;
  }
  return lines.linePos(offset).line;
}

/** Where the first alias with no anchor stands; an unquoted glob such as `*_total` reads as one. */
function unresolvedAliasOffset(document: Document): number | undefined {
  let offset: number | undefined;
  visit(document, {
    Alias(_, alias) {
      if (offset === undefined && alias.resolve(document) === undefined) offset = alias.range?.[0];
    },
  });
  return offset;
}

function readWithLines(file: string, text: string, dialect: Dialect): YamlDocument[] {
  const lines = new LineCounter();
  const invalid = (offset: number, advice: string): ConfigError =>
    new ConfigError({ file, line: lines.linePos(offset).line, message: `not valid YAML: ${advice}` });
  const isUnknownTag = ({ code, pos }: YAMLError): boolean =>
    code === 'TAG_RESOLVE_FAILED' && !text.startsWith('!!', pos[0]);

  function toValue(document: Document.Parsed): unknown {
    const fault = document.errors[0] ?? document.warnings.find(isUnknownTag);
    if (fault) throw invalid(fault.pos[0], SYNTAX_ADVICE[fault.code] ?? `check the indentation; ${QUOTE_ADVICE}`);
    try {
      const value: unknown = document.toJS({ maxAliasCount: 100_000 });
      JSON.stringify(value); // Throws if an alias stands inside its own anchor.
      return value;
    } catch {
      const offset = unresolvedAliasOffset(document);
      if (offset !== undefined) throw invalid(offset, `this alias has no anchor; ${QUOTE_ADVICE}`);
      throw invalid(document.range[0], '`<<` takes only maps, and aliases must not nest without bound');
    }
  }

  return parseAllDocuments(text, {
    ...dialect,
    merge: true,
    lineCounter: lines,
    prettyErrors: false,
    logLevel: 'silent',
  })
    .map((document) => ({ file, value: toValue(document), lineOf: (path: KeyPath) => lineOf(document, lines, path) }))
    .filter(({ value }) => value !== null);
}

/** The documents of a file that hold anything. Throws `ConfigError`. */
export function parseYaml(file: string, source: string, dialect = UNTYPED): YamlDocument[] {
  // A lone CR ends a line in YAML, but `yaml` would let a comment run on past it, over the whole file.
  const text = source.replaceAll(/\r(?!\n)/g, '\n');
  if (text.length < LARGE_TEXT || dialect !== UNTYPED) return readWithLines(file, text, dialect);
  let withLines: YamlDocument[] | undefined;
  const slowly = (): YamlDocument[] => (withLines ??= readWithLines(file, text, dialect));
  try {
    return loadAll(text, { schema: UNTYPED_QUICK })
      .filter((value) => value !== null)
      .map((value, index) => ({ file, value, lineOf: (path: KeyPath) => slowly()[index]!.lineOf(path) }));
  } catch {
    return slowly();
  }
}
