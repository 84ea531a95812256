// Joins the modules of each busy thread into one file, in place. V8 folds a module's own constants into compiled code
// but looks an imported one up at each use, which costs the hot path a tenth of its time.
import { dirname, relative } from 'node:path';
import { build } from 'rolldown';

const ENTRIES = ['./dist/collector/main.js', './dist/collector/stream/worker.js'];

/** Modules find workers and web files from where they themselves lie. */
const keepModuleUrls = (folder) => ({
  name: 'keep-module-urls',
  transform: (code, id) =>
    code.replaceAll('import.meta.url', `new URL(${JSON.stringify(relative(folder, id))}, import.meta.url).href`),
});

for (const input of ENTRIES) {
  await build({
    input,
    platform: 'node',
    external: /^[^./]/,
    plugins: [keepModuleUrls(dirname(input))],
    output: { dir: dirname(input), chunkFileNames: '[name]-[hash].js' },
  });
}
