import type { Gateway } from '../gateway.ts';
import type { Answer, Push, PushRoute } from '../http.ts';
import { OtpScanner } from './scanner.ts';

/** OTP over HTTP. The SDK sends snappy without saying so, and takes no status but 200 as success. */
export function otpRoute({ tenants, ingest }: Gateway): PushRoute {
  const scanner = new OtpScanner(ingest.builder);

  async function receive(push: Push): Promise<Answer> {
    const token = push.headers['x-galileo-api-key']?.toString() || push.token;
    // At start-up the SDK probes an address with no token and an empty message, the only one that packs into a byte.
    if (token === undefined && push.headers['content-length'] === '1') {
      await push.body('snappy');
      return { status: 200 };
    }
    const sender = tenants.writer(token);
    const body = await push.body('snappy', token);
    const { rejected } = await ingest.accept(sender, () => scanner.scan(body));
    const leftOut = rejected.map(({ points, message }) => `left out ${points}: ${message}\n`).join('');
    return { status: 200, headers: { 'content-type': 'text/plain; charset=utf-8' }, body: leftOut };
  }

  return { protocol: 'otp', methods: ['POST'], urls: ['/api/v1/metrics/write'], receive };
}
