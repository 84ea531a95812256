/** Everything that the demo runs on, as local processes. Pod objects point the operator at the collectors. */
import { Webhook } from '../../test/support/alarms.ts';
import { Installation } from '../../test/support/cluster-operator.ts';
import { Cluster } from '../../test/support/cluster.ts';
import { CollectorPod } from '../../test/support/pods.ts';
import { Postgres } from '../../test/support/postgres.ts';
import { startPrometheus } from '../../test/support/prometheus.ts';

const NAMESPACE = 'metricmeta';
const REPLICAS = 2;

const scrapeJob = (job_name: string, targets: string[]) => ({
  job_name,
  honor_labels: true,
  static_configs: [{ targets }],
});

export async function startStack() {
  const [cluster, postgres] = await Promise.all([Cluster.start(), Postgres.start()]);
  await cluster.installCrds();
  const site = await Installation.create(cluster, NAMESPACE, ['shop']);

  const store = { url: await postgres.createDatabase(), replicas: REPLICAS };
  const names = Array.from({ length: REPLICAS }, (_, index) => `metricmeta-collector-${index}`);
  const startPod = async (name: string) =>
    (await new CollectorPod(cluster, NAMESPACE, name).start({ store })).announce();
  const [operator, ...pods] = await Promise.all([site.startOperator(), ...names.map(startPod)]);
  const collectors = pods.map((pod) => pod.collector);

  const scrape_configs = [
    scrapeJob(
      'metricmeta-collector',
      collectors.map((collector) => collector.listen.admin),
    ),
    scrapeJob('metricmeta-operator', [operator.address]),
  ];
  const prometheus = await startPrometheus({
    binary: 'prometheus',
    config: { global: { scrape_interval: '1s' }, scrape_configs },
  });
  const remote_write = [{ url: prometheus.writeUrl }];
  const oncall = await Webhook.start();
  const config = {
    tenants: [],
    store,
    remote_write,
    // Far shorter than the defaults, so that nobody waits.
    stream: { persist_interval: '1s' },
    alarms: { interval: '1s', destinations: [{ name: 'oncall', type: 'webhook', url: oncall.url }] },
  };
  await Promise.all(collectors.map((collector) => collector.reconfigure(config)));

  async function scaleToOne() {
    await Promise.all(pods.slice(1).map((pod) => pod.delete()));
    await collectors[0].reconfigure({ ...config, store: { ...store, replicas: 1 } });
  }
  return { cluster, postgres, collectors, prometheus, oncall, scaleToOne };
}
