/** The two ConfigMaps: the collectors' policy file, and the operator's ledger. */
import { messageOf, type Context } from './context.ts';
import { EMPTY_LEDGER, parseLedger, renderLedger, type Ledger } from './decide/ledger.ts';
import type { Plan, Records } from './decide/plan.ts';
import { EMPTY_FILE, parsePolicyFile } from './decide/policy-file.ts';
import { ConfigMapKey } from './kube/config-map.ts';

export interface Stored {
  /** Read from the ConfigMaps when a term begins. From then on they are what we wrote, whatever others do to them. */
  records: Records;
  text: string | undefined;
  revision: number;
}

export class RecordStore {
  readonly #file: ConfigMapKey;
  readonly #ledger: ConfigMapKey;
  #records: Records | undefined;
  #text: string | undefined;

  constructor(context: Context, namespace: string, name: string, onForeignChange: () => void) {
    this.#file = new ConfigMapKey(context, namespace, name, 'policy.yaml', onForeignChange);
    this.#ledger = new ConfigMapKey(context, namespace, `${name}-claims`, 'claims.json', onForeignChange);
  }

  async load(): Promise<Stored> {
    const [text, ledgerText] = await Promise.all([this.#file.read(), this.#ledger.read()]);
    if (this.#records && text === this.#text)
      return { records: this.#records, text, revision: this.#records.file.revision };
    const file = text === undefined ? EMPTY_FILE : parsePolicyFile(text);
    if (this.#records === undefined)
      [this.#records, this.#text] = [{ file, ledger: this.#parseLedger(ledgerText) }, text];
    return { records: this.#records, text, revision: file.revision };
  }

  /** The ledger goes first, so that no crash can leave a tenant without its claim or a change without its Clean. */
  async save({ ledger, file, text }: Plan): Promise<void> {
    await this.#ledger.write(renderLedger(ledger));
    this.#records!.ledger = ledger;
    await this.#file.write(text);
    [this.#records!.file, this.#text] = [file, text];
  }

  #parseLedger(text: string | undefined): Ledger {
    try {
      return text === undefined ? EMPTY_LEDGER : parseLedger(text);
    } catch (error) {
      const advice = 'repair it, or delete it to have the claims made again from the policies';
      throw new Error(`ConfigMap ${this.#ledger.name} is damaged; ${advice}: ${messageOf(error)}`, { cause: error });
    }
  }
}
