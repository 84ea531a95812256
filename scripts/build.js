// Plain JavaScript, since npm runs this on whichever Node installs the package from a git URL.
import { execSync } from 'node:child_process';
import { chmodSync, rmSync } from 'node:fs';

rmSync('dist', { recursive: true, force: true });
execSync('tsc', { stdio: 'inherit' });
await import('./bundle.js');
await import('./build-web.js');
chmodSync('dist/cli/metricmeta.js', 0o755);
