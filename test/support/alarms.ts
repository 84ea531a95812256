import assert from 'node:assert/strict';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { stringify } from 'yaml';
import { eventually } from './eventually.ts';
import { freePort, Process, tool } from './process.ts';
import { scratchDir } from './scratch.ts';

/** A webhook that keeps what it accepts. */
export class Webhook {
  /** Every request, accepted or not. */
  readonly requests = [];
  /** The alerts of accepted requests, in order. */
  readonly alerts = [];
  /** Gives the status of an answer, or a promise of it. */
  respond: () => unknown = () => 200;
  url = '';

  static async start() {
    const webhook = new Webhook();
    const server = createServer((request, response) => void webhook.#handle(request, response)).unref();
    await once(server.listen(0, '127.0.0.1'), 'listening');
    webhook.url = `http://127.0.0.1:${server.address().port}/hook`;
    return webhook;
  }

  /** Each alert as its status and the value of `label`, such as "firing cart". */
  told(label = 'service_name') {
    return this.alerts.map(({ status, labels }) => `${status} ${labels[label]}`);
  }

  async #handle(request, response) {
    const body = await json(request);
    this.requests.push({ headers: request.headers, body });
    const status = await this.respond();
    if (status === 200) this.alerts.push(...body.alerts);
    response.writeHead(status).end();
  }
}

/** Starts a real Alertmanager, which passes every alert on to `webhook` at once. */
export async function startAlertmanager(webhook: Webhook) {
  const dir = scratchDir('alertmanager');
  const address = `127.0.0.1:${await freePort()}`;
  const url = `http://${address}`;
  const config = {
    route: { receiver: 'all', group_by: ['...'], group_wait: '0s', group_interval: '200ms' },
    receivers: [{ name: 'all', webhook_configs: [{ url: webhook.url }] }],
  };
  writeFileSync(join(dir, 'config.yaml'), stringify(config));
  const process = new Process(tool('alertmanager'), [
    `--config.file=${join(dir, 'config.yaml')}`,
    `--storage.path=${join(dir, 'data')}`,
    `--web.listen-address=${address}`,
    '--cluster.listen-address=',
  ]);
  await eventually(async () => assert.ok((await fetch(`${url}/-/ready`)).ok, process.output), 60_000);
  return { url, firing: async () => (await fetch(`${url}/api/v2/alerts`)).json() };
}
