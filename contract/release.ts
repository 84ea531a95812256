import { readFileSync } from 'node:fs';
import { findPackageJSON } from 'node:module';

export const { version: RELEASE } = JSON.parse(readFileSync(findPackageJSON(import.meta.url)!, 'utf8')) as {
  version: string;
};

/** Remote write demands both a name and a version. */
export const USER_AGENT = `metricmeta/${RELEASE}`;
