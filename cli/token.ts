import { randomBytes } from 'node:crypto';
import { text } from 'node:stream/consumers';
import { Command, InvalidArgumentError } from 'commander';
import { stringify } from 'yaml';
import { tokenDigest } from '../contract/tokens.ts';

interface TokenOptions {
  secret?: string;
  namespace?: string;
  key: string;
  stdin?: boolean;
}

function matching(pattern: RegExp, advice: string): (value: string) => string {
  return (value) => {
    if (!pattern.test(value)) throw new InvalidArgumentError(advice);
    return value;
  };
}

const objectName = matching(
  /^[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?$/,
  'Use lower-case letters, digits, "-" and ".", with a letter or digit at each end.',
);
const secretKey = matching(/^[\w.-]{1,253}$/, 'Use letters, digits, "-", "_" and ".".');

/** The prefix lets secret scanners recognise a token, and keeps one from starting like a command's option. */
function newToken(): string {
  return `mm_${randomBytes(32).toString('base64url')}`;
}

async function tokenFromStdin(): Promise<string> {
  const token = (await text(process.stdin)).trim();
  if (token === '' || token.includes('\n')) throw new Error('standard input must hold one token, on one line');
  return token;
}

async function printToken({ secret, namespace, key, stdin }: TokenOptions): Promise<void> {
  if (namespace !== undefined && secret === undefined) throw new Error('--namespace needs --secret');
  const token = stdin ? await tokenFromStdin() : newToken();
  const output =
    secret === undefined
      ? { token: stdin ? undefined : token, token_sha256: [tokenDigest(token)] }
      : { apiVersion: 'v1', kind: 'Secret', metadata: { name: secret, namespace }, stringData: { [key]: token } };
  // kubectl reads YAML 1.1, in which more words need quotes to stay text.
  process.stdout.write(stringify(output, { version: '1.1', lineWidth: 0 }));
}

export function tokenCommand(): Command {
  return new Command('token')
    .description('make a tenant token, and print it with its digest or as a Secret')
    .option('--secret <name>', 'print a Secret of this name, for `kubectl create -f -`', objectName)
    .option('-n, --namespace <name>', "the Secret's namespace", objectName)
    .option('--key <key>', "the Secret's key", secretKey, 'token')
    .option('--stdin', 'take an existing token from standard input')
    .action(printToken);
}
