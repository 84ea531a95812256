/** Small pieces that several views share. */
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { CatalogEntry } from '../contract/catalog.ts';
import type { ApiError } from './api.ts';

const UNITS_MS = [
  ['day', 86_400_000],
  ['hour', 3_600_000],
  ['minute', 60_000],
  ['second', 1000],
] as const;

export function durationText(ms: number): string {
  const [unit, unitMs] = UNITS_MS.find(([, size]) => ms >= 2 * size || ms === size) ?? UNITS_MS[3];
  return Math.round(ms / unitMs).toLocaleString('en', { style: 'unit', unit, unitDisplay: 'long' });
}

export function countText(count: number, one: string, many: string): string {
  return `${count.toLocaleString('en')} ${count === 1 ? one : many}`;
}

export function Ago({ time }: { time: string }): VNode {
  const ageMs = Date.now() - Date.parse(time);
  return (
    <time dateTime={time} title={new Date(time).toLocaleString()}>
      {ageMs < 10_000 ? 'just now' : `${durationText(ageMs)} ago`}
    </time>
  );
}

export function Source({ entry }: { entry: CatalogEntry }): VNode {
  return (
    <span class="source">
      {entry.service_name ? <b>{entry.service_name}</b> : 'no service'}
      {entry.scope_name && ` · ${entry.scope_name}`}
    </span>
  );
}

export function Tags({ entry }: { entry: CatalogEntry }): VNode {
  return (
    <span class="tags">
      {entry.__unit !== null && entry.__unit !== '1' && <span class="tag">{entry.__unit}</span>}
      <span class={`tag ${entry.__type}`}>{entry.__type}</span>
    </span>
  );
}

export function Snippet({ title, text }: { title: string; text: string }): VNode {
  const [copied, setCopied] = useState<string>();
  const copy = (): void => void navigator.clipboard.writeText(text).then(() => setCopied(text));
  return (
    <figure class="snippet">
      <figcaption>
        {title}
        {/* Browsers offer the clipboard only over HTTPS and on localhost. */}
        {isSecureContext && (
          <button onClick={copy} aria-label={`Copy: ${title}`}>
            {copied === text ? 'Copied' : 'Copy'}
          </button>
        )}
      </figcaption>
      <pre>{text}</pre>
    </figure>
  );
}

export function Failure(props: { what?: string; error: ApiError; retry: () => void }): VNode {
  const { what = 'The catalog', error, retry } = props;
  return (
    <div class="notice failure" role="alert">
      <p>
        {what} could not be read: {error.message}.
      </p>
      <button onClick={retry}>Try again</button>
    </div>
  );
}
