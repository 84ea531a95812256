import type { Sender } from '../../tenants/tenants.ts';
import { malformed, RequestError, tooLarge } from '../../wire/request-error.ts';
import type { Gateway } from '../gateway.ts';
import { TOKEN_KEY } from './names.ts';
import type { Peer } from './peer.ts';

const MAX_TOKENS_IN_CALL = 1000;
/** About the memory of a decoded entry, which can be as short as 20 bytes in a frame. */
const ENTRY_BYTES = 512;

/** Throws 413 once what a call has been decoded to takes too much memory. */
export function checkDecodedSize(bytes: number, { limits }: Gateway): void {
  const limit = limits().max_batch_bytes;
  if (bytes > limit) throw tooLarge(`the call takes over ${limit} bytes once decoded (limits.max_batch_bytes)`);
}

/** Sorts a call's entries by who sent them. A token in the call's context covers all; otherwise each has its own. */
export class EntriesBySender<Entry> {
  readonly #gateway: Gateway;
  readonly #peer: Peer;
  readonly #callToken: string | undefined;
  readonly #groups = new Map<string | undefined, { sender: Sender; entries: Entry[] }>();
  #entries = 0;

  constructor(gateway: Gateway, peer: Peer, callToken: string | undefined) {
    this.#gateway = gateway;
    this.#peer = peer;
    this.#callToken = callToken;
  }

  /** Throws for a token that may not write, before anything of the call is kept. */
  add(entry: Entry, tokenInName: string | undefined): void {
    checkDecodedSize(++this.#entries * ENTRY_BYTES, this.#gateway);
    const token = this.#callToken ?? tokenInName;
    const group = this.#groups.get(token);
    if (group !== undefined) return void group.entries.push(entry);
    if (this.#groups.size === MAX_TOKENS_IN_CALL) throw malformed(`a call holds over ${MAX_TOKENS_IN_CALL} tokens`);
    const sender = this.#senderOf(token);
    this.#peer.token = sender.token;
    this.#groups.set(token, { sender, entries: [entry] });
  }

  admitted(): { sender: Sender; entries: Entry[] }[] {
    const groups = [...this.#groups.values()];
    // A retry repeats the whole call, so no part is kept while another is known to be refused.
    if (groups.length > 1) for (const { sender } of groups) this.#gateway.ingest.checkAdmitted(sender.tenant);
    return groups;
  }

  #senderOf(token: string | undefined): Sender {
    try {
      return this.#gateway.tenants.writer(token);
    } catch (error) {
      if (token !== undefined || !(error instanceof RequestError) || error.statusCode !== 401) throw error;
      const places = `in the context key ${TOKEN_KEY}, or in the server's name as "${TOKEN_KEY}:TOKEN:App.Server"`;
      throw new RequestError(401, `a token is required; send it ${places}`);
    }
  }
}
