/** Each release's `data_dir` opens whole. A recording is never made again: migrate the data instead. */
import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { Collector } from '../support/collector.ts';
import { Sink } from '../support/sink.ts';
import { configFor, contentsOf } from './stored/contents.ts';

const STORED = join(import.meta.dirname, 'stored');
const releases = readdirSync(STORED).flatMap((file) => /^(.*)\.tar\.gz$/.exec(file)?.[1] ?? []);

it.each(releases)('forwards the backlog of %s, and reads its catalog and roll-ups', async (release) => {
  const sink = await Sink.start();
  const collector = await Collector.start(configFor(sink));
  await collector.stop();
  rmSync(collector.dataDir, { recursive: true });
  mkdirSync(collector.dataDir);
  execFileSync('tar', ['-xzf', join(STORED, `${release}.tar.gz`), '-C', collector.dataDir]);
  await collector.restart();

  const recorded = JSON.parse(readFileSync(join(STORED, `${release}.json`), 'utf8'));
  expect(await contentsOf(collector, sink)).toMatchObject(recorded);
});
