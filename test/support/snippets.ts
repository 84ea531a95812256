/** The examples in the docs, made to run against a test's collector. */
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { tokenOf } from './collector.ts';
import { ROOT } from './process.ts';

/** A page's code blocks, each with the words after its opening fence. */
export function codeBlocks(page: string) {
  const text = readFileSync(join(ROOT, 'docs', page), 'utf8');
  return Array.from(text.matchAll(/^```(\w+) ?(.*)\n([^]*?)^```/gm), ([, language, name, code]) => ({
    language,
    name,
    code,
  }));
}

/** The example of this name in senders.md, addressed to `collector`. */
export function snippet(name: string, collector): string {
  const { code } = codeBlocks('senders.md').find((block) => block.name === name);
  const addressed = code.replaceAll('http://metricmeta:4318', collector.url);
  assert.doesNotMatch(addressed.replaceAll(collector.url, ''), /:\/\//, `${name} has another address`);
  return addressed;
}

/** Runs a sender to its end, with the token of `dataid` in `TOKEN`. */
export function runSender(command: string, args: string[], { dataid = 1001, env = {}, cwd = ROOT } = {}) {
  return promisify(execFile)(command, args, { cwd, env: { ...process.env, TOKEN: tokenOf(dataid), ...env } });
}
