import type { OutgoingHttpHeaders } from 'node:http';
import { Part, type Batch } from '../../batch/batch.ts';
import { WRITE_V1_TYPE, WRITE_V2_TYPE, WrittenHeader } from '../../wire/remote-write.ts';
import { quote, RequestError } from '../../wire/request-error.ts';
import type { Gateway } from '../gateway.ts';
import { inText, type Answer, type Push, type PushRoute } from '../http.ts';
import { contentTypeParameter } from '../prometheus/content-type.ts';
import { explainPartial } from '../prometheus/partial.ts';
import { WriteScanner } from './scanner.ts';
import { Version1 } from './version-1.ts';
import { Version2 } from './version-2.ts';

/** Besides the specification's, those that HTTP clients set when they are told nothing. */
const MEDIA_TYPES = new Set([
  'application/x-protobuf',
  'application/protobuf',
  'application/octet-stream',
  'application/x-www-form-urlencoded',
  '',
]);

const NOTHING_WRITTEN = Object.fromEntries(Object.values(WrittenHeader).map((header) => [header, 0]));

function writtenHeaders({ pointShape, pointValue, shapeStart, rowPart, exemplarSample }: Batch): OutgoingHttpHeaders {
  let samples = 0;
  let histograms = 0;
  for (const shape of pointShape) {
    const part = rowPart[shapeStart[shape]!];
    if (part === Part.Value) samples++;
    else if (part === Part.Native) histograms++;
  }
  // The exemplars of a point that a tenant's limits refused are still listed.
  const kept = new Set(exemplarSample.length > 0 ? pointValue : []);
  return {
    [WrittenHeader.Samples]: samples,
    [WrittenHeader.Histograms]: histograms,
    [WrittenHeader.Exemplars]: exemplarSample.filter((sample) => kept.has(sample)).length,
  };
}

/** Prometheus's remote write, versions 1 and 2. https://prometheus.io/docs/specs/prw/remote_write_spec_2_0/ */
export function remoteWriteRoute({ tenants, ingest }: Gateway): PushRoute {
  const scanners = new Map([
    [WRITE_V1_TYPE, new WriteScanner(ingest.builder, Version1)],
    [WRITE_V2_TYPE, new WriteScanner(ingest.builder, Version2)],
  ]);

  function scannerFor(push: Push): WriteScanner {
    const scanner = scanners.get(contentTypeParameter(push, 'proto') ?? WRITE_V1_TYPE);
    if (scanner !== undefined && MEDIA_TYPES.has(push.mediaType)) return scanner;
    const advice = `use application/x-protobuf, with proto=${WRITE_V1_TYPE} or proto=${WRITE_V2_TYPE}`;
    throw new RequestError(415, `Content-Type ${quote(push.headers['content-type']!)} is not remote write; ${advice}`);
  }

  async function receive(push: Push): Promise<Answer> {
    const sender = tenants.writer(push.token);
    const scanner = scannerFor(push);
    const body = await push.body(push.headers['content-encoding'] || 'snappy');
    let headers: OutgoingHttpHeaders = {};
    const onKept = (batch: Batch): void => void (headers = writtenHeaders(batch));
    const receipt = await ingest.accept(sender, () => scanner.scan(body), { onKept });
    return receipt.rejected.length === 0 ? { status: 204, headers } : inText(400, explainPartial(receipt), headers);
  }

  return {
    protocol: 'remote_write',
    methods: ['POST'],
    urls: ['/api/v1/write', '/prometheus/write'],
    receive,
    // Counts are due once the version is agreed; without them a sender may take this for a version 1 receiver.
    refuse: ({ statusCode, message }) => inText(statusCode, message, statusCode === 415 ? {} : NOTHING_WRITTEN),
  };
}
