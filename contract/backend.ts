/** One entry of a collector's `remote_write` list. Durations are read as milliseconds. */
import { z } from 'zod';
import { httpUrl, path, positiveDuration, dataIdKey } from './values.ts';

const headerName = z.string().regex(/^[\w!#$%&'*+.^`|~-]+$/, 'is not a valid HTTP header name');
const headerValue = z
  .union([z.string(), z.number()])
  .transform(String)
  .refine((value) => /^[\t\x20-\x7e]*$/.test(value), 'must be printable ASCII')
  .meta({ typeName: 'string' });

const PROTOCOL_HEADERS =
  /^(content-(type|encoding|length)|x-prometheus-remote-write-version|connection|transfer-encoding)$/i;

export const backendSchema = z
  .strictObject({
    name: z
      .string()
      .regex(/^[a-z0-9][a-z0-9_-]{0,62}$/, 'use up to 63 lower-case letters, digits, "_" and "-"')
      .optional()
      .describe(
        "Names this backend's place in the spool, so renaming it drops its backlog. " +
          'Required once there are two; a single unnamed backend is `default`.',
      ),
    url: httpUrl.describe('Where to post, such as `http://prometheus:9090/api/v1/write`.'),
    protocol: z.literal([1, 2]).default(1).describe('Version of the remote-write protocol.'),
    basic_auth: z
      .strictObject({
        username: z.string().min(1).describe('The user name.'),
        password_file: path.describe('File that holds the password; read again when it changes.'),
      })
      .optional()
      .describe('HTTP basic authentication.'),
    bearer_token_file: path.optional().describe('File that holds a bearer token; read again when it changes.'),
    tls: z
      .strictObject({
        ca_file: path.optional().describe("Certificates to trust in place of the system's."),
        cert_file: path.optional().describe('Client certificate.'),
        key_file: path.optional().describe('Key of the client certificate.'),
        server_name: z.string().optional().describe("Name to expect in the certificate, if not the URL's host."),
        insecure_skip_verify: z.boolean().default(false).describe('Accepts any certificate.'),
      })
      .refine((tls) => (tls.cert_file === undefined) === (tls.key_file === undefined), {
        message: 'cert_file and key_file go together',
      })
      .prefault({})
      .describe('Settings for an https URL.'),
    headers: z
      .record(
        headerName.refine((name) => !PROTOCOL_HEADERS.test(name), 'is set by the protocol'),
        headerValue,
      )
      .default({})
      .describe('Headers to add to every request.'),
    tenant_header: headerName.optional().describe('Header that carries the DataID, such as `X-Scope-OrgID`.'),
    tenant_names: z
      .record(dataIdKey, headerValue)
      .default({})
      .describe('Names to send in `tenant_header` in place of these DataIDs.'),
    best_effort: z
      .boolean()
      .default(false)
      .describe("When the spool is full, drops this backend's oldest records rather than refusing senders."),
    timeout: positiveDuration.prefault('30s').describe('Deadline of one request.'),
    min_backoff: positiveDuration.prefault('100ms').describe('First wait after a failure; it doubles from there.'),
    max_backoff: positiveDuration.prefault('10s').describe('Longest wait, unless `Retry-After` asks for more.'),
    max_samples_per_send: z.int32().min(1).default(10_000).describe('Most samples in one request.'),
    batch_wait: positiveDuration.prefault('200ms').describe('How long samples wait for a request to fill.'),
  })
  .refine((backend) => backend.basic_auth === undefined || backend.bearer_token_file === undefined, {
    message: 'use either basic_auth or bearer_token_file',
    path: ['bearer_token_file'],
  });

export type BackendConfig = z.output<typeof backendSchema>;

export function backendName(backend: BackendConfig): string {
  return backend.name ?? 'default';
}
