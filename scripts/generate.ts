/** Writes every file that follows from the schemas. With `--check` it writes nothing, and fails if one is out of date. */
import { existsSync, globSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { parseArgs } from 'node:util';
import { format, resolveConfig } from 'prettier';
import { chartSchema } from './chart-schema.ts';
import { generateCrds } from './generate-crds.ts';
import { configReference, crdReference } from './reference.ts';

const CHART = 'charts/metricmeta';
/** Folders that hold nothing else, so that a file left from a renamed kind is found. */
const GENERATED_FOLDERS = ['crds', `${CHART}/files/crds`];

const { check } = parseArgs({ options: { check: { type: 'boolean' } } }).values;
process.chdir(join(import.meta.dirname, '..'));

async function formatted(path: string, text: string): Promise<[string, string]> {
  return [path, await format(text, { ...(await resolveConfig(path)), filepath: path })];
}

const crds = Object.entries(generateCrds());
const files = new Map([
  ...crds,
  ...(await Promise.all(crds.map(([path, text]) => formatted(`${CHART}/files/${path}`, text)))),
  await formatted(`${CHART}/values.schema.json`, chartSchema()),
  ['docs/reference/config.md', configReference()],
  ['docs/reference/crds.md', crdReference(crds.map(([, text]) => text))],
]);

const outdated = [...files].filter(([path, text]) => !existsSync(path) || readFileSync(path, 'utf8') !== text);
const leftOver = globSync(GENERATED_FOLDERS.map((folder) => `${folder}/*`)).filter((path) => !files.has(path));

if (check) {
  for (const path of [...outdated.map(([path]) => path), ...leftOver]) {
    console.error(`${path} is out of date; run \`make generate\``);
    process.exitCode = 1;
  }
} else {
  for (const path of leftOver) rmSync(path);
  for (const [path, text] of outdated) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text);
  }
}
