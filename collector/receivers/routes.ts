import type { Gateway } from './gateway.ts';
import type { PushRoute } from './http.ts';
import { otlpRoutes } from './otlp/http.ts';
import { otpRoute } from './otp/route.ts';
import { pushgatewayRoute } from './pushgateway/http.ts';
import { remoteWriteRoute } from './remote-write/http.ts';

/** Every protocol on the http port. */
export function pushRoutes(gateway: Gateway): PushRoute[] {
  return [...otlpRoutes(gateway), pushgatewayRoute(gateway), remoteWriteRoute(gateway), otpRoute(gateway)];
}
