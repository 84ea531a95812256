import { beforeAll, describe, expect, it } from 'vitest';
import { tokenOf } from '../support/collector.ts';
import { eventually } from '../support/eventually.ts';
import { METRICMETA, Process } from '../support/process.ts';
import { caughtUp, MINUTE } from '../support/rollups.ts';
import { READ_TOKEN, startShop, TRACE_ID } from '../support/shop.ts';

let shop;
beforeAll(async () => void (shop = await startShop()));

async function api(path: string, options = {}) {
  const answer = await shop.collector.fetch(`/api/v1/${path}`, options);
  return { status: answer.status, ...(await answer.json()) };
}

const post = (body: unknown, headers = {}) =>
  api('silences', {
    method: 'POST',
    body: JSON.stringify(body),
    headers: { 'content-type': 'application/json', ...headers },
  });

async function rollup(line: string) {
  const env = { METRICMETA_URL: shop.collector.url, METRICMETA_TOKEN: tokenOf(1001) };
  const command = new Process(process.execPath, [METRICMETA, 'rollup', ...line.split(' ').filter(Boolean)], { env });
  return { status: await command.exited, output: command.output };
}

describe('the routes', () => {
  it("give a rule's last hour by default, or the range, value and labels asked for", async () => {
    const { series } = await api('rollups/latency');
    expect(series.map(({ labels, points }) => [labels.service_name, points.length])).toEqual([
      ['cart', 50],
      ['mail', 50],
    ]);
    const [from, to] = [shop.lastMinuteMs - MINUTE, shop.lastMinuteMs];
    expect((await api(`rollups/latency?from=${from}&to=${to}&value=max&label=service_name=mail`)).series).toMatchObject(
      [
        {
          unit: 'ms',
          points: [
            [from, 44],
            [to, 40],
          ],
        },
      ],
    );
  });

  it('page through records', async () => {
    const first = await api('rollups/errors/records?limit=2');
    const second = await api(`rollups/errors/records?limit=2&after=${encodeURIComponent(first.next)}`);
    expect([first.records[1].body, second.records]).toMatchObject(['second', [{ body: 'first' }]]);
  });

  it("show nothing of another DataID's", async () => {
    const theirs = (path: string) => api(path, { dataid: 1002 });
    expect(await Promise.all(['rollups', 'rollups/latency', 'alarms', 'alerts'].map(theirs))).toMatchObject([
      { rules: [] },
      { status: 404 },
      { alarms: [] },
      { total: 0 },
    ]);
    expect((await api('rollups/latency', { dataid: 7 })).status).toBe(401);
  });

  it.each([
    ['rollups/latency?step=week', 'step: '],
    ['rollups/latency?from=yesterday', 'from: use whole milliseconds'],
    ['rollups/latency?from=1790000000&to=1790003600', 'looks like seconds'],
    ['rollups/latency?from=2&to=1', 'must not be later'],
    ['rollups/latency?label=cart', 'NAME=VALUE'],
    ['rollups/latency?label=a=1&label=a=2', 'each name once'],
    ['rollups/latency?value=p99x', 'p99x'],
    ['rollups/latency?start=1', 'which takes from, to'],
    ['rollups/latency/top', 'top'],
    ['rollups/errors/records?after=%00', 'after'],
    ['alerts?rule=%00', 'rule: '],
  ])('refuse %s, and name the cause', async (path, cause) => {
    expect(await api(path)).toEqual({ status: 400, message: expect.stringContaining(cause) });
  });

  it('write a silence only for a token that may write, and only from JSON that is whole', async () => {
    const silence = { rule: 'nothing', duration: '1h' };
    const readOnly = { authorization: `Bearer ${READ_TOKEN}` };
    expect(await post(silence, readOnly)).toEqual({ status: 403, message: 'this token may only read' });
    expect((await post(silence, { 'content-type': 'text/plain' })).status).toBe(415);
    expect((await post({ ...silence, comment: 'x'.repeat(70_000) })).status).toBe(413);
    for (const body of [
      null,
      { duration: '1h' },
      { rule: '*', duration: '1y' },
      { rule: 'a|b', duration: '1h' },
      { ...silence, starts: 1_790_000_000 },
    ]) {
      expect((await post(body)).status).toBe(400);
    }
    expect((await api('silences')).silences).toEqual([]);

    const { id } = await post(silence);
    expect((await api(`silences/${id}`, { method: 'DELETE', headers: readOnly })).status).toBe(403);
    expect((await api('silences', { headers: readOnly })).silences).toMatchObject([{ id, state: 'active' }]);
    expect((await api(`silences/${id}`, { method: 'DELETE' })).state).toBe('ended');
  });

  it('are all in the OpenAPI document', async () => {
    const { paths } = await api('openapi.json');
    expect(paths['/api/v1/rollups/{rule}/top'].get.parameters[0]).toMatchObject({
      name: 'rule',
      in: 'path',
      required: true,
    });
    expect(Object.keys(paths['/api/v1/silences'])).toEqual(['get', 'post']);
  });
});

describe('metricmeta rollup', () => {
  it.each([
    ['', /latency +spans +auto +service_name +running/],
    [
      'latency --value max --from 2h',
      /service_name=cart +max +ms +900 +120 +900 +[▁▂]+█+\nservice_name=mail +max +ms +40 +40 +236 /,
    ],
    ['show latency --points --value max --label service_name=mail', /:00Z +40 +ms +service_name=mail\n$/],
    [
      'slowest --limit 1',
      new RegExp(`service_name=cart\n.*\n.* 700 +${TRACE_ID} +SELECT carts  select \\* from carts.*\n$`),
    ],
    ['errors --limit 1', /ran'">\\u001b\[31m[^]*raise --limit|raise --limit[^]*ran'">\\u001b\[31m/],
    ['latency --from 2001-01-01 --to 2001-01-02T08:00+08:00', /^Nothing in this range/],
    ['alarms', /slow +max above 800 in 1 of the last 30 minutes +chat +1 firing[^]*firing +cart took 900 ms/],
  ])('%s', async (line, output) => {
    expect(await rollup(line)).toEqual({ status: 0, output: expect.stringMatching(output) });
  });

  it('prints what the route gives with --json', async () => {
    expect(JSON.parse((await rollup('latency --json')).output).series).toEqual((await api('rollups/latency')).series);
  });

  it.each([
    ['latncy', 'did you mean latency?'],
    ['latency --from 2027-01-01T10:00', 'has no time zone'],
    ['silence 2h', 'give a rule, an alarm or labels'],
    ['unsilence 123', 'there is no silence'],
  ])('fails on %s', async (line, cause) => {
    expect(await rollup(line)).toEqual({ status: 1, output: expect.stringContaining(cause) });
  });
});

it('holds an alarm back while silenced, tells it once through SIGKILL, and resolves it when its rule goes', async () => {
  const { collector, config, hook, serve } = shop;
  const { id } = JSON.parse((await rollup('silence 1h --label service_name=m* --json')).output);
  await serve('mail', () => 2000);
  await caughtUp(collector);
  await eventually(async () => expect((await api('alerts')).alerts).toMatchObject([{ silenced_by: id }, {}]));
  await collector.restart();
  expect(hook.told()).toEqual(['firing cart']);

  expect((await rollup(`unsilence ${id}`)).output).toContain('ended');
  await eventually(() => expect(hook.told()).toEqual(['firing cart', 'firing mail']));
  await collector.reconfigure({ ...config, rollups: [] });
  await eventually(() => expect(hook.told().slice(2).sort()).toEqual(['resolved cart', 'resolved mail']));
});
