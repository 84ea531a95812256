import type { VNode } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import { hasToken } from './api.ts';
import { Snippet } from './parts.tsx';

export function SignIn({ onToken, wasRefused }: { onToken: (token: string) => void; wasRefused: boolean }): VNode {
  const field = useRef<HTMLInputElement>(null);
  useEffect(() => field.current?.focus(), []);
  function submit(event: Event): void {
    event.preventDefault();
    onToken(field.current!.value);
  }
  return (
    <form class="card welcome" onSubmit={submit}>
      <h1>Sign in</h1>
      <p>Paste your team's token; a read-only one is enough. It stays in this tab, and never appears in a link.</p>
      <div class="controls">
        <input
          ref={field}
          type="password"
          aria-label="Token"
          placeholder="Token"
          autocomplete="off"
          required
          pattern="\s*[!-~][ -~]*\s*"
        />
        <button class="primary">Open the catalog</button>
      </div>
      {wasRefused && (
        <p class="failure-text" role="alert">
          The collector does not know that token.
        </p>
      )}
    </form>
  );
}

export function FirstMetric(): VNode {
  const base = new URL('.', location.href).href.slice(0, -1);
  const push = [
    `curl --data-binary @- ${hasToken() ? '-H "Authorization: Bearer $TOKEN" ' : ''}\\`,
    `  '${base}/metrics/job/demo/service_name/cart' <<'EOF'`,
    '# HELP open_carts Carts that hold at least one item',
    '# TYPE open_carts gauge',
    'open_carts 7',
    'EOF',
  ];
  const sdk = [
    `export OTEL_EXPORTER_OTLP_ENDPOINT='${base}'`,
    'export OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf',
    ...(hasToken() ? ['export OTEL_EXPORTER_OTLP_HEADERS="Authorization=Bearer%20$TOKEN"'] : []),
  ];
  return (
    <section class="card welcome">
      <h1>No metrics yet</h1>
      <p>
        Send one, and it appears here within seconds.
        {hasToken() && ' Set TOKEN to a token that may write.'}
      </p>
      <Snippet title="From a shell" text={push.join('\n')} />
      <Snippet title="From an OpenTelemetry SDK" text={sdk.join('\n')} />
    </section>
  );
}
