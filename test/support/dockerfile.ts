import assert from 'node:assert/strict';
import { exec } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, readFileSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { promisify } from 'node:util';
import { NPM_ENV } from './packed.ts';
import { ROOT } from './process.ts';
import { scratchDir } from './scratch.ts';

const linesOf = (file: string) =>
  readFileSync(join(ROOT, file), 'utf8')
    .split('\n')
    .filter((line) => line !== '' && !line.startsWith('#'));

function buildContext() {
  const context = scratchDir('context');
  const [first, ...exceptions] = linesOf('.dockerignore');
  assert.equal(first, '*');
  for (const name of exceptions.map((line) => line.slice(1)).filter((name) => existsSync(join(ROOT, name)))) {
    cpSync(join(ROOT, name), join(context, name), { recursive: true });
  }
  return context;
}

/** Carries out the Dockerfile's steps with this machine's Node, in a scratch folder for each stage's file system. */
export async function buildImage() {
  const roots = { context: buildContext() };
  let stage;
  for (const line of linesOf('Dockerfile')) {
    const [instruction, ...words] = line.split(' ');
    const rest = words.join(' ');
    if (instruction === 'FROM') {
      stage = { base: words[0], root: scratchDir('stage'), env: {} };
      roots[words.at(-1)] = stage.root;
    } else if (instruction === 'WORKDIR') {
      stage.cwd = join(stage.root, rest);
      mkdirSync(stage.cwd, { recursive: true });
    } else if (instruction === 'COPY') {
      const from = roots[words[0].startsWith('--from=') ? words.shift().slice('--from='.length) : 'context'];
      const target = join(stage.cwd, words.pop());
      for (const source of words.map((word) => join(from, word))) {
        const destination = statSync(source).isDirectory() ? target : join(target, basename(source));
        cpSync(source, destination, { recursive: true, verbatimSymlinks: true });
      }
    } else if (instruction === 'RUN') {
      await promisify(exec)(rest, { cwd: stage.cwd, env: { ...NPM_ENV, ...stage.env } });
    } else if (instruction === 'ENV') {
      Object.assign(stage.env, Object.fromEntries(words.map((word) => word.split('='))));
    } else {
      assert.match(instruction, /^(USER|EXPOSE|ENTRYPOINT|CMD)$/);
      stage[instruction.toLowerCase()] = rest.startsWith('[') ? JSON.parse(rest) : rest;
    }
  }
  return stage;
}
