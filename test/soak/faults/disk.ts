import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { eventually } from '../../support/eventually.ts';
import { Process } from '../../support/process.ts';
import { Rig, type Plan } from '../rig.ts';

const UNWRITABLE = ['rejected_samples_total', { reason: 'spool_error' }] as const;

/** No file may pass 256 KiB, the log included, so appends keep failing part-way. */
export async function fileSizeLimit({ isQuick }: Plan) {
  const rig = await Rig.create({ samplesPerRequest: 200 });
  const log = join(rig.collector.dir, 'log');
  rig.collector.launcher = ['sh', '-c', `ulimit -f 512; head -c 300000 /dev/zero >"$0"; exec "$@" >>"$0"`, log];
  await rig.start({}, { pauseMs: 0 });
  await rig.sees(...UNWRITABLE, isQuick ? 0 : 10_000);
  await rig.progress();
  await rig.crash();
  await rig.progress();
  return rig.finish();
}

/** Puts `data_dir` on a small file system that only this collector sees. Returns a way to run commands beside it. */
async function mountPrivateDisk({ collector }: Rig, size: string) {
  mkdirSync(collector.dataDir);
  const script = `mount -t tmpfs -o size=${size} soak "$0" && echo mounted && exec sleep 3600`;
  const holder = new Process('unshare', ['--map-root-user', '--mount', 'sh', '-c', script, collector.dataDir]);
  await eventually(() => assert.equal(holder.output, 'mounted\n'));
  const enter = ['--target', String(holder.child.pid), '--user', '--mount', '--preserve-credentials'];
  collector.launcher = ['nsenter', ...enter];
  return (command: string) => execFileSync('nsenter', [...enter, 'sh', '-c', command, collector.dataDir]);
}

/** The backlog fills a disk smaller than `spool.max_bytes`, and later another program takes every byte of it. */
export async function fullDisk() {
  const rig = await Rig.create({ samplesPerRequest: 500 });
  const run = await mountPrivateDisk(rig, '16m');
  const refusal = () => rig.sees('requests_total', { code: 429 }, 5);
  rig.backend.down();
  await rig.start({}, { pauseMs: 0 });
  await refusal();
  await rig.backend.up();
  await rig.progress(100);

  rig.backend.down();
  await rig.progress(20);
  run(`head -c ${16 * 2 ** 20} /dev/zero 2>/dev/null >"$0/filler" || true`);
  await rig.crash();
  await refusal();
  await rig.backend.up();
  await rig.delivery();
  run('rm "$0/filler"');
  await rig.progress(100);
  return rig.finish();
}

/** Files that are open stay writable, so senders are refused from the next segment on. */
export async function readOnlyDisk() {
  const rig = await Rig.create({ samplesPerRequest: 500 });
  const run = await mountPrivateDisk(rig, '128m');
  await rig.start({ spool: { max_bytes: '32MiB' } }, { pauseMs: 0 });
  run('mount --bind -o ro "$0/spool" "$0/spool"');
  await rig.sees(...UNWRITABLE, 5000);
  await rig.delivery();
  run('umount --lazy "$0/spool"');
  await rig.progress();

  await rig.crash(() => {
    run('mount --bind -o ro "$0" "$0"');
    const start = () => execFileSync(...rig.collector.command(), { stdio: 'pipe', timeout: 60_000 });
    assert.throws(start, /data_dir .* cannot be written: EROFS/);
    run('umount "$0"');
  });
  await rig.progress();
  return rig.finish();
}
