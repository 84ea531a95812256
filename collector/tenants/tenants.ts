import { isDeepStrictEqual } from 'node:util';
import type { Config } from '../../contract/config.ts';
import type { TenantSettings } from '../../contract/settings.ts';
import { tokenDigest } from '../../contract/tokens.ts';
import { RequestError } from '../wire/request-error.ts';
import { bkTokenDecoder, type BkTokenDecoder } from './bk-token.ts';
import { Tenant } from './tenant.ts';

/** Who a request is from. */
export interface Sender {
  tenant: Tenant;
  /** Empty for an anonymous sender. */
  token: string;
  /** The application that an encrypted bk-collector token names. */
  appName?: string;
}

interface Grant {
  tenant: Tenant;
  mayWrite: boolean;
}

/** Turns tokens into tenants. Only digests are kept, and no error repeats a token. */
export class Tenants {
  readonly #ignoresTokens: boolean;
  #byDataId = new Map<number, Tenant>();
  #byDigest = new Map<string, Grant>();
  #anonymous: Tenant | undefined;
  #bkTokens: Config['bk_tokens'];
  #handovers: Config['handovers'] = {};
  #decodeBkToken: BkTokenDecoder = () => undefined;

  /** With `ignoresTokens`, as when there is no config file, every request is anonymous. */
  constructor({ ignoresTokens = false } = {}) {
    this.#ignoresTokens = ignoresTokens;
  }

  /** Throws if a key's file cannot be read. Nothing changes until the returned function is called. */
  prepare({ bk_tokens, anonymous_dataid = 0, handovers }: Config, settings: Map<number, TenantSettings>): () => void {
    const decodeBkToken = isDeepStrictEqual(bk_tokens, this.#bkTokens)
      ? this.#decodeBkToken
      : bkTokenDecoder(bk_tokens);
    return () => {
      this.#bkTokens = bk_tokens;
      this.#handovers = handovers;
      this.#decodeBkToken = decodeBkToken;
      this.#replaceTenants(settings);
      this.#anonymous = this.#byDataId.get(anonymous_dataid);
    };
  }

  #replaceTenants(settings: Map<number, TenantSettings>): void {
    const before = this.#byDataId;
    this.#byDataId = new Map();
    this.#byDigest = new Map();
    for (const [dataid, own] of settings) {
      const tenant = before.get(dataid) ?? new Tenant(dataid);
      if (!isDeepStrictEqual(tenant.settings, own)) tenant.configure(own, performance.now());
      this.#byDataId.set(dataid, tenant);
      for (const digest of own.read_token_sha256) this.#byDigest.set(digest, { tenant, mayWrite: false });
      for (const digest of own.token_sha256) this.#byDigest.set(digest, { tenant, mayWrite: true });
    }
    for (const [dataid, tenant] of before) tenant.isRemoved = !settings.has(dataid);
  }

  get(dataid: number): Tenant | undefined {
    return this.#byDataId.get(dataid);
  }

  get all(): Iterable<Tenant> {
    return this.#byDataId.values();
  }

  /** Throws 401 for a token that is missing or unknown, and 403 for one that may not write now. */
  writer(token: string | undefined): Sender {
    const { tenant, mayWrite } = this.#grantFor(token);
    if (!mayWrite) throw new RequestError(403, 'this token may only read');
    if (tenant.settings.suspend) {
      const message = `DataID ${tenant.dataid} is suspended`;
      tenant.noteRefusal('collector', 'suspended', message);
      throw new RequestError(403, message);
    }
    return { tenant, token: token ?? '', appName: this.#decodeBkToken(token ?? '')?.appName };
  }

  /** Throws 401 for a token that is missing or unknown. */
  reader(token: string | undefined): Tenant {
    return this.#grantFor(token).tenant;
  }

  #grantFor(token: string | undefined): Grant {
    if (token === undefined || this.#ignoresTokens) {
      if (this.#anonymous !== undefined) return { tenant: this.#anonymous, mayWrite: true };
      throw new RequestError(401, 'a token is required; send it as "Authorization: Bearer TOKEN"');
    }
    const grant = this.#byDigest.get(tokenDigest(token));
    if (grant !== undefined) return grant;
    const tenant = this.#byDataId.get(this.#decodeBkToken(token)?.dataid ?? 0);
    if (tenant === undefined) throw new RequestError(401, 'the token is not known');
    // Such a token names only its DataID, so a former owner's cannot be told from the new one's.
    if (tenant.dataid in this.#handovers) {
      throw new RequestError(401, `DataID ${tenant.dataid} has changed owner, so it takes only tokens from its policy`);
    }
    return { tenant, mayWrite: true };
  }
}
