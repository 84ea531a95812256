/** Which rows are on show: a range of time, and labels. */
import type { VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import type { Step } from '../../contract/rollup-answers.ts';
import { apiUrl } from '../api.ts';
import { go, Link, type Place } from '../place.tsx';

const HOUR_MS = 3_600_000;
const DAY_MS = 24 * HOUR_MS;
export const STEP_MS: Record<Step, number> = { minute: 60_000, hour: HOUR_MS, day: DAY_MS };

const RANGES = [
  { key: '', title: 'Last hour', ms: HOUR_MS, step: 'minute' },
  { key: '6h', title: 'Last 6 hours', ms: 6 * HOUR_MS, step: 'minute' },
  { key: '1d', title: 'Last day', ms: DAY_MS, step: 'minute' },
  { key: '7d', title: 'Last 7 days', ms: 7 * DAY_MS, step: 'hour' },
  { key: '30d', title: 'Last 30 days', ms: 30 * DAY_MS, step: 'hour' },
  { key: '180d', title: 'Last 180 days', ms: 180 * DAY_MS, step: 'day' },
] as const;

export interface Selection {
  step: Step;
  times: number[];
  /** The URL of the rule's route, or of one below it. */
  url: (route: string, parameters: Record<string, string>) => string;
}

const rangesOf = (steps: Step[]): (typeof RANGES)[number][] => RANGES.filter(({ step }) => steps.includes(step));
const filtersOf = (place: Place): [string, string][] => [...new URLSearchParams(place.labels)];

function withFilters(place: Place, name: string, value?: string): Place {
  const others = filtersOf(place).filter(([other]) => other !== name);
  return {
    ...place,
    labels: new URLSearchParams(value === undefined ? others : [...others, [name, value]]).toString(),
  };
}

export function useSelection(place: Place, steps: Step[], nowMs: number): Selection {
  const { ms, step } = rangesOf(steps).find(({ key }) => key === place.range) ?? RANGES[0];
  const lastMs = nowMs - (nowMs % STEP_MS[step]);
  const times = useMemo(
    () => Array.from({ length: ms / STEP_MS[step] + 1 }, (_, index) => lastMs - ms + index * STEP_MS[step]),
    [lastMs, ms],
  );
  const labels = filtersOf(place).map(([name, value]) => `&label=${encodeURIComponent(`${name}=${value}`)}`);
  const range = { from: String(lastMs - ms), to: String(nowMs) };
  return { step, times, url: (route, parameters) => apiUrl(route, { ...range, ...parameters }) + labels.join('') };
}

/** Each label is a link to only what has it. */
export function Labels({ labels, place }: { labels: Record<string, string>; place: Place }): VNode {
  const pairs = Object.entries(labels);
  return (
    <span class="labels">
      {pairs.length === 0 && 'all'}
      {pairs.map(([name, value]) => (
        <Link to={withFilters(place, name, value)}>
          <span>{name}=</span>
          <bdi>{value}</bdi>
        </Link>
      ))}
    </span>
  );
}

export function Controls({ place, steps, values }: { place: Place; steps: Step[]; values: string[] }): VNode {
  function addFilter(event: Event): void {
    event.preventDefault();
    const form = event.currentTarget as HTMLFormElement;
    const [name = '', value = ''] = form.querySelector('input')!.value.split(/=(.*)/);
    if (name !== '') go(withFilters(place, name.trim(), value.trim()));
    form.reset();
  }
  const choose = (key: 'range' | 'value') => (event: Event) =>
    go({ ...place, [key]: (event.currentTarget as HTMLSelectElement).value });
  const offered = [...new Set([...values, place.value])].filter(Boolean);
  return (
    <>
      <form class="controls" onSubmit={addFilter}>
        <input aria-label="Filter by label" placeholder="Filter: label=value" pattern="[^=]+=.*" spellcheck={false} />
        <select aria-label="Range" value={place.range} onChange={choose('range')}>
          {rangesOf(steps).map(({ key, title }) => (
            <option value={key}>{title}</option>
          ))}
        </select>
        {(offered.length > 1 || place.value !== '') && (
          <select aria-label="Value" value={place.value} onChange={choose('value')}>
            <option value="">Default value</option>
            {offered.map((value) => (
              <option value={value}>{value}</option>
            ))}
          </select>
        )}
      </form>
      {place.labels !== '' && (
        <p class="labels filters">
          {filtersOf(place).map(([name, value]) => (
            <button aria-label={`Remove the filter ${name}=${value}`} onClick={() => go(withFilters(place, name))}>
              {name}={value} ×
            </button>
          ))}
        </p>
      )}
    </>
  );
}
