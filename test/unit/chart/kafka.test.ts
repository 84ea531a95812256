import { dirname } from 'node:path';
import { expect, it } from 'vitest';
import { render } from '../../support/chart.ts';
import { openConfig } from '../../support/config.ts';

const store = { secretName: 'store' };
const brokers = ['kafka:9093'];
const kafkaOf = (chart) => openConfig(chart.find('ConfigMap', '-collector').data).source.current.kafka;
const podOf = (chart) => chart.find('StatefulSet').spec.template;

it("takes Kafka's credentials from Secrets, and its other keys from the config", () => {
  const tls = { caSecretName: 'ca', clientSecretName: 'client' };
  const collector = { store, kafka: { brokers, tls, sasl: { secretName: 'user' } } };
  const chart = render({ collector: { ...collector, config: { kafka: { partitions: 24 } } } });
  const kafka = kafkaOf(chart);
  expect(kafka).toMatchObject({ brokers, partitions: 24, sasl: { mechanism: 'SCRAM-SHA-512' } });

  const { containers, volumes } = podOf(chart).spec;
  const secretOf = (file: string) => {
    const { name } = containers[0].volumeMounts.find(({ mountPath }) => mountPath === dirname(file));
    return volumes.find((volume) => volume.name === name).secret.secretName;
  };
  const { ca_file, cert_file, key_file, username_file, password_file } = { ...kafka.tls, ...kafka.sasl };
  const files = [ca_file, cert_file, key_file, username_file, password_file];
  expect(files.map(secretOf)).toEqual(['ca', 'client', 'client', 'user', 'user']);
});

it('uses TLS only when asked, and rolls the collectors for it', () => {
  const plain = render({ collector: { store, config: { kafka: { brokers } } } });
  const secure = render({ collector: { store, config: { kafka: { brokers } }, kafka: { tls: { enabled: true } } } });
  expect([kafkaOf(plain).tls, kafkaOf(secure).tls]).toEqual([undefined, {}]);
  expect(podOf(plain).metadata.annotations).not.toEqual(podOf(secure).metadata.annotations);
});

it('refuses Kafka without a store or brokers', () => {
  expect(() => render({ collector: { kafka: { brokers } } })).toThrow(/needs a PostgreSQL store/);
  expect(() => render({ collector: { store, kafka: { sasl: { secretName: 'user' } } } })).toThrow(/kafka.brokers/);
});
