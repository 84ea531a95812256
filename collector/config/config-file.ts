/** One `--config` file on disk, as it changes. */
import { readdirSync, statSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { ConfigError } from './error.ts';
import { parseLayer, type Layer } from './layer.ts';
import { readText } from './read-text.ts';

interface Content {
  text: string;
  layer: Layer;
}

const POLICY_FILE = 'policy.yaml';

/** What `stat` says of the file behind any symlinks. */
function look(path: string): { inode: string; stamp: string } {
  try {
    const { dev, ino, size, mtimeNs, ctimeNs } = statSync(path, { bigint: true });
    return { inode: `${dev}:${ino}`, stamp: `${dev}:${ino}:${size}:${mtimeNs}:${ctimeNs}` };
  } catch {
    return { inode: '', stamp: '' };
  }
}

/** An optional ConfigMap that does not exist is mounted as a folder with only the kubelet's `..` entries. */
function isEmptyMount(folder: string): boolean {
  try {
    return readdirSync(folder).every((name) => name.startsWith('..'));
  } catch {
    return false;
  }
}

export class ConfigFile {
  readonly path: string;
  /** The outcome of the last read. Both are unset while the operator has yet to write its file. */
  layer: Layer | undefined;
  error: ConfigError | undefined;
  /** When the file last changed in a way that a writer who has yet to finish would explain. */
  unsettledAtMs = -Infinity;
  readonly #isLast: boolean;
  #seen = { inode: '', stamp: '' };
  #lastGood: Content | undefined;

  constructor(path: string, isLast: boolean) {
    this.path = path;
    this.#isLast = isLast;
    this.read();
  }

  /** Whether this is the operator's file, or the place where that will be. */
  get isPolicy(): boolean {
    return this.#lastGood === undefined ? this.error === undefined : this.#lastGood.layer.revision !== undefined;
  }

  /** Reads the file if it has changed, and says whether it had. */
  poll(nowMs: number): boolean {
    const before = this.#seen;
    const previous = this.#lastGood;
    if (look(this.path).stamp === before.stamp) return false;
    this.read(previous);
    const writtenInPlace = before.inode === this.#seen.inode || before.inode === '';
    if (previous && (writtenInPlace || previous.text.startsWith(this.#lastGood!.text))) this.unsettledAtMs = nowMs;
    return true;
  }

  /** With the `previous` content, it refuses what looks like a part of that. */
  read(previous?: Content): void {
    this.#seen = look(this.path);
    this.layer = this.error = undefined;
    this.unsettledAtMs = -Infinity;
    const mayWait = this.#isLast && basename(this.path) === POLICY_FILE && this.#lastGood === undefined;
    try {
      if (mayWait && isEmptyMount(dirname(this.path))) return;
      const text = readText(this.path);
      if (mayWait && text.trim() === '') return;
      const layer = parseLayer(this.path, text);
      if (layer.revision !== undefined && !this.#isLast) throw this.#failure('a policy file must be the last --config');
      if (previous && isCutShort(previous, { text, layer })) {
        throw this.#failure('looks cut short; if it is complete, send SIGHUP');
      }
      this.#lastGood = { text, layer };
      this.layer = layer;
    } catch (error) {
      if (!(error instanceof ConfigError)) throw error;
      this.error = error;
    }
  }

  #failure(message: string): ConfigError {
    return new ConfigError({ file: this.path, message });
  }
}

function isCutShort(before: Content, after: Content): boolean {
  if (before.layer.revision !== undefined && after.layer.revision === undefined) return true;
  if (!before.text.startsWith(after.text) || before.text.trim() === after.text.trim()) return false;
  // The operator never changes its file without changing the revision.
  if (after.layer.revision !== undefined) return true;
  const endsMidLine = !after.text.endsWith('\n') && !/^[ \t]*(?:[\r\n]|$)/.test(before.text.slice(after.text.length));
  const lostEverything = Object.keys(after.layer.value).length === 0 && Object.keys(before.layer.value).length > 0;
  return endsMidLine || lostEverything;
}
