import { copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, describe, expect, it } from 'vitest';
import { listSegments, logDirOf } from '../../collector/spool/layout.ts';
import { createAuthority } from '../support/certificates.ts';
import { Collector, tenant } from '../support/collector.ts';
import { eventually } from '../support/eventually.ts';
import { counter, DELTA, gauge, point, pushMetrics, T } from '../support/otlp.ts';
import { stopAllProcesses } from '../support/process.ts';
import { scratchDir } from '../support/scratch.ts';
import { Sink } from '../support/sink.ts';

afterEach(stopAllProcesses);

/** Without metadata, the only requests that a backend gets are those of the test's samples. */
const configOf = (remote_write, more = {}) => ({
  remote_write,
  tenants: [tenant(1001), tenant(1002)],
  metric_metadata: { enabled: false },
  ...more,
});

async function start(backend = {}, more = {}) {
  const sink = await Sink.start();
  return { sink, collector: await Collector.start(configOf([sink.backend(backend)], more)) };
}

async function pushLevel(collector, value: number, options = {}) {
  expect((await pushMetrics(collector, [gauge('level', [point(value, T + value)])], options)).status).toBe(200);
}

const values = (samples) => samples.map(({ value }) => value);

/** Waits until the reader's samples are accounted for as given, and checks that the account is complete. */
function expectAccount(collector, { delivered = 0, dropped = 0, unconfirmed = 0, queued = 0 }, reader = 'default') {
  return eventually(async () => {
    const total = (state, labels = { reader }) => collector.metric(`metricmeta_${state}_samples_total`, labels);
    expect([await total('delivered'), await total('dropped'), await total('unconfirmed')]).toEqual([
      delivered,
      dropped,
      unconfirmed,
    ]);
    expect(await collector.metric('metricmeta_queued_samples', { reader })).toBe(queued);
    expect((await total('accepted', {})) + (await total('recovered'))).toBe(delivered + dropped + unconfirmed + queued);
  });
}

describe('a backend that refuses', () => {
  it('C27: costs only the refused series, and is retried as it asks', async () => {
    const { sink, collector } = await start();
    const script = [{ status: 503 }, { status: 429, headers: { 'retry-after': '2' } }];
    sink.respond = ({ samples }) => {
      if (samples.some(({ labels }) => labels.id === '13')) return { status: 400, body: 'out of order sample' };
      return samples[0].name === 'b' ? script.shift() : undefined;
    };
    await pushMetrics(collector, [
      gauge(
        'a',
        Array.from({ length: 100 }, (_, id) => point(1, T, { id: String(id) })),
      ),
    ]);
    await expectAccount(collector, { delivered: 99, dropped: 1 });
    expect((await collector.status()).tenants[0].last_refusal).toMatchObject({
      by: 'default',
      message: 'HTTP 400 out of order sample',
    });

    await pushMetrics(collector, [gauge('b', 1)]);
    await expectAccount(collector, { delivered: 100, dropped: 1 });
    const [, throttled, accepted] = sink.requests.slice(-3);
    expect([throttled.status, accepted.status]).toEqual([429, 204]);
    expect(accepted.atMs - throttled.atMs).toBeGreaterThanOrEqual(1990);
  });

  it('C27: one tenant, or hangs on it, holds up neither another tenant nor another backend', async () => {
    const [shared, other] = [await Sink.start(), await Sink.start()];
    const tenant_names = { 1002: 'team-b' };
    const collector = await Collector.start(
      configOf([
        shared.backend({ name: 'shared', tenant_header: 'X-Scope-OrgID', tenant_names }),
        other.backend({ name: 'other' }),
      ]),
    );
    shared.respond = ({ headers }) => (headers['x-scope-orgid'] === '1001' ? new Promise(() => {}) : undefined);
    for (const value of [1, 2, 3]) for (const dataid of [1001, 1002]) await pushLevel(collector, value, { dataid });

    await expectAccount(collector, { delivered: 3, queued: 3 }, 'shared');
    await expectAccount(collector, { delivered: 6 }, 'other');
    for (const { headers, samples } of shared.requests) {
      for (const { labels } of samples)
        expect(headers['x-scope-orgid']).toBe(tenant_names[labels.dataid] ?? labels.dataid);
    }
  });

  it('our credentials loses nothing, and gets it all once the file is put right', async () => {
    const password_file = join(scratchDir(), 'password');
    writeFileSync(password_file, 'old\n');
    const { sink, collector } = await start({
      basic_auth: { username: 'gw', password_file },
      headers: { 'X-Extra': 7 },
    });
    sink.respond = ({ headers }) =>
      headers.authorization === `Basic ${btoa('gw:new')}` ? undefined : { status: 401, body: headers.authorization };
    await pushLevel(collector, 1);
    await eventually(async () => expect(await collector.metric('metricmeta_backend_up')).toBe(0));
    writeFileSync(password_file, 'new\r\n');
    await expectAccount(collector, { delivered: 1 });
    expect(sink.requests.at(-1).headers).toMatchObject({
      'x-extra': '7',
      'content-encoding': 'snappy',
      'x-prometheus-remote-write-version': '0.1.0',
    });
    expect(collector.process.output).not.toContain(btoa('gw:old'));
  });

  it('C26: version 2, or takes it without a count, gets version 1', async () => {
    const { sink, collector } = await start({ protocol: 2 });
    sink.respond = ({ version }) => ({ status: 204, discard: version === 2 });
    await pushLevel(collector, 1);
    await expectAccount(collector, { delivered: 1 });
    expect(sink.requests.map(({ version }) => version)).toEqual([2, 1]);
  });
});

describe('a backlog', () => {
  it('C28: survives SIGKILL and arrives in order', async () => {
    const { sink, collector } = await start();
    await sink.down();
    await pushLevel(collector, 1);
    await pushLevel(collector, 2);
    await collector.restart();
    await pushLevel(collector, 3);
    await sink.up();
    await expectAccount(collector, { delivered: 3 });
    expect(values(sink.samples)).toEqual([1, 2, 3]);
  });

  it.each(['a crash', 'a timeout'])(
    'that may have arrived before %s is resent apart, and its refusal is no drop',
    async (fault) => {
      const { sink, collector } = await start({ timeout: fault === 'a crash' ? '30s' : '1s' });
      sink.respond = ({ samples }) => {
        if (sink.requests.length === 1) return 'hang';
        return values(samples).includes(1) ? { status: 400 } : undefined;
      };
      await pushLevel(collector, 1);
      await sink.received(1);
      await pushLevel(collector, 2);
      if (fault === 'a crash') await collector.restart();
      await expectAccount(collector, { delivered: 1, unconfirmed: 1 });
      expect(sink.requests.map(({ samples }) => values(samples))).toEqual([[1], [1], [2]]);
    },
  );

  it('C28: that fills the spool gets senders 429, and all that was accepted arrives', async () => {
    const { sink, collector } = await start({}, { spool: { max_bytes: '64KiB', sync: 'always' } });
    await sink.down();
    let accepted = 0;
    let answer;
    while ((answer = await pushMetrics(collector, [gauge('level', [point(accepted, T + accepted)])])).ok) accepted++;
    expect([answer.status, answer.headers.get('retry-after')]).toEqual([429, '5']);
    await pushLevel(collector, 1, { dataid: 1002 });
    await sink.up();
    await expectAccount(collector, { delivered: accepted + 1 });
    await pushLevel(collector, accepted);
  });

  it('with a damaged record loses that one, counts it, and goes on', async () => {
    const { sink, collector } = await start();
    await sink.down();
    for (const name of ['before', 'victim', 'after']) await pushMetrics(collector, [gauge(name, 1)]);
    await collector.stop();
    const [{ path }] = listSegments(logDirOf(collector.dataDir, 1001));
    writeFileSync(path, readFileSync(path, 'latin1').replace('victim', 'vicxim'), 'latin1');
    await sink.up();
    await collector.restart();
    await expectAccount(collector, { delivered: 2, dropped: 1 });
    expect(sink.samples.map(({ name }) => name)).toEqual(['before', 'after']);
  });

  it('follows its backend to a new URL, and a new backend starts at the end', async () => {
    const { sink, collector } = await start({ max_backoff: '1h', min_backoff: '1h' });
    const [moved, added] = [await Sink.start(), await Sink.start()];
    await sink.down();
    await pushLevel(collector, 1);
    await collector.reconfigure(configOf([moved.backend({ name: 'default' }), added.backend({ name: 'added' })]));
    await pushLevel(collector, 2);
    expect([values(await moved.received(2)), values(await added.received(1))]).toEqual([[1, 2], [2]]);
  });

  it('is forwarded on SIGTERM, while the collector takes no more, and it exits 0', async () => {
    const { sink, collector } = await start({ batch_wait: '1h' });
    await sink.down();
    await pushLevel(collector, 1);
    const exited = collector.stop('SIGTERM');
    await eventually(() => expect(fetch(collector.url)).rejects.toThrow());
    expect((await fetch(`${collector.adminUrl}/-/ready`)).status).toBe(503);
    await sink.up();
    expect([await exited, values(sink.samples)]).toEqual([0, [1]]);
  });

  it('that outlasts drain_timeout stays on disk for the next start', async () => {
    const { sink, collector } = await start({}, { drain_timeout: '300ms' });
    await sink.down();
    await pushLevel(collector, 1);
    expect(await collector.stop('SIGTERM')).toBe(0);
    expect(collector.process.output).toContain('"samples":1');
    await sink.up();
    await collector.restart();
    await expectAccount(collector, { delivered: 1 });
  });
});

it('forwards over TLS with a client certificate and a bearer token, only to a backend that it trusts', async () => {
  const [authority, stranger] = [createAuthority(), createAuthority()];
  const sink = await Sink.start({ tls: { ...authority.issue('backend'), ca: authority.ca, requestCert: true } });
  const [ca_file, bearer_token_file] = [join(scratchDir(), 'ca'), join(scratchDir(), 'token')];
  copyFileSync(stranger.ca_file, ca_file);
  writeFileSync(bearer_token_file, 'secret\n');
  const collector = await Collector.start(
    configOf([sink.backend({ bearer_token_file, tls: { ca_file, ...authority.issue('collector').files } })]),
  );
  await pushLevel(collector, 1);
  await eventually(() => expect(collector.process.output).toMatch(/certificate/));
  expect(sink.requests).toEqual([]);

  copyFileSync(authority.ca_file, ca_file);
  await expectAccount(collector, { delivered: 1 });
  expect(sink.requests[0].headers.authorization).toBe('Bearer secret');
});

it('C06: sends meaning under the output name in both versions, and never types a delta as a counter', async () => {
  const [first, second] = [await Sink.start(), await Sink.start()];
  const collector = await Collector.start({
    remote_write: [first.backend({ name: 'v1' }), second.backend({ name: 'v2', protocol: 2 })],
  });
  await pushMetrics(collector, [
    gauge('queue.wait', 2, { unit: 's', description: 'Time in queue' }),
    counter('sent', [{ ...point(5), startTimeUnixNano: `${T - 60_000}000000` }], { unit: 'By' }),
    counter('hits', 5, { temporality: DELTA }),
  ]);
  const expected = [
    { name: 'queue_wait', type: 'gauge', help: 'Time in queue', unit: 'seconds' },
    { name: 'sent', type: 'counter', help: '', unit: 'bytes' },
    { name: 'hits', type: 'unknown', help: '', unit: '' },
  ];
  const samples = await second.received(3);
  expect(samples.map(({ name, metadata }) => ({ name, ...metadata }))).toEqual(expected);
  expect(samples.map(({ startMs }) => startMs)).toEqual([0, T - 60_000, 0]);
  await eventually(() => expect(first.metadata.slice(0, 3)).toEqual(expected));
});
