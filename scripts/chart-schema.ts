/** The chart's values.schema.json. It takes in the config schema, so Helm refuses a mistyped key before a Pod does. */
import { z } from 'zod';
import { configSchema } from '../contract/config.ts';

const strings = z.record(z.string(), z.string());
/** A piece of a Kubernetes object, which the API server checks. */
const passedOn = z.looseObject({});
const section = (shape: z.ZodRawShape): z.ZodObject => z.strictObject(shape).partial();

const quantity = z.union([z.string().regex(/^[0-9]+(\.[0-9]+)?([kMGT]|[KMGT]i)?$/), z.int().min(1)]);
const label = z.string().regex(/^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/);
const objectName = z.string().regex(/^[a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?$/);
const nameOrNone = z.union([objectName, z.literal('')]);
const whereSupported = z.literal([true, false, 'auto']);

const workload = {
  replicas: z.int().min(0),
  resources: z.looseObject({ limits: z.looseObject({ memory: quantity }) }),
  env: z.array(passedOn),
  podLabels: strings,
  podAnnotations: strings,
  nodeSelector: strings,
  tolerations: z.array(passedOn),
  affinity: passedOn,
  topologySpreadConstraints: z.array(passedOn),
  priorityClassName: z.string(),
};

const kafka = configSchema.shape.kafka.unwrap().shape;

const config = configSchema
  .omit({
    handovers: true,
    listen: true,
    tls: true,
    data_dir: true,
    admin_token_file: true,
    drain_timeout: true,
    version: true,
    revision: true,
  })
  .extend({ kafka: section(kafka).optional() });

const valuesSchema = section({
  global: passedOn,
  enabled: z.boolean().describe('For a parent chart that makes this one conditional.'),
  fullnameOverride: z.union([label, z.literal('')]),
  image: section({
    repository: z.string().min(1),
    tag: z.string(),
    digest: z.string().regex(/^(sha256:[0-9a-f]{64})?$/),
    pullPolicy: z.enum(['Always', 'IfNotPresent', 'Never']),
    pullSecrets: z.array(objectName),
  }),
  crds: section({ install: z.boolean(), aggregateRoles: z.boolean() }),
  adminToken: section({ secretName: nameOrNone }),
  ipv6: z.boolean(),
  podSecurityContext: passedOn,
  collector: section({
    ...workload,
    config,
    secrets: z.array(objectName),
    store: section({ secretName: nameOrNone, key: z.string().min(1) }),
    kafka: section({
      brokers: z.array(kafka.brokers.element),
      tls: section({ enabled: z.boolean(), caSecretName: nameOrNone, clientSecretName: nameOrNone }),
      sasl: section({ secretName: nameOrNone, mechanism: kafka.sasl.unwrap().shape.mechanism }),
    }),
    tls: section({ secretName: nameOrNone, clientCaSecretName: nameOrNone }),
    persistence: section({ size: quantity, storageClassName: z.string() }),
    drainSeconds: z.int().min(30),
  }),
  operator: section({
    ...workload,
    watchAllNamespaces: z.boolean(),
    watchNamespaces: z.array(label),
    policySelector: z.string(),
    logLevel: z.enum(['debug', 'info', 'warn', 'error']),
  }),
  service: section({ type: z.enum(['ClusterIP', 'NodePort', 'LoadBalancer']), annotations: strings }),
  networkPolicy: section({
    enabled: z.boolean(),
    senders: z.array(passedOn),
    scraper: section({ namespaces: z.array(label), podLabels: strings }),
  }),
  serviceMonitor: section({ enabled: whereSupported, labels: strings }),
  prometheusRule: section({ enabled: whereSupported, labels: strings }),
  dashboard: section({ enabled: z.boolean(), labels: strings }),
});

export function chartSchema(): string {
  const schema = z.toJSONSchema(valuesSchema, { target: 'draft-7', io: 'input', unrepresentable: 'any' });
  return JSON.stringify(schema, (key, value: unknown) =>
    ['typeName', 'usualDefault'].includes(key) ? undefined : value,
  );
}
