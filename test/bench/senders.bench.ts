/** Text pushes and remote write in, beside vmagent. LOADS=regex picks some of the loads. */
import { compressSync } from 'snappy';
import { encodeWrite, WRITE_TYPES } from '../support/senders.ts';
import { compare, overHttp, type Load } from './compare.ts';
import { ours, peers } from './targets.ts';

const SENDERS = 16;
/** Bodies are made ahead, so that the load generator leaves the cores to the programs. */
const BODIES_PER_SENDER = 4;
const BOUNDS = ['0.005', '0.01', '0.025', '0.05', '0.1', '0.25', '0.5', '1', '2.5', '5', '10', '+Inf'];
const START_MS = Date.now();

const times = <Item>(count: number, make: (index: number) => Item) =>
  Array.from({ length: count }, (_, at) => make(at));
const reading = () => Math.round(Math.random() * 100_000) / 100;
const endpoint = (at: number) => ({
  code: ['200', '404', '500'][at % 3],
  handler: `/api/v1/resource${at >> 1}`,
  method: at % 2 ? 'GET' : 'POST',
});

const family = (name: string, type: string, rows) => ({
  name,
  type,
  help: `What ${name} measures, in a sentence.`,
  rows,
});

function histogramRows(labels) {
  let total = 0;
  const buckets = BOUNDS.map((le) => ['_bucket', { ...labels, le }, (total += Math.floor(reading()))]);
  return [...buckets, ['_sum', labels, reading()], ['_count', labels, total]];
}

/** Each makes the families of one request, whose rows are `[suffix, labels, value]`. */
const SHAPES = {
  'client-like': () => [
    ...times(4, (at) => family(`rpc_${at}_seconds`, 'histogram', times(12, endpoint).flatMap(histogramRows))),
    ...times(12, (at) =>
      family(
        `rpc_${at}_total`,
        'counter',
        times(24, (row) => ['', endpoint(row), Math.floor(reading())]),
      ),
    ),
    ...times(40, (at) => family(`process_state_${at}`, 'gauge', [['', {}, reading()]])),
  ],
  'one-sample gauges': () => times(1000, (at) => family(`queue_depth_${at}`, 'gauge', [['', endpoint(0), reading()]])),
  'distinct label sets': () =>
    times(2, (at) =>
      family(
        `disk_${at}_bytes`,
        'gauge',
        times(500, (row) => ['', { ...endpoint(row % 24), volume: `pvc-${at}-${row * 7919}` }, reading()]),
      ),
    ),
  small: () =>
    times(5, (at) =>
      family(
        `job_step_${at}`,
        'gauge',
        times(2, (row) => ['', endpoint(row), reading()]),
      ),
    ),
};

const samplesIn = (shape) => shape().flatMap(({ rows }) => rows).length;

function textOf(families) {
  const braces = (labels) =>
    Object.entries(labels)
      .map(([name, value]) => `${name}="${String(value)}"`)
      .join()
      .replace(/.+/, '{$&}');
  const lines = families.flatMap(({ name, type, help, rows }) => [
    `# HELP ${name} ${help}\n# TYPE ${name} ${type}\n`,
    ...rows.map(([suffix, labels, value]) => `${name}${suffix}${braces(labels)} ${value}\n`),
  ]);
  return Buffer.from(lines.join(''));
}

function textLoad(name: string, shape): Load {
  const bodies = times(SENDERS * BODIES_PER_SENDER, () => textOf(shape()));
  const connect = overHttp({
    path: '/metrics/job/shop/instance/pod-1',
    vmagentPath: '/api/v1/import/prometheus/metrics/job/shop/instance/pod-1',
    headers: { 'content-type': 'text/plain; version=0.0.4' },
    body: (sender, round) => bodies[sender * BODIES_PER_SENDER + (round % BODIES_PER_SENDER)],
  });
  return { name: `text, ${name}`, senders: SENDERS, samples: samplesIn(shape), connect };
}

const targetOf = (pod: number) => ({
  cluster: 'prod-eu-1',
  instance: `10.4.${pod >> 8}.${pod & 255}:8080`,
  job: 'shop',
  pod: `shop-7d9f8b6c5-${pod}`,
});

/** As one of a Prometheus's shards sends them: one series in ten, of each of ten targets. */
const sharded = () =>
  times(10, () => Math.floor(Math.random() * 1000)).flatMap((pod) =>
    SHAPES['client-like']()
      .flatMap(({ rows, ...rest }) => rows.map(([suffix, labels, value]) => [rest, suffix, labels, value]))
      .map((row, at) => ({ row, at, lot: Math.random() }))
      .sort((left, right) => left.lot - right.lot)
      .slice(0, 100)
      .sort((left, right) => left.at - right.at)
      .map(({ row: [rest, suffix, labels, value] }) => ({
        ...rest,
        rows: [[suffix, { ...labels, ...targetOf(pod) }, value]],
      })),
  );

function writeOf(version: 1 | 2, families, sender: number, timestamp: number) {
  const series = families.flatMap(({ name, type, help, rows }) =>
    rows.map(([suffix, labels, value]) => ({
      labels: Object.entries({ __name__: name + suffix, ...targetOf(sender), ...labels }).sort(([a], [b]) =>
        a < b ? -1 : 1,
      ),
      samples: [{ value, timestamp }],
      metadata: { type, help },
    })),
  );
  return compressSync(encodeWrite(version, series));
}

/** vmagent takes only version 1, so it gets the same samples in that. */
function writeLoad(name: string, shape, version: 1 | 2): Load {
  const connectWith = (sent: 1 | 2) => {
    const bodies = times(SENDERS, (sender) =>
      times(BODIES_PER_SENDER, (at) => writeOf(sent, shape(), sender, START_MS + at)),
    );
    const headers = { 'content-type': WRITE_TYPES[sent], 'content-encoding': 'snappy' };
    return overHttp({
      path: '/api/v1/write',
      headers,
      body: (sender, round) => bodies[sender][round % BODIES_PER_SENDER],
    });
  };
  const [forUs, forVmagent] = [connectWith(version), connectWith(1)];
  const connect = (running) => (running.collector ? forUs : forVmagent)(running);
  return { name: `remote write ${version}, ${name}`, senders: SENDERS, samples: samplesIn(shape), connect };
}

function* loads() {
  for (const [name, shape] of Object.entries(SHAPES)) yield textLoad(name, shape);
  for (const [name, shape] of Object.entries(SHAPES)) yield writeLoad(name, shape, 1);
  yield writeLoad('sharded', sharded, 1);
  yield writeLoad('client-like', SHAPES['client-like'], 2);
}

export async function run() {
  const wanted = new RegExp(process.env.LOADS ?? '');
  for (const load of loads()) if (wanted.test(load.name)) await compare(load, [ours(), ...peers()]);
}
