/** A collector with an hour of a shop's spans and logs, rules of every kind, and an alarm that fires. */
import assert from 'node:assert/strict';
import { tokenDigest } from '../../contract/tokens.ts';
import { Webhook } from './alarms.ts';
import { Collector, tenant } from './collector.ts';
import { CLIENT, logRecord, logsRequest, postEvents, span, spansRequest } from './events.ts';
import { eventually } from './eventually.ts';
import { caughtUp, MINUTE, QUICK, rule } from './rollups.ts';

export const READ_TOKEN = 'token-that-only-reads';
export const TRACE_ID = '0af7651916cd43dd8448eb211c80319c';
export const MARKUP = `<img src=x onerror="document.title='ran'">\u001b[31m${'long'.repeat(60)}`;

const SERVED = { source: 'spans', match: { name: 'GET *' }, by: ['service_name'] };
const SLOW = { name: 'slow', value: 'max', above: 800, window: 30, message: '{service_name} took {value} ms' };

export async function startShop(more = {}) {
  const hook = await Webhook.start();
  const config = {
    tenants: [tenant(1001, { read_token_sha256: [tokenDigest(READ_TOKEN)] }), tenant(1002)],
    stream: QUICK,
    alarms: { interval: '200ms', delay: 0, destinations: [{ name: 'chat', type: 'webhook', url: hook.url }] },
    rollups: [
      rule('latency', { ...SERVED, alarms: [{ ...SLOW, destinations: ['chat'] }] }),
      rule('slowest', { source: 'spans', match: { name: 'SELECT *' }, by: ['service_name'], function: 'top' }),
      rule('errors', { source: 'logs', function: 'records' }),
    ],
    ...more,
  };
  const collector = await Collector.start(config);
  const lastMinuteMs = Math.floor(Date.now() / MINUTE) * MINUTE - MINUTE;
  const minutes = Array.from({ length: 50 }, (_, back) => back);
  const send = async (request) => assert.deepEqual(await (await postEvents(collector, request)).json(), {});
  /** `durationOf` is given how many minutes lie between a span and the last one. */
  const serve = (service: string, durationOf: (back: number) => number) =>
    send(
      spansRequest(
        minutes.map((back) => span('GET /', durationOf(back), { endMs: lastMinuteMs - back * MINUTE })),
        { service },
      ),
    );

  await serve('cart', (back) => (back < 5 ? 900 : 120 + (back % 7) * 10));
  await serve('mail', (back) => 40 + back * 4);
  const statement = {
    kind: CLIENT,
    endMs: lastMinuteMs,
    traceId: TRACE_ID,
    labels: { 'db.query.text': 'select * from carts' },
  };
  await send(spansRequest([700, 30].map((ms) => span('SELECT carts', ms, statement))));
  const line = (body: string, at: number) => logRecord(body, { timeMs: lastMinuteMs + at, severityText: 'error' });
  await send(logsRequest(['first', 'second', MARKUP].map(line)));
  await caughtUp(collector);
  await eventually(() => assert.deepEqual(hook.told(), ['firing cart']));
  return { collector, config, hook, lastMinuteMs, serve };
}
