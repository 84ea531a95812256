import assert from 'node:assert/strict';
import { sumOfMetric, tenant } from '../support/collector.ts';
import { eventually } from '../support/eventually.ts';
import { Backend, TENANT_HEADER } from './backend.ts';
import { CappedCollector } from './capped-collector.ts';
import { Ledger, METRIC } from './ledger.ts';
import { Load, stopAllLoads } from './load.ts';

/** The tenants whose samples the ledger follows. */
export const DATAIDS = [1001, 1002];
/** A tenant for faults to send as. */
export const ROGUE = 1666;

export interface Plan {
  /** The short form, for `make test`. */
  isQuick: boolean;
  /** From 0 up to 1, by the run's seed. */
  random: () => number;
}

/** A capped collector between a load and a backend, with the books of both. */
export class Rig {
  collector: CappedCollector;
  readonly backend = new Backend((request) => this.#onStored(request));
  ledger: Ledger;
  loads: Load[] = [];
  /** Samples of any name that the backend has stored for `DATAIDS`. */
  #stored = 0;
  /** By reason, over all the collector's processes. */
  readonly #dropped = new Map<string, number>();

  /** Nothing runs until `start`. */
  static async create({ samplesPerRequest = 50 } = {}) {
    const rig = new Rig();
    rig.ledger = new Ledger(samplesPerRequest);
    rig.collector = await CappedCollector.create();
    await rig.backend.up();
    return rig;
  }

  /** Default settings, but for a roll-up rule, so that the spool has both kinds of reader. */
  config({ backend = {}, tenants = [], rules = [], ...more } = {}) {
    return {
      tenants: [...[...DATAIDS, ROGUE].map((dataid) => tenant(dataid)), ...tenants],
      remote_write: [{ url: this.backend.url, tenant_header: TENANT_HEADER, ...backend }],
      rollups: [
        { name: 'soak', dataid: DATAIDS[0], match: { name: METRIC }, function: 'count', assume: 'gauge' },
        ...rules,
      ],
      ...more,
    };
  }

  async start(settings = {}, { pauseMs = 10 } = {}) {
    this.collector.writeConfig(this.config(settings));
    await this.collector.restart();
    this.loads = DATAIDS.map((dataid) => new Load(this.collector, this.ledger, dataid, pauseMs));
    await this.progress();
  }

  #onStored({ dataid, samples }) {
    if (!DATAIDS.includes(dataid)) return;
    this.#stored += samples().length;
    for (const sample of samples()) if (sample.name === METRIC) this.ledger.arrive(sample);
  }

  /** Waits until each tenant has had so many more requests acknowledged. */
  async progress(requests = 5, timeoutMs = 60_000) {
    const wanted = this.loads.map((load) => load.latenciesMs.length + requests);
    const isThere = () => this.loads.every((load, index) => load.latenciesMs.length >= wanted[index]);
    await eventually(() => assert.ok(isThere() || !this.collector.process.alive, 'no samples are taken'), timeoutMs);
    this.collector.checkAlive();
  }

  /** Waits until a counter of the running process has passed `value`. */
  async sees(name: string, labels = {}, value = 0) {
    await eventually(async () => {
      this.collector.checkAlive();
      assert.ok((await this.collector.metric(`metricmeta_${name}`, labels)) > value, `${name} has not passed ${value}`);
    }, 60_000);
  }

  /** Waits until the backend has all that these tenants have had acknowledged by now. */
  async delivery(dataids = DATAIDS) {
    const requests = dataids.flatMap((dataid) => this.ledger.requests('acknowledged', dataid));
    const hasArrived = ({ arrived }) => !arrived.includes(0);
    await eventually(() => assert.ok(requests.every(hasArrived)), 60_000).catch(() => {
      const late = requests.filter((request) => !hasArrived(request)).length;
      const { process } = this.collector;
      assert.fail(
        `${late} acknowledged requests are held up\n${process.output.slice(-3000)}${this.collector.describeFiles()}`,
      );
    });
  }

  /** Kills the collector. `meanwhile` runs before the next one starts. */
  async crash(meanwhile = () => {}) {
    await this.#closeBooks();
    await this.collector.stop();
    meanwhile();
    await this.collector.restart();
  }

  /** Stops the load, and waits until nothing is queued for the backend. */
  async settle(timeoutMs = 60_000) {
    await stopAllLoads();
    const queued = () => this.collector.metric('metricmeta_queued_samples', { reader: 'default' });
    await eventually(async () => this.collector.process.alive && assert.equal(await queued(), 0), timeoutMs);
  }

  /** Checks both identities in this process's metrics, and notes its drops. */
  async #closeBooks() {
    this.collector.checkAlive();
    const page = await this.collector.metricsPage();
    const total = (state: string, labels) => sumOfMetric(page, `metricmeta_${state}_samples_total`, labels);
    for (const dataid of [...DATAIDS, ROGUE]) {
      const accepted = total('accepted', { dataid });
      assert.equal(total('received', { dataid }), accepted + total('rejected', { dataid }), `received by ${dataid}`);
      const labels = { dataid, reader: 'default' };
      const settled = total('delivered', labels) + total('dropped', labels) + total('unconfirmed', labels);
      const queued = sumOfMetric(page, 'metricmeta_queued_samples', labels);
      assert.equal(total('recovered', labels) + accepted, settled + queued, `accepted from ${dataid}`);
    }
    const drops = /^metricmeta_dropped_samples_total\{(?=.*reader="default").*reason="(\w+)".* (\d+)$/gm;
    for (const [, reason, samples] of page.matchAll(drops)) {
      this.#dropped.set(reason, (this.#dropped.get(reason) ?? 0) + Number(samples));
    }
    return DATAIDS.reduce((sum, dataid) => sum + total('delivered', { dataid, reader: 'default' }), 0);
  }

  /**
   * Ends the run. Every acknowledged sample must have reached the backend but for the `lost` ones, and the collector
   * must have counted exactly the drops in `dropped`.
   */
  async finish({ dropped = {}, lost = 0, timeoutMs = 60_000 } = {}) {
    const { collector, ledger } = this;
    await this.settle(timeoutMs);
    const delivered = await this.#closeBooks();
    assert.equal(ledger.missing(), lost, 'acknowledged samples that never arrived');
    assert.deepEqual(Object.fromEntries(this.#dropped), dropped);
    assert.ok(delivered <= this.#stored, `${delivered} count as delivered, but the backend has ${this.#stored}`);
    ledger.checkArrivals();
    assert.equal(await collector.stop('SIGTERM'), 0, collector.process.output.slice(-3000));
    this.backend.down();
    return {
      acknowledged: ledger.requests('acknowledged').length * ledger.samplesPerRequest,
      repeated: ledger.repeats,
      lost,
      peakMiB: Math.round(collector.peakMiB),
    };
  }
}
