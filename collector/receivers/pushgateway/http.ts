import { malformed, RequestError } from '../../wire/request-error.ts';
import type { Gateway } from '../gateway.ts';
import type { Answer, Push, PushRoute } from '../http.ts';
import { contentTypeParameter } from '../prometheus/content-type.ts';
import { explainPartial } from '../prometheus/partial.ts';
import { parseGroupingKey } from './grouping-key.ts';
import { ProtobufReader } from './protobuf.ts';
import { PushState } from './push-state.ts';
import { TextReader } from './text.ts';

const PROTOBUF = 'application/vnd.google.protobuf';
const FAMILY_MESSAGE = 'io.prometheus.client.MetricFamily';
const OPENMETRICS = 'application/openmetrics-text';

/** Answers have bk-collector's form. */
function inJson(status: number, fields: object): Answer {
  return { status, headers: { 'content-type': 'application/json' }, body: `${JSON.stringify(fields)}\n` };
}

const SUCCESS = inJson(200, { status: 'success' });
const NOTHING_TO_DELETE = inJson(202, { status: 'success' });

function isProtobuf(push: Push): boolean {
  if (push.mediaType !== PROTOBUF) return false;
  const message = contentTypeParameter(push, 'proto') ?? FAMILY_MESSAGE;
  if (message === FAMILY_MESSAGE && (contentTypeParameter(push, 'encoding') ?? 'delimited') === 'delimited')
    return true;
  throw new RequestError(415, `protobuf must be sent as ${PROTOBUF}; proto=${FAMILY_MESSAGE}; encoding=delimited`);
}

/** Some clients push OpenMetrics with no Content-Type, so its last line counts too. */
function isOpenMetrics(push: Push, body: Buffer): boolean {
  const isDeclared = push.mediaType === OPENMETRICS;
  if (!isDeclared && contentTypeParameter(push, 'version') === '0.0.4') return false;
  const last = body.findLastIndex((byte) => byte > 0x20);
  const hasEnd = /(?:^|[\r\n])[ \t]*#[ \t]+EOF$/.test(
    body.toString('utf8', Math.max(0, last - 64), last + 1).trimStart(),
  );
  if (isDeclared && !hasEnd) throw malformed('the last line of OpenMetrics must be "# EOF"; the text may be cut short');
  return hasEnd;
}

/** Pushgateway's API. No group is kept: a push is forwarded once, so PUT is POST, and DELETE has nothing to do. */
export function pushgatewayRoute({ tenants, ingest }: Gateway): PushRoute {
  const state = new PushState(ingest.builder);
  const text = new TextReader(state);
  const protobuf = new ProtobufReader(state);

  async function receive(push: Push): Promise<Answer> {
    const sender = tenants.writer(push.token);
    const key = parseGroupingKey(push.url);
    if (push.method === 'DELETE') return NOTHING_TO_DELETE;
    const isBinary = isProtobuf(push);
    const body = await push.body();

    const fill = (): void => {
      state.begin(key);
      if (isBinary) protobuf.read(body);
      else text.read(body, isOpenMetrics(push, body));
    };
    const receipt = await ingest.accept(sender, fill, { isWhole: true });
    if (receipt.rejected.length === 0) return SUCCESS;
    // A job should not fail because its tenant has chosen to drop one of its metrics.
    const isByChoice = receipt.rejected.every(({ reason }) => reason === 'drop_metrics');
    if (isByChoice) return inJson(200, { status: 'success', warning: explainPartial(receipt) });
    throw malformed(explainPartial(receipt));
  }

  return {
    protocol: 'pushgateway',
    methods: ['POST', 'PUT', 'DELETE'],
    // Also `job@base64`, however its `@` is written.
    urls: ['/metrics/job*'],
    receive,
    refuse: ({ statusCode, message }) => inJson(statusCode, { status: 'error', error: message }),
  };
}
