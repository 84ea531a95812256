/** The Python and Go programs here record the same measurements, so one expectation serves both. */
import { join } from 'node:path';
import { beforeAll, describe, expect, it } from 'vitest';
import { tokenOf } from '../support/collector.ts';
import { startPipeline } from '../support/pipeline.ts';
import { tool } from '../support/process.ts';
import { scratchDir } from '../support/scratch.ts';
import { runSender, snippet } from '../support/snippets.ts';

const built = scratchDir('clients');
const python = join(built, 'venv/bin/python');
const here = (path: string) => join(import.meta.dirname, path);
let collector;
let viewOf;

beforeAll(async () => {
  ({ collector, viewOf } = await startPipeline({ protocol: 2 }));
  await runSender('python3', ['-m', 'venv', join(built, 'venv')]);
  await runSender(python, ['-m', 'pip', 'install', '--quiet', '-r', here('python/requirements.txt')]);
  await runSender(tool('go'), ['build', '-buildvcs=false', '-o', `${built}/`, './...'], { cwd: here('go') });
});

function run(language: string, program: string, args: string[], options) {
  if (language === 'Go') return runSender(join(built, program), args, options);
  return runSender(python, [here(`python/${program}.py`), ...args], options);
}

describe.each(['Python', 'Go'])("OpenTelemetry's %s SDK", (language) => {
  it.each([
    ['http', 'cumulative'],
    ['grpc', 'delta'],
  ])('sends over %s, %s', async (transport, temporality) => {
    const view = viewOf();
    const env = {
      OTEL_EXPORTER_OTLP_ENDPOINT: `http://${collector.listen[transport]}`,
      OTEL_EXPORTER_OTLP_HEADERS: `Authorization=Bearer%20${tokenOf(view.dataid)}`,
      OTEL_EXPORTER_OTLP_COMPRESSION: 'gzip',
      OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE: temporality,
      OTEL_SERVICE_NAME: 'cart',
    };
    await run(language, 'otlp', [transport], { env });

    const samples = await view.samples(10);
    expect(
      samples.map(({ name, labels, value }) => `${name}{${labels.le ?? labels.pay_method ?? ''}} ${value}`).sort(),
    ).toEqual([
      'blob_size{} 3',
      'carts_open{} -2',
      'orders_placed{card} 3',
      'room_heat{} 21.5',
      'rpc_time_bucket{+Inf} 1',
      'rpc_time_bucket{1} 1',
      'rpc_time_count{} 1',
      'rpc_time_max{} 0.5',
      'rpc_time_min{} 0.5',
      'rpc_time_sum{} 0.5',
    ]);
    expect(samples.find(({ histogram }) => histogram).histogram).toMatchObject({
      count: 1,
      positiveSpans: [{ offset: 2 }],
    });
    await view.hasEntries({
      orders_placed: {
        __scope: 'cart-app',
        __description: 'Orders placed',
        __type: 'counter',
        __temporality: temporality,
      },
      carts_open: { __original_type: 'sum', __type: 'gauge' },
      room_heat: { __unit: 'Cel', __usage: 'last' },
      rpc_time_sum: { __name: 'rpc.time', __unit: 's' },
    });
  });
});

describe("Prometheus's clients", () => {
  const GROUP = 'dir="/srv/a b",job="nightly/eu"';
  const LINES = [
    `heat{${GROUP}} -1.5e-7`,
    `jobs_total{${GROUP},note="a \\"订\\""} 2`,
    `size_count{${GROUP}} 1`,
    `size_sum{${GROUP}} 3`,
    `wait_bucket{${GROUP},le="+Inf"} 1`,
    `wait_bucket{${GROUP},le="1"} 1`,
    `wait_count{${GROUP}} 1`,
    `wait_sum{${GROUP}} 0.5`,
  ];

  async function push(language: string, form: string) {
    const view = viewOf();
    const env = { PROMETHEUS_DISABLE_CREATED_SERIES: 'true' };
    await run(language, 'push', [collector.url, form], { dataid: view.dataid, env });
    await view.hasEntries({
      jobs_total: { __type: 'counter', __description: 'Jobs done' },
      size_sum: { __original_type: 'summary' },
      wait_bucket: { __original_type: 'histogram', __name: 'wait' },
    });
    return view;
  }

  it.each([
    ['Python', ''],
    ['Python', 'gzip'],
    ['Python', 'snappy'],
    ['Go', 'text'],
  ])('push from %s %s', async (language, form) => {
    expect(await (await push(language, form)).lines(8)).toEqual(LINES);
  });

  it('push protobuf from Go, with a native histogram, exemplars and start times', async () => {
    const view = await push('Go', 'protobuf');
    const exemplars = [{ labels: { trace_id: 'abc' } }];
    expect(await view.lines(9)).toEqual([`blob{${GROUP}} 3`, ...LINES]);
    const histogram = { count: 1, schema: 0, positiveSpans: [{ offset: 2, length: 1 }], positiveDeltas: [1] };
    expect(await view.samples(1, 'blob')).toMatchObject([{ histogram, exemplars }]);
    const [jobs] = await view.samples(1, 'jobs_total');
    expect(jobs.exemplars).toMatchObject(exemplars);
    expect(jobs.startMs).toBeGreaterThan(jobs.timeMs - 3_600_000);
  });

  it('push from Python as the docs show', async () => {
    const view = viewOf();
    await runSender(python, ['-c', snippet('pushgateway-python', collector)], view);
    expect(await view.lines(1)).toEqual(['report_pages{job="report"} 12']);
  });
});
