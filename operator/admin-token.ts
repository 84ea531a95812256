/** The token that opens the collectors' admin routes. It is read again and again, so that it can be changed. */
import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { DEFAULT_SECRET_KEY } from '../contract/policy.ts';
import { failuresOf, type Context } from './context.ts';
import type { KubeObject } from './decide/resource.ts';
import { tokenIn } from './decide/tokens.ts';
import { corePath, MANAGED_BY } from './kube/paths.ts';
import { secretTokens } from './kube/secrets.ts';
import { Loop } from './loop.ts';

const REREAD_MS = 2000;

export type AdminTokenSource = { file: string } | { namespace: string; secret: string };

export function readTokenFile(file: string): string {
  const token = tokenIn(readFileSync(file, 'utf8'));
  if (token === undefined) throw new Error(`${file} must hold the admin token, as one line of UTF-8 text`);
  return token;
}

export class AdminToken {
  readonly #context: Context;
  readonly #firstRead: Promise<void>;
  #token: string | undefined;

  constructor(context: Context, source: AdminTokenSource) {
    this.#context = context;
    const read = async (): Promise<void> => {
      this.#token =
        'file' in source ? readTokenFile(source.file) : await this.#readSecret(source.namespace, source.secret);
    };
    this.#firstRead = new Loop(read, REREAD_MS, context.signal, failuresOf(context, 'admin_token')).kick();
  }

  async get(): Promise<string> {
    await this.#firstRead;
    if (this.#token === undefined) throw new Error('the operator cannot read the admin token');
    return this.#token;
  }

  /** A deleted Secret comes back with the same token, which the collectors still have. */
  async #readSecret(namespace: string, name: string): Promise<string> {
    const { kube, signal } = this.#context;
    const create = (): Promise<KubeObject> => {
      const stringData = { [DEFAULT_SECRET_KEY]: this.#token ?? randomBytes(32).toString('base64url') };
      const body = { metadata: { name, labels: MANAGED_BY }, stringData };
      return kube.send('POST', corePath(namespace, 'secrets'), { signal, body });
    };
    const secret = (await kube.find<KubeObject>(corePath(namespace, 'secrets', name), { signal })) ?? (await create());
    const token = secretTokens(secret).get(DEFAULT_SECRET_KEY);
    if (token === undefined) throw new Error(`Secret ${name} has no token under the key ${DEFAULT_SECRET_KEY}`);
    return token;
  }
}
