/** The labels in a push's path. https://github.com/prometheus/pushgateway#url */
import { isUtf8 } from 'node:buffer';
import { malformed, quote } from '../../wire/request-error.ts';

export type GroupingKey = ReadonlyMap<string, string>;

const BASE64_MARK = '@base64';
const LABEL_NAME = /^(?!__)[a-zA-Z_]\w*$/;

/** Errors name a label but never repeat a value, which could be a token that was put in the wrong place. */
export function parseGroupingKey(url: string): GroupingKey {
  const path = url.split('?', 1)[0]!;
  const segments = path.slice(path.indexOf('/metrics/') + '/metrics/'.length).split('/');
  // A slash at the end, unless it gives the last name an empty value.
  if (segments.length % 2 === 1 && segments.at(-1) === '') segments.pop();
  if (segments.length % 2 === 1 || !/^job((@|%40)base64)?$/.test(segments[0]!)) {
    throw malformed(
      'the path must be /metrics/job/JOB, then pairs of /NAME/VALUE; use NAME@base64 for a value with "/"',
    );
  }

  const key = new Map<string, string>();
  for (let at = 0; at < segments.length; at += 2) {
    const marked = decodeURIComponent(segments[at]!);
    const isBase64 = marked.endsWith(BASE64_MARK);
    const name = isBase64 ? marked.slice(0, -BASE64_MARK.length) : marked;
    if (!LABEL_NAME.test(name)) {
      const rule = 'use letters, digits and "_", and start with neither a digit nor "__"';
      throw malformed(`name ${at / 2 + 1} in the path is not a label name; ${rule}`);
    }
    const text = decodeURIComponent(segments[at + 1]!);
    const value = isBase64 ? fromBase64(text, name) : text;
    if (value !== (key.get(name) ?? value)) throw malformed(`the path gives ${quote(name)} two values`);
    key.set(name, value);
  }
  if (!key.get('job')) throw malformed('the job in the path is empty');
  return key;
}

function fromBase64(text: string, name: string): string {
  const digits = text.replace(/={1,2}$/, '');
  const bytes = Buffer.from(digits, 'base64url');
  if (/^[\w+/-]*$/.test(digits) && digits.length % 4 !== 1 && isUtf8(bytes)) return bytes.toString();
  throw malformed(`the value of ${quote(name)} in the path is not UTF-8 text in URL-safe base64`);
}
