/** bk-collector's self-contained tokens: base64 of a 16-byte prefix and the AES-256-CBC of fields joined by a salt. */
import { createDecipheriv, hash } from 'node:crypto';
import type { Config } from '../../contract/config.ts';
import { WatchedFile } from '../config/watched-file.ts';

export interface BkToken {
  /** The metrics DataID. */
  dataid: number;
  appName: string;
}

export type BkTokenDecoder = (token: string) => BkToken | undefined;

const BLOCK_BYTES = 16;
const MAX_TOKEN_LENGTH = 1024;
const MAX_REMEMBERED_TOKENS = 10_000;

export function bkTokenDecoder(config: Config['bk_tokens']): BkTokenDecoder {
  if (config === undefined) return () => undefined;
  const keyFile = new WatchedFile(config.key_file);
  const iv = Buffer.from(config.iv);
  const remembered = new Map<string, BkToken>();
  let rememberedKey = '';

  return (token) => {
    if (keyFile.text !== rememberedKey || remembered.size >= MAX_REMEMBERED_TOKENS) remembered.clear();
    rememberedKey = keyFile.text;
    const decoded = remembered.get(token) ?? parse(decrypt(token, rememberedKey.trim(), iv), config.salt);
    if (decoded !== undefined) remembered.set(token, decoded);
    return decoded;
  };
}

/** Returns '' for anything that this key did not encrypt. */
function decrypt(token: string, key: string, iv: Buffer): string {
  if (token.length > MAX_TOKEN_LENGTH) return '';
  // An unescaped "+" in a query string arrives as a space.
  const bytes = Buffer.from(token.trim().replaceAll(' ', '+'), 'base64');
  // The prefix must be the configured IV, and is never used as one: a chosen IV would rewrite the DataID at will.
  if (!iv.equals(bytes.subarray(0, BLOCK_BYTES))) return '';
  try {
    const decipher = createDecipheriv('aes-256-cbc', hash('sha256', key, 'buffer'), iv);
    const plain = Buffer.concat([decipher.update(bytes.subarray(BLOCK_BYTES)), decipher.final()]);
    return new TextDecoder('utf-8', { fatal: true }).decode(plain);
  } catch {
    return '';
  }
}

/** Layout 0 is metrics, traces, logs, business, name. Layout 1 starts with `v1` and has profiles before business. */
function parse(plain: string, salt: string): BkToken | undefined {
  const fields = plain.split(salt);
  const ids = fields[0] === 'v1' ? fields.splice(0, 6).slice(1) : fields.splice(0, 4);
  if (fields.length === 0 || !ids.every((id) => /^-?\d{1,10}$/.test(id))) return undefined;
  return { dataid: Number(ids[0]), appName: fields.join(salt) };
}
