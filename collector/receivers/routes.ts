import type { Gateway } from './gateway.ts';
import type { PushRoute } from './http.ts';
import { otlpRoutes } from './otlp/http.ts';

/** Every protocol on the http port. */
export function pushRoutes(gateway: Gateway): PushRoute[] {
  return [...otlpRoutes(gateway)];
}
