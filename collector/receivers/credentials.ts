import type { IncomingHttpHeaders } from 'node:http';
import type { Socket } from 'node:net';

/** The token in a request's headers or query: bk-collector's places, in its order, ending with the usual one. */
export function tokenOf(headers: IncomingHttpHeaders, url = ''): string | undefined {
  const query = url.includes('?') ? new URLSearchParams(url.slice(url.indexOf('?'))) : undefined;
  return (
    query?.get('X-BK-TOKEN') ||
    headers['x-bk-token']?.toString() ||
    headers['x-tps-tenantid']?.toString() ||
    query?.get('X-Tps-TenantID') ||
    fromAuthorization(headers.authorization)
  );
}

/** With basic authentication the token is the password, whoever the user is. */
function fromAuthorization(header: string | undefined): string | undefined {
  if (!header) return undefined;
  const [, scheme = '', credentials = ''] = /^(\S+)\s*(.*)$/.exec(header) ?? [];
  if (scheme.toLowerCase() === 'bearer') return credentials;
  if (scheme.toLowerCase() !== 'basic') return header;
  const pair = Buffer.from(credentials, 'base64').toString();
  return pair.slice(pair.indexOf(':') + 1);
}

/** A dual-stack listener sees IPv4 senders as `::ffff:…`. */
export function addressOf(socket: Socket | undefined): string {
  return socket?.remoteAddress?.replace(/^::ffff:(?=.*\.)/, '') ?? '';
}
