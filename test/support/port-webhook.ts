import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { json } from 'node:stream/consumers';
import type { Cluster } from './cluster.ts';
import { eventually } from './eventually.ts';
import { freePort } from './process.ts';

/** Holds a JSON map from each port that the Pod asked for to the one that it got. */
export const PORTS_ANNOTATION = 'ports';

async function patchFor(pod) {
  const moved = {};
  const ports = pod.spec.containers[0].ports ?? [];
  for (const port of ports) port.containerPort = moved[port.containerPort] = await freePort();
  const annotations = { ...pod.metadata.annotations, [PORTS_ANNOTATION]: JSON.stringify(moved) };
  return [
    { op: 'add', path: '/spec/containers/0/ports', value: ports },
    { op: 'add', path: '/metadata/annotations', value: annotations },
  ];
}

/** All Pods share 127.0.0.1 here, so an admission webhook gives each new one ports of its own. */
export async function startPortWebhook(cluster: Cluster, namespace: string) {
  const cert = readFileSync(cluster.caFile);
  const key = readFileSync(cluster.caFile.replace(/crt$/, 'key'));
  const server = createServer({ cert, key }, (incoming, outgoing) => {
    void json(incoming).then(async ({ request, ...review }) => {
      const patch = Buffer.from(JSON.stringify(await patchFor(request.object))).toString('base64');
      const response = { uid: request.uid, allowed: true, patchType: 'JSONPatch', patch };
      outgoing.setHeader('content-type', 'application/json').end(JSON.stringify({ ...review, response }));
    });
  });
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');

  await cluster.api('POST', '/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations', {
    metadata: { name: 'ports' },
    webhooks: [
      {
        name: 'ports.metricmeta.test',
        clientConfig: { url: `https://127.0.0.1:${server.address().port}`, caBundle: cert.toString('base64') },
        rules: [{ apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE'], resources: ['pods'] }],
        namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': namespace } },
        admissionReviewVersions: ['v1'],
        sideEffects: 'None',
      },
    ],
  });
  await eventually(async () => {
    const probe = { metadata: { name: 'probe' }, spec: { containers: [{ name: 'a', image: 'a' }] } };
    const { metadata } = await cluster.api('POST', `/api/v1/namespaces/${namespace}/pods?dryRun=All`, probe);
    if (!metadata.annotations?.[PORTS_ANNOTATION]) throw new Error('the webhook is not in use yet');
  });
  return server;
}
