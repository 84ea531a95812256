/** The key of a token in a request's context, and what comes before one in a name. */
export const TOKEN_KEY = 'X-BK-TOKEN';
const TOKEN_PREFIX = `${TOKEN_KEY}:`;

/** What a caller's, callee's or module's name holds: `[X-BK-TOKEN:token:]App.Server[.set][@version]`. */
export interface ServerName {
  token: string | undefined;
  service: string;
  set: string;
  version: string;
}

function splitAt(text: string, at: number): [before: string, after: string] {
  return at < 0 ? [text, ''] : [text.slice(0, at), text.slice(at + 1)];
}

export function parseServerName(text: string): ServerName {
  let token: string | undefined;
  if (text.startsWith(TOKEN_PREFIX)) {
    const rest = text.slice(TOKEN_PREFIX.length);
    [token, text] = splitAt(rest, rest.indexOf(':'));
  }
  const [name, version] = splitAt(text, text.lastIndexOf('@'));
  const [service, set] = splitAt(name, name.indexOf('.', name.indexOf('.') + 1));
  return { token: token || undefined, service, set, version };
}

/** Parses each of a call's names once. */
export function serverNameParser(): (text: string) => ServerName {
  const known = new Map<string, ServerName>();
  return (text) => known.getOrInsertComputed(text, parseServerName);
}
