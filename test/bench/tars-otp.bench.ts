/** Tars and OTP beside our own OTLP protobuf, in small requests and large. Rates count the samples that are forwarded. */
import assert from 'node:assert/strict';
import { compressSync } from 'snappy';
import { custom, encodeOtp, OTP_PATH, otpHistogram, otpMessage, rpc } from '../support/otp.ts';
import { propertyCall, requestFrame, statCall, TarsClient } from '../support/tars.ts';
import { compare, overHttp, type Load } from './compare.ts';
import { gaugeRequests, gaugesLoad, otlpLoad, sdkLikeLoad } from './otlp-loads.ts';
import { ours } from './targets.ts';

const SENDERS = 96;
const times = <T>(count: number, make: (index: number) => T) =>
  Array.from({ length: count }, (_, index) => make(index));
const ipOf = (pod: number) => `10.0.${pod >> 8}.${pod & 255}`;

/** With `together`, one send is a call from each of so many pods, each on its own connection. */
function tarsLoad(name: string, samples: number, callOf, { together = 1, senders = SENDERS } = {}): Load {
  const frames = times(senders * together, (pod) => requestFrame(callOf(pod)));
  return {
    name,
    senders,
    samples: samples * together,
    async connect({ collector }) {
      const clients = await Promise.all(times(together, () => TarsClient.connect(collector)));
      const call = async (client, pod) => {
        const { result, description } = await client.send(frames[pod], 1);
        assert.equal(result, 0, description);
        client.answers.length = 0;
      };
      return {
        send: (sender) => Promise.all(clients.map((client, index) => call(client, sender * together + index))),
        close: () => clients.forEach((client) => client.close()),
      };
    },
  };
}

/** An entry gives 13 original samples and 13 aggregated. A call waits for its window, so many pods call at once. */
function statLoad(entries: number, together: number) {
  const entryOf = (pod) => (index) => ({
    caller: `Shop.Service${pod % 10}@1.2`,
    callerIp: ipOf(pod),
    callee: `Shop.Backend${index % 7}.sz1`,
    calleeIp: ipOf(5000 + index),
    method: `method${index}`,
    success: 100 + pod + index,
    buckets: [5, 10, 50, 100, 200, 500, 1000, 2000, 3000].map((bound) => [bound, (pod + index + bound) % 30]),
    totalMs: 1000 + 7 * pod + index,
  });
  const callOf = (pod) => statCall(times(entries, entryOf(pod)));
  return tarsLoad(`Tars Stat, ${together} calls of ${entries} entries`, 26 * entries, callOf, { together, senders: 8 });
}

function propertyLoad(properties: number) {
  const entryOf = (pod) => (index) => ({
    module: `Shop.Service${pod % 10}`,
    ip: ipOf(pod),
    name: `queue.length.${index}`,
    values: { Sum: 543 + pod + index, Avg: 18.25 + index, Max: 90 + pod, Count: 30 + index },
  });
  const callOf = (pod) => propertyCall(times(properties, entryOf(pod)));
  return tarsLoad(`Tars Property, ${properties} properties`, 4 * properties, callOf);
}

/** Half of a page's entries are RPC, with 14 samples each, and half custom, with 2. It has no time, so none repeats. */
function otpLoad(entries: number): Load {
  const bodies = times(SENDERS, (pod) => {
    const seconds = otpHistogram(12.5 + pod, [
      [0.01, 70 + pod],
      [0.05, 20],
      [0.25, 9],
      [1, 1],
    ]);
    const callLabels = (index) => ({
      caller_service: `shop.caller${index % 7}`,
      caller_ip: ipOf(5000 + (index % 20)),
      callee_service: `shop.service${pod % 10}`,
      callee_method: `method${index}`,
      code: '0',
      code_type: 'success',
    });
    const own = (index) => [
      [`orders_${index % 20}`, 'Counter', pod + index],
      [`深度${index % 20}`, 'Max', index],
    ];
    const page = {
      serverMetrics: times(entries / 2, (index) =>
        rpc({ started: 101 + index, handled: 100 + pod, seconds }, callLabels(index)),
      ),
      customMetrics: times(entries / 2, (index) => custom('shop', own(index), { shard: `s${index}`, tier: 'gold' })),
    };
    const labels = {
      ...{ target: `STKE.shop.service${pod % 10}`, namespace: 'Production', env_name: 'formal', instance: ipOf(pod) },
      ...{ container_name: `pod-${pod}`, version: 'v0.19.2', sdk_name: 'galileo' },
    };
    return compressSync(encodeOtp(otpMessage(page, { timeMs: 0, labels })));
  });
  const connect = overHttp({ path: OTP_PATH, headers: {}, body: (sender) => bodies[sender] });
  return { name: `OTP, ${entries} entries`, senders: SENDERS, samples: 8 * entries, connect };
}

export async function run() {
  const rateOf = async (load: Load) => (await compare(load, [ours()]))[0].rate;
  // Each load stands beside the OTLP load that is most like it: mostly histograms, one-point series, or small.
  const groups: [Load, Load[]][] = [
    [sdkLikeLoad(), [statLoad(100, 8), otpLoad(200)]],
    [gaugesLoad(), [propertyLoad(250)]],
    [otlpLoad('OTLP, 20 gauges', gaugeRequests(20), 20), [statLoad(1, 60), propertyLoad(5), otpLoad(2)]],
  ];
  const rows = {};
  for (const [otlp, loads] of groups) {
    const otlpRate = await rateOf(otlp);
    for (const load of loads) {
      const rate = await rateOf(load);
      rows[load.name] = {
        'samples/CPU-s': Math.round(rate / 1000) * 1000,
        beside: otlp.name,
        ratio: Number((rate / otlpRate).toFixed(2)),
      };
    }
  }
  console.log('\nTarget: a ratio of at least 0.25');
  console.table(rows);
}
