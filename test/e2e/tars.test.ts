import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { Collector, tenant, tokenOf } from '../support/collector.ts';
import { tokenDigest } from '../../contract/tokens.ts';
import { eventually } from '../support/eventually.ts';
import { infoSeries } from '../support/metadata.ts';
import { awaitEntries, deliveredSamples } from '../support/outcome.ts';
import { Sink } from '../support/sink.ts';
import { propertyCall, requestFrame, statCall, TarsClient } from '../support/tars.ts';

// One-way frames as @tars/monitor sends them, with the token `tok` in the server's name.
const STAT_FRAME =
  '000000c4100120013c4002561a636f6c6c6563746f722e74617273737461742e537461744f626a660c7265706f72744d69634d73677d000100831800010a061c582d424b2d544f4b454e3a746f6b3a53686f702e4361727440312e32160c53686f702e5061792e737a3126037061793600460831302e302e302e325123286c760086009600a6000b1a000210012c38000900051c000a100100321c00641c0100c810010101f41c0103e81c0107d01c010bb81c41009e5100966c0b2001810bb8980ca80c';
const PROPERTY_FRAME =
  '000000b9100120013c40025622636f6c6c6563746f722e7461727370726f70657274792e50726f70657274794f626a660d7265706f727450726f704d73677d0000701800010a0618582d424b2d544f4b454e3a746f6b3a53686f702e43617274160831302e302e302e31260971756575652e6c656e360046005600660070020b1a0900030a060353756d16033534330b0a060341766716033138310b0a06054469737472160a31307c312c3130307c310b0b810bb8980ca80c';

let collector;
let sink;
let client;
let base;
let lastDataid = 1001;

beforeAll(async () => {
  sink = await Sink.start();
  const tenants = Array.from({ length: 30 }, (_, index) => tenant(1002 + index));
  tenants.push(tenant(1001, { token_sha256: [tokenDigest('tok')] }));
  base = { tenants, remote_write: [sink.backend()], metric_metadata: { flush_interval: '200ms' } };
  collector = await Collector.start(base);
  client = await TarsClient.connect(collector);
});
afterAll(() => client.close());

const configure = (tars) => collector.reconfigure({ ...base, tars });
const brief = ({ name, labels: { code_type, le }, value }) =>
  [name, code_type, le, value].filter((part) => part !== undefined).join(' ');

const samplesOf = (dataid) => deliveredSamples(collector, sink, dataid);

/** Sends calls together under a new DataID. */
async function report(...calls) {
  const dataid = ++lastDataid;
  const answers = await Promise.all(calls.map((call) => client.call(call, { dataid })));
  for (const answer of answers) expect(answer.result, answer.description).toBe(0);
  return { dataid, answers, samples: await samplesOf(dataid) };
}

const hasEntries = (dataid, expected) => awaitEntries(collector, dataid, expected);

describe('Property', () => {
  it("turns a stock reporter's frame into its six samples", async () => {
    client.socket.write(Buffer.from(PROPERTY_FRAME, 'hex'));
    const samples = await sink.received(6, ({ name }) => name.startsWith('queue_len'));
    expect(samples.map(brief)).toEqual([
      'queue_len_sum 543',
      'queue_len_avg 181',
      'queue_len_distr_bucket 10 1',
      'queue_len_distr_bucket 100 2',
      'queue_len_distr_bucket +Inf 2',
      'queue_len_distr_count 2',
    ]);
    expect(samples[0].series).toBe(
      'queue_len_sum{dataid="1001",i_property_ver="2",instance="10.0.0.1",property_name="queue.len",property_policy="Sum",rpc_system="tars",scope_name="tars_property",service_name="Shop.Cart"}',
    );
  });

  it('gives each policy its meaning, and an unknown one its value but no entry', async () => {
    const values = { Sum: -2.5, Count: 3, Min: 1, Max: 9, Avg: 4, Distr: '10|1', P99: 8 };
    const { dataid, samples } = await report(propertyCall([{ name: 'q.len', values }]));
    expect(samples.map(brief)).toEqual(expect.arrayContaining(['q_len_sum -2.5', 'q_len_p99 8']));
    await hasEntries(dataid, [
      'Shop.Cart-tars_property q_len_sum q.len sum counter sum delta',
      'Shop.Cart-tars_property q_len_count q.len counter counter sum delta 1',
      'Shop.Cart-tars_property q_len_min q.len gauge gauge min delta',
      'Shop.Cart-tars_property q_len_max q.len gauge gauge max delta',
      'Shop.Cart-tars_property q_len_avg q.len gauge gauge avg delta',
      'Shop.Cart-tars_property q_len_distr_bucket q.len histogram counter sum delta 1',
      'Shop.Cart-tars_property q_len_distr_count q.len histogram counter sum delta 1',
    ]);
    expect(
      await collector.metric('bk_collector_metric_metadata_source_dropped_total', { reason: 'unknown_semantics' }),
    ).toBe(1);
  });

  it('spells names as bk-collector does, made safe for any backend', async () => {
    const names = {
      'ErrLog:': 'ErrLog_count',
      '.a--b': 'a_b_count',
      'a::b c': 'ab_c_count',
      'a.b.': 'a_b__count',
      '5xx': '_5xx_count',
      '请求 数': 'U___8bf7__6c42____6570___count',
      '': '_count',
    };
    const { samples } = await report(propertyCall(Object.keys(names).map((name) => ({ name, values: { Count: 1 } }))));
    expect(Object.fromEntries(samples.map(({ name, labels }) => [labels.property_name ?? '', name]))).toEqual(names);
  });

  it('sorts the bounds of a Distr and reads them as decimals', async () => {
    const { samples } = await report(propertyCall([{ name: 'x', values: { Distr: '100|5,0|0,0.5|2,050|1,' } }]));
    const buckets = samples.filter(({ labels }) => labels.le).map(({ labels, value }) => `${labels.le}:${value}`);
    expect(buckets).toEqual(['0:0', '0.5:2', '50:3', '100:8', '+Inf:8']);
  });

  it('leaves out and counts a value that is no number, and keeps the rest', async () => {
    const values = { Sum: 'abc', Avg: 'NaN', Max: 'Inf', Min: '', Count: '1e2', Distr: '1|2|3,5|-1,7|1' };
    const { dataid, answers, samples } = await report(propertyCall([{ name: 'x', values }]));
    expect(samples.map(brief)).toEqual([
      'x_count 100',
      'x_distr_bucket 7 1',
      'x_distr_bucket +Inf 1',
      'x_distr_count 1',
    ]);
    expect(answers[0].description).toMatch(/not a finite number.*"x"/);
    expect(await collector.metric('metricmeta_rejected_samples_total', { dataid, reason: 'invalid_value' })).toBe(6);
  });

  it('takes the set, container and address, and never gives a series two values at one time', async () => {
    const entry = (value) => ({ module: 'A.B.sz1@1.2', name: 'x', container: 'c1', values: { Sum: value } });
    const calls = Array.from({ length: 150 }, (_, index) => propertyCall([entry(2 * index), entry(2 * index + 1)]));
    const { samples } = await report(...calls);
    expect(samples[0].labels).toMatchObject({
      service_name: 'A.B',
      region: 'sz1',
      container_name: 'c1',
      instance: '127.0.0.1',
    });
    expect(samples.map(({ value }) => value)).toEqual(Array.from({ length: 300 }, (_, index) => index));
    expect(samples.every(({ timeMs }, index) => index === 0 || timeMs > samples[index - 1].timeMs)).toBe(true);
  });
});

describe('Stat', () => {
  const totals = (samples) => samples.filter(({ name }) => name.endsWith('_total'));
  const paid = { calleeIp: '10.0.0.2', success: 2, buckets: [[10, 2]], totalMs: 12 };

  it("turns a stock reporter's frame into original and aggregated series", async () => {
    client.socket.write(Buffer.from(STAT_FRAME, 'hex'));
    const samples = await sink.received(28, ({ name }) => name.includes('rpc_client'));
    const buckets = { 0.005: 0, 0.01: 1, 0.05: 1, 0.1: 1, 0.2: 2, 0.5: 2, 1: 2, 2: 2, 3: 2, '+Inf': 2 };
    const expected = ['origin_rpc', 'rpc'].flatMap((prefix) => [
      `${prefix}_client_handled_total success 2`,
      `${prefix}_client_handled_total timeout 1`,
      ...Object.entries(buckets).map(([le, count]) => `${prefix}_client_handled_seconds_bucket timeout ${le} ${count}`),
      `${prefix}_client_handled_seconds_count timeout 2`,
      `${prefix}_client_handled_seconds_sum timeout 0.158`,
    ]);
    expect(samples.map(brief).sort()).toEqual(expected.sort());

    const labels = {
      callee_con_setid: 'sz1',
      callee_method: 'pay',
      callee_server: 'Shop.Pay',
      callee_service: 'Shop.Pay',
      caller_ip: '127.0.0.1',
      caller_server: 'Shop.Cart',
      caller_service: 'Shop.Cart',
      code: '0',
      code_type: 'success',
      dataid: '1001',
      instance: '127.0.0.1',
      rpc_system: 'tars',
      scope_name: 'client_metrics',
      service_name: 'Shop.Cart',
      version: '1.2',
    };
    expect(samples.filter((sample) => sample.labels.code_type === 'success').map((sample) => sample.labels)).toEqual([
      { __name__: 'origin_rpc_client_handled_total', ...labels, callee_ip: '10.0.0.2' },
      { __name__: 'rpc_client_handled_total', ...labels },
    ]);
  });

  it('records entries, of which only the aggregated carry the interval', async () => {
    const { dataid } = await report(statCall([paid]));
    const rows = (stem, interval) => [
      `Shop.Cart-client_metrics ${stem}_total ${stem}_total counter counter sum delta 1${interval}`,
      `Shop.Cart-client_metrics ${stem}_seconds_bucket ${stem}_seconds histogram counter sum delta 1${interval}`,
      `Shop.Cart-client_metrics ${stem}_seconds_count ${stem}_seconds histogram counter sum delta 1${interval}`,
      `Shop.Cart-client_metrics ${stem}_seconds_sum ${stem}_seconds histogram counter sum delta s${interval}`,
    ];
    await hasEntries(dataid, [...rows('origin_rpc_client_handled', ''), ...rows('rpc_client_handled', ' 200')]);
  });

  it('adds up entries that differ only in unused fields, past 32 bits', async () => {
    const { samples } = await report(
      statCall([
        { port: 1, success: 2 ** 31 - 1 },
        { port: 2, success: 1 },
      ]),
    );
    expect(totals(samples).map(({ value }) => value)).toEqual([2 ** 31, 2 ** 31]);
  });

  it("files each entry under its own name's token, and lets no token into a label", async () => {
    const [first, second] = [++lastDataid, ++lastDataid];
    const named = (dataid, name) => `X-BK-TOKEN:${tokenOf(dataid)}:${name}`;
    const call = statCall([
      { caller: named(first, 'A.One'), callee: named(second, 'A.Two'), success: 1 },
      ...['stat_from_server@2.0', 'one_way_client', 'tup_client', 'not_tars_client'].map((caller) => ({
        caller,
        callee: named(second, 'A.Two'),
        success: 2,
      })),
    ]);
    expect((await client.call(call, { token: '' })).result).toBe(0);
    expect(totals(await samplesOf(first)).map(({ value }) => value)).toEqual([1, 1]);
    expect(totals(await samplesOf(second)).map(({ value }) => value)).toEqual(Array(8).fill(2));
    expect(sink.samples.map(({ series }) => series).join() + (await collector.metricsPage())).not.toMatch(
      /token-of|BK-TOKEN/,
    );
  });

  it('keeps nothing of a call that has a negative count or one bad token', async () => {
    const dataid = ++lastDataid;
    const good = { caller: `X-BK-TOKEN:${tokenOf(dataid)}:A.One`, success: 1 };
    const negative = await client.call(statCall([good, { ...good, timeout: -1 }]), { dataid });
    expect(negative).toMatchObject({ result: -1, description: expect.stringContaining('count -1') });
    const mixed = await client.call(statCall([good, { caller: 'X-BK-TOKEN:wrong:A.Two' }]), { token: '' });
    expect(mixed).toMatchObject({ result: 1, description: 'the token is not known' });
    await client.call(statCall([{ success: 7 }]), { dataid });
    expect(totals(await samplesOf(dataid)).map(({ value }) => value)).toEqual([7, 7]);
  });

  it("adds up a server's calls over their callers' addresses", async () => {
    await configure({ is_drop_original: true, aggregate_interval: '1s' });
    const from = (entry) =>
      statCall([{ caller: 'stat_from_server', callee: 'Shop.Pay.sz1@2.0', code: -1, ...entry }], {
        isFromClient: false,
      });
    const { samples } = await report(
      from({
        callerIp: '10.0.0.1',
        success: 3,
        buckets: [
          [500, 2],
          [100, 1],
        ],
        totalMs: 700,
      }),
      from({ callerIp: '10.0.0.3', exception: 1, buckets: [[200, 1]], totalMs: 150 }),
    );
    expect(samples.map((sample) => brief(sample).replace('rpc_server_handled_', ''))).toEqual([
      'total exception 1',
      'total success 3',
      'seconds_bucket exception 0.1 1',
      'seconds_bucket exception 0.2 2',
      'seconds_bucket exception 0.5 4',
      'seconds_bucket exception +Inf 4',
      'seconds_count exception 4',
      'seconds_sum exception 0.85',
    ]);
    const own = { service_name: 'Shop.Pay', region: 'sz1', instance: '127.0.0.1', callee_ip: '127.0.0.1' };
    expect(samples[0].labels).toMatchObject({ ...own, caller_server: 'stat_from_server', code: '-1' });
    expect(samples[0].labels).not.toHaveProperty('caller_ip');
  });

  it('drops the originals of listed services only, and the labels that it is told to', async () => {
    const tag_ignores = [{ scope_name: 'client_metrics', tags: ['callee_method'] }];
    await configure({ is_drop_original: true, drop_original_services: ['A.One'], tag_ignores });
    const entries = [{ caller: 'A.One' }, { caller: 'A.One', method: 'refund' }, { caller: 'A.Two' }];
    const { dataid, samples } = await report(statCall(entries.map((entry) => ({ ...paid, ...entry }))));
    expect(
      totals(samples).map(({ name, labels, value }) => [name, labels.service_name, labels.callee_ip, value]),
    ).toEqual([
      ['rpc_client_handled_total', 'A.One', '10.0.0.2', 4],
      ['origin_rpc_client_handled_total', 'A.Two', '10.0.0.2', 2],
      ['rpc_client_handled_total', 'A.Two', '10.0.0.2', 2],
    ]);
    await eventually(async () => {
      const entries = infoSeries(await collector.metricsPage()).filter((entry) => entry.dataid === String(dataid));
      expect(entries).toHaveLength(12);
      expect(entries.filter(({ metric, scope }) => metric.startsWith('origin') && scope.startsWith('A.One'))).toEqual(
        [],
      );
    });
  });

  it("derives a callee's series, in its own scope, unless it reports for itself", async () => {
    await configure({ is_derive_server_view: true, underived_services: ['Shop.Own'] });
    const { dataid, samples } = await report(
      statCall([{ ...paid, caller: 'stat_from_server', callee: 'Shop.Self', success: 9 }], { isFromClient: false }),
      statCall([
        { ...paid, caller: 'Shop.Cart@1.2', callee: 'Shop.Pay.sz1' },
        ...['Shop.Self', 'Shop.Own', '.', ''].map((callee) => ({ ...paid, callee })),
        { ...paid, callee: 'Shop.Nowhere', calleeIp: '' },
      ]),
    );
    const served = samples.filter(({ name }) => name === 'rpc_server_handled_total');
    expect(served.map(({ labels, value }) => [labels.service_name, value])).toEqual([
      ['Shop.Self', 9],
      ['Shop.Pay', 2],
    ]);
    expect(served[1].labels).toMatchObject({ scope_name: 'server_metrics', region: 'sz1', instance: '10.0.0.2' });
    expect(served[1].labels).not.toHaveProperty('version');
    await eventually(async () =>
      expect(infoSeries(await collector.metricsPage())).toContainEqual(
        expect.objectContaining({
          dataid: String(dataid),
          scope: 'Shop.Pay-server_metrics',
          metric: 'origin_rpc_server_handled_total',
        }),
      ),
    );
  });

  it.each([{ disable_aggregate: true }, { aggregate_interval: '1ms' }])(
    'loses no call and gives no series two values at one time, with %o',
    async (tars) => {
      await configure(tars);
      const dataid = ++lastDataid;
      const sendMany = async () => {
        for (let call = 0; call < 50; call++) await client.call(statCall([paid]), { dataid });
      };
      await Promise.all(Array.from({ length: 4 }, sendMany));
      const samples = await samplesOf(dataid);
      expect(new Set(samples.map(({ series, timeMs }) => `${series} ${timeMs}`)).size).toBe(samples.length);
      const sumOf = (name) =>
        samples.filter((sample) => sample.name === name).reduce((sum, { value }) => sum + value, 0);
      expect(sumOf('origin_rpc_client_handled_total')).toBe(400);
      expect(sumOf('rpc_client_handled_total')).toBe(tars.disable_aggregate ? 0 : 400);
    },
  );

  it('has spooled a call by the time it is answered', async () => {
    await configure({ aggregate_interval: '1s' });
    await sink.down();
    await client.call(statCall([{ ...paid, method: 'killed' }]), { dataid: 1002 });
    await collector.restart();
    await sink.up();
    await sink.received(10, ({ labels }) => labels.callee_method === 'killed');
  });

  it('flushes an open window on SIGTERM, answers it, and tells the sender to reconnect', async () => {
    client = await TarsClient.connect(collector);
    const call = statCall([{ ...paid, method: 'stopped' }]);
    client.socket.write(requestFrame(call, { dataid: 1002, isOneWay: true }));
    const answer = client.call(call, { dataid: 1002 });
    await client.call({ servant: call.servant, method: 'tars_ping' });
    expect(await collector.stop('SIGTERM')).toBe(0);
    expect((await answer).result).toBe(0);
    expect(client.answers).toContainEqual(expect.objectContaining({ id: 0, description: '_reconnect_' }));
    const stopped = totals(sink.samples).filter(({ labels }) => labels.callee_method === 'stopped');
    expect(stopped.map(({ value }) => value)).toEqual([4, 4]);
  });
});
