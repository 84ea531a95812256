import { execFile } from 'node:child_process';
import { cpSync, symlinkSync } from 'node:fs';
import { join, relative } from 'node:path';
import { promisify } from 'node:util';
import { ROOT } from './process.ts';
import { scratchDir } from './scratch.ts';

const NOT_SOURCE = new Set(['.git', '.tools', 'node_modules', 'dist', 'data']);

/** Keeps npm to its cache where it can. */
export const NPM_ENV = {
  ...process.env,
  npm_config_prefer_offline: 'true',
  npm_config_audit: 'false',
  npm_config_fund: 'false',
  npm_config_update_notifier: 'false',
};

async function run(cwd: string, command: string, ...args: string[]) {
  return (await promisify(execFile)(command, args, { cwd, env: NPM_ENV })).stdout;
}

/** Packing builds, which would empty dist/ under other tests, so it happens in a copy. */
function copyCheckout() {
  const copy = scratchDir('checkout');
  cpSync(ROOT, copy, { recursive: true, filter: (path) => !NOT_SOURCE.has(relative(ROOT, path)) });
  return copy;
}

async function install(spec: string) {
  const prefix = scratchDir('installed');
  await run(prefix, 'npm', 'install', '--prefix', prefix, spec);
  return { bin: join(prefix, 'node_modules/.bin/metricmeta'), packageDir: join(prefix, 'node_modules/metricmeta') };
}

/** Installs the output of `npm pack` outside the checkout. */
export async function installPacked() {
  const copy = copyCheckout();
  symlinkSync(join(ROOT, 'node_modules'), join(copy, 'node_modules'));
  const tarball = (await run(copy, 'npm', 'pack', '--silent')).trim().split('\n').at(-1);
  return install(join(copy, tarball));
}

/** Installs from the URL of a git repository that holds the working tree. */
export async function installFromGit() {
  const copy = copyCheckout();
  const settings = ['user.name=test', 'user.email=test@localhost', 'commit.gpgsign=false'].flatMap((s) => ['-c', s]);
  await run(copy, 'git', 'init', '--quiet');
  await run(copy, 'git', 'add', '--all');
  await run(copy, 'git', ...settings, 'commit', '--quiet', '--no-verify', '--message=Working tree');
  return install(`git+file://${copy}`);
}
