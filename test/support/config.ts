import { mkdirSync, renameSync, rmSync, symlinkSync, writeFileSync, existsSync, readlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { pino } from 'pino';
import { Registry } from 'prom-client';
import { stringify } from 'yaml';
import { ConfigSource } from '../../collector/config/source.ts';
import { scratchDir } from './scratch.ts';

export const asYaml = (content) =>
  typeof content === 'string' || Buffer.isBuffer(content) ? content : stringify(content);

export function replaceFile(path: string, content) {
  writeFileSync(`${path}.new`, asYaml(content));
  renameSync(`${path}.new`, path);
}

/** Writes the files into a new folder and returns their paths. One with no content gets only its folder. */
export function writeFiles(files): string[] {
  const dir = scratchDir('config');
  return Object.entries(files).map(([name, content]) => {
    const path = join(dir, name);
    mkdirSync(dirname(path), { recursive: true });
    if (content !== undefined) writeFileSync(path, asYaml(content));
    return path;
  });
}

let swaps = 0;

/** Updates a mounted volume as the kubelet does: a new folder, then one rename of the `..data` symlink. */
export function swapVolume(dir: string, files) {
  const data = join(dir, '..data');
  const old = existsSync(data) ? readlinkSync(data) : undefined;
  const next = `..${++swaps}`;
  mkdirSync(join(dir, next), { recursive: true });
  for (const [name, content] of Object.entries(files)) writeFileSync(join(dir, next, name), asYaml(content));
  symlinkSync(next, `${data}_tmp`);
  renameSync(`${data}_tmp`, data);
  for (const name of Object.keys(files)) {
    if (!existsSync(join(dir, name))) symlinkSync(join('..data', name), join(dir, name));
  }
  if (old) rmSync(join(dir, old), { recursive: true });
}

/** A `ConfigSource` on these files, with a clock that only `advance` moves. */
export function openConfig(files) {
  const paths = Array.isArray(files) ? files : writeFiles(files);
  const logs: string[] = [];
  const registry = new Registry();
  let nowMs = 1_000_000;
  const logger = pino({}, { write: (line) => logs.push(line) });
  const source = new ConfigSource(paths, { logger, registry, nowMs: () => nowMs });
  function advance(ms = 0) {
    nowMs += ms;
    source.poll();
  }
  return { source, paths, logs, registry, advance };
}
