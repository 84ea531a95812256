import { existsSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { chromium } from 'playwright-core';
import { ROOT } from './process.ts';

/** Starts the headless Chromium that `scripts/browser.sh` provides. */
export function launchBrowser() {
  const link = join(ROOT, '.tools/bin/chromium');
  if (!existsSync(link)) throw new Error('chromium is missing; run scripts/browser.sh');
  // Chrome on a Mac finds its frameworks from the path that it is started by.
  return chromium.launch({ executablePath: readlinkSync(link), args: ['--disable-gpu', '--disable-quic'] });
}
