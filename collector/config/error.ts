export type KeyPath = readonly PropertyKey[];

export interface Problem {
  file: string;
  line?: number | undefined;
  path?: KeyPath;
  message: string;
}

const PROBLEMS_SHOWN = 5;

/** A slip such as `{Authorization:Bearer abc}` turns a secret into a key, so only the start of an odd key is shown. */
export function showKey(key: PropertyKey): string {
  const text = String(key);
  if (/^[\w./-]{1,30}$/.test(text)) return text;
  return `${/^[\w./-]{1,30}(?=[:=\s])/.exec(text)?.[0] ?? ''}…`;
}

export function showProblem({ file, line, path = [], message }: Problem): string {
  const keys = path.map((key) => (typeof key === 'number' ? `[${key}]` : `.${showKey(key)}`));
  const place = line === undefined ? file : `${file}:${line}`;
  return [place, keys.join('').replace(/^\./, ''), message].filter(Boolean).join(': ');
}

/** A config that cannot be used. The message is one line and quotes no value, since any value may be a secret. */
export class ConfigError extends Error {
  override readonly name = 'ConfigError';
  readonly problems: readonly Problem[];

  constructor(...problems: Problem[]) {
    const shown = problems.slice(0, PROBLEMS_SHOWN).map(showProblem);
    if (problems.length > PROBLEMS_SHOWN) shown.push(`and ${problems.length - PROBLEMS_SHOWN} more`);
    super(shown.join(' | '));
    this.problems = problems;
  }
}
