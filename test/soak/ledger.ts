import assert from 'node:assert/strict';

export const METRIC = 'soak';

/** `unknown` is a request whose answer was lost, which the collector may or may not have kept. */
export type Fate = 'acknowledged' | 'refused' | 'unknown';

/** What was sent and what arrived. A sample's value is its number, so none is mistaken for another. */
export class Ledger {
  readonly samplesPerRequest: number;
  /** Samples that arrived again. */
  repeats = 0;
  readonly #requests: { dataid: number; fate: Fate; arrived: Uint8Array }[] = [];
  /** The last request whose sample arrived, for each series, whatever its pod. */
  readonly #newest = new Map<string, number>();
  readonly #faults: string[] = [];

  constructor(samplesPerRequest: number) {
    this.samplesPerRequest = samplesPerRequest;
  }

  /** Enters a request. Set its `fate` once it is answered. */
  open(dataid: number) {
    const entry = { dataid, fate: 'unknown' as Fate, arrived: new Uint8Array(this.samplesPerRequest) };
    return { entry, firstValue: (this.#requests.push(entry) - 1) * this.samplesPerRequest };
  }

  arrive({ value, labels }) {
    const [number, slot] = [Math.floor(value / this.samplesPerRequest), value % this.samplesPerRequest];
    const request = this.#requests[number];
    if (String(request?.dataid) !== labels.dataid || String(slot) !== labels.slot) {
      return void this.#faults.push(`sample ${value} was never sent as ${JSON.stringify(labels)}`);
    }
    this.repeats += request.arrived[slot];
    if (request.arrived[slot]) return;
    request.arrived[slot] = 1;
    const series = `${request.dataid} ${slot} ${labels.job} ${labels.service_name}`;
    if (this.#newest.get(series) > number) this.#faults.push(`sample ${value} arrived after a later one`);
    this.#newest.set(series, number);
  }

  requests(fate: Fate, dataid?: number) {
    return this.#requests.filter((request) => request.fate === fate && request.dataid === (dataid ?? request.dataid));
  }

  /** Acknowledged samples that have not arrived. */
  missing(dataid?: number) {
    const requests = this.requests('acknowledged', dataid);
    return requests.length * this.samplesPerRequest - arrivedOf(requests);
  }

  checkArrivals() {
    assert.deepEqual(this.#faults.slice(0, 5), []);
    assert.equal(arrivedOf(this.requests('refused')), 0, 'samples of refused requests arrived');
  }
}

function arrivedOf(requests) {
  return requests.reduce((sum, { arrived }) => arrived.reduce((count, flag) => count + flag, sum), 0);
}
