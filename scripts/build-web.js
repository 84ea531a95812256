// Bundles the web page into dist/web, from where the collector serves it.
import { build } from 'esbuild';

await build({
  entryPoints: ['web/main.tsx', 'web/index.html', 'web/icon.svg'],
  outdir: 'dist/web',
  loader: { '.html': 'copy', '.svg': 'copy' },
  bundle: true,
  minify: true,
  format: 'esm',
  target: ['chrome120', 'firefox120', 'safari17.4'],
  logLevel: 'warning',
});
