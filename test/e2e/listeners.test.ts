import { copyFileSync } from 'node:fs';
import { request } from 'node:https';
import { credentials, status as Grpc } from '@grpc/grpc-js';
import { expect, it } from 'vitest';
import { createAuthority } from '../support/certificates.ts';
import { Collector, tokenOf } from '../support/collector.ts';
import { eventually } from '../support/eventually.ts';
import { callGrpc } from '../support/grpc.ts';
import { gauge, metricsRequest, toProtobuf } from '../support/otlp.ts';
import { METRICMETA, Process } from '../support/process.ts';

const body = toProtobuf(metricsRequest([gauge('up', 1)]));

it('serves TLS to clients with a certificate, and takes up a renewed one without a restart', async () => {
  const authority = createAuthority();
  const { ca } = authority;
  const [first, renewed, client] = ['first', 'renewed', 'client'].map((name) => authority.issue(name));
  const collector = await Collector.start({ tls: { ...first.files, client_ca_file: authority.ca_file } });
  const headers = { authorization: `Bearer ${tokenOf(1001)}`, 'content-type': 'application/x-protobuf' };
  const post = ({ cert, key }) =>
    new Promise((resolve, reject) => {
      request(
        `https://${collector.listen.http}/v1/metrics`,
        { method: 'POST', agent: false, headers, ca, cert, key },
        (answer) => resolve([answer.resume().statusCode, answer.socket.getPeerCertificate().subject.CN]),
      )
        .on('error', reject)
        .end(body);
    });
  const channel = { 'grpc.ssl_target_name_override': 'localhost' };
  const call = async ({ cert, key }) =>
    (await callGrpc(collector, body, { channel, security: credentials.createSsl(ca, key, cert) })).code;

  expect([await post(client), await call(client)]).toEqual([[200, 'first'], Grpc.OK]);
  const strangers = [{}, createAuthority().issue('stranger')];
  const expectRefused = async () => {
    for (const stranger of strangers) {
      await expect(post(stranger)).rejects.toThrow();
      expect(await call(stranger)).toBe(Grpc.UNAVAILABLE);
    }
  };
  await expectRefused();

  // Until its key follows, the new certificate is of no use.
  copyFileSync(renewed.files.cert_file, first.files.cert_file);
  await eventually(() => expect(collector.process.output).toContain('keeping the old'));
  expect(await post(client)).toEqual([200, 'first']);
  copyFileSync(renewed.files.key_file, first.files.key_file);
  await eventually(async () => expect(await post(client)).toEqual([200, 'renewed']));
  expect(await call(client)).toBe(Grpc.OK);
  await expectRefused();
});

it('says why it cannot start beside another collector', async () => {
  const running = await Collector.start();
  const second = new Process(process.execPath, [METRICMETA, 'collector', '--config', running.configFile]);
  expect([await second.exited, second.output]).toEqual([1, expect.stringContaining('in use by another collector')]);
  await expect(Collector.start({ listen: running.listen })).rejects.toThrow(
    /listen.http.*another program is listening/,
  );
});
