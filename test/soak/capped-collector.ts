import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { peakRssMiB } from '../bench/usage.ts';
import { ADMIN_TOKEN, Collector } from '../support/collector.ts';
import { eventually } from '../support/eventually.ts';
import { freePort, METRICMETA, Process } from '../support/process.ts';

export const MEMORY_CAP_MIB = 512;
/** What a container's limit would do: Node reports it, and gives its heap half of it. */
const AS_IN_CONTAINER = [
  `--import=data:text/javascript,process.constrainedMemory=()=>${MEMORY_CAP_MIB * 2 ** 20}`,
  `--max-old-space-size=${MEMORY_CAP_MIB / 2}`,
];

/** A collector that fails the run if the kernel ever counted more memory for it than the cap. */
export class CappedCollector extends Collector {
  /** A command that runs the next process, such as one that enters a namespace. */
  launcher: string[] = [];
  nodeArgs: string[] = [];
  peakMiB = 0;

  /** Not started yet. */
  static async create() {
    const collector = new CappedCollector();
    const address = async () => `127.0.0.1:${await freePort()}`;
    collector.listen = { http: await address(), grpc: await address(), tars: await address(), admin: await address() };
    writeFileSync(join(collector.dir, 'admin-token'), ADMIN_TOKEN);
    return collector;
  }

  get pid(): number {
    return this.process.child.pid;
  }

  get rssMiB() {
    return Number(/VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${this.pid}/status`, 'utf8'))[1]) / 1024;
  }

  get openFiles() {
    return readdirSync(`/proc/${this.pid}/fd`).length;
  }

  describeFiles() {
    return spawnSync('ls', ['-l', `/proc/${this.pid}/fd`], { encoding: 'utf8' }).stdout.slice(-5000);
  }

  command(): [string, string[]] {
    const node = [process.execPath, ...AS_IN_CONTAINER, ...this.nodeArgs];
    const [command, ...args] = [...this.launcher, ...node, METRICMETA, 'collector', '--config', this.configFile];
    return [command, args];
  }

  async restart() {
    await this.process?.stop();
    this.process = new Process(...this.command());
    await eventually(async () => this.process.alive && assert.ok((await fetch(`${this.adminUrl}/-/ready`)).ok), 60_000);
    this.checkAlive();
  }

  checkAlive() {
    assert.ok(this.process.alive, `the collector ended:\n${this.process.output.slice(-3000)}`);
    this.peakMiB = Math.max(this.peakMiB, peakRssMiB(this.pid));
    assert.ok(this.peakMiB <= MEMORY_CAP_MIB, `the collector took ${Math.round(this.peakMiB)} MiB`);
  }
}
