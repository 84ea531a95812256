import { spawn, type SpawnOptions } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';

export const ROOT = join(import.meta.dirname, '../..');

/** The built command, as users run it. */
export const METRICMETA = join(ROOT, 'dist/cli/metricmeta.js');

/** The path of a tool that `scripts/tools.sh` provides. */
export function tool(name: string): string {
  const path = join(ROOT, '.tools/bin', name);
  if (!existsSync(path)) throw new Error(`${name} is missing; run scripts/tools.sh ${name}`);
  return path;
}

const PORTS_PER_WORKER = 2000;
/** Above 10080, which `fetch` refuses; below the range of outgoing connections; apart from other test workers' ports. */
const FIRST_PORT = 10_100 + (Number(process.env.VITEST_POOL_ID ?? 0) % 11) * PORTS_PER_WORKER;
let portsDrawn = randomInt(PORTS_PER_WORKER);

/** A free port that nothing else takes before we listen. */
export async function freePort(): Promise<number> {
  for (;;) {
    const port = FIRST_PORT + (portsDrawn++ % PORTS_PER_WORKER);
    const server = createServer().listen(port, '127.0.0.1');
    try {
      await once(server, 'listening');
    } catch {
      continue;
    }
    await once(server.close(), 'close');
    return port;
  }
}

const running = new Set<Process>();

/** A child process whose output is kept, and which does not outlive its parent. */
export class Process {
  readonly child;
  /** The exit code, or the signal that ended it. */
  readonly exited: Promise<number | string>;
  output = '';

  constructor(command: string, args: string[], options: SpawnOptions = {}) {
    this.child = spawn(command, args, { stdio: ['ignore', 'pipe', 'pipe'], ...options });
    for (const stream of [this.child.stdout, this.child.stderr]) {
      stream?.setEncoding('utf8').on('data', (text) => (this.output = (this.output + text).slice(-1_000_000)));
    }
    running.add(this);
    this.exited = once(this.child, 'close').then(([code, signal]) => {
      running.delete(this);
      return code ?? signal;
    });
  }

  get alive(): boolean {
    return running.has(this);
  }

  stop(signal: NodeJS.Signals = 'SIGKILL'): Promise<number | string> {
    this.child.kill(signal);
    return this.exited;
  }
}

export async function stopAllProcesses() {
  await Promise.all([...running].map((child) => child.stop()));
}

process.prependListener('exit', () => running.forEach((child) => child.child.kill('SIGKILL')));
