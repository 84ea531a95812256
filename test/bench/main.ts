/** Runs every `*.bench.ts`, or those whose names are given. A benchmark fails for a wrong result, never a slow one. */
import { readdirSync } from 'node:fs';
import { cpus } from 'node:os';
import { stopAllProcesses } from '../support/process.ts';
import { removeScratch } from '../support/scratch.ts';

const all = readdirSync(import.meta.dirname).flatMap((file) => /^(.*)\.bench\.ts$/.exec(file)?.[1] ?? []);
const wanted = process.argv.length > 2 ? process.argv.slice(2) : all;
const unknown = wanted.find((name) => !all.includes(name));
if (unknown !== undefined) throw new Error(`there is no benchmark ${unknown}; there are ${all.join(', ')}`);

console.log(`${cpus().length} × ${cpus()[0].model}, Node ${process.version}`);
for (const name of wanted) {
  console.log(`\n# ${name}`);
  await (await import(`./${name}.bench.ts`)).run();
  await stopAllProcesses();
  removeScratch();
}
process.exit(0);
