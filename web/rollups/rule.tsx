import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import type { RecordsAnswer, RulesAnswer, SeriesAnswer, TopAnswer } from '../../contract/rollup-answers.ts';
import { useApi } from '../api.ts';
import { Failure } from '../parts.tsx';
import { Link, type Place } from '../place.tsx';
import { Records } from './records.tsx';
import { Controls, Labels, useSelection, type Selection } from './selection.tsx';
import { SeriesPanels } from './series.tsx';

export type Rule = RulesAnswer['rules'][number];
type Answer = Partial<SeriesAnswer & TopAnswer & RecordsAnswer>;

const REFRESH_MS = 15_000;
const TOP_RECORDS = 10;
const MAX_GROUPS = 50;

function useNow(): number {
  const [nowMs, setNowMs] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => document.hidden || setNowMs(Date.now()), REFRESH_MS);
    return () => clearInterval(timer);
  }, []);
  return nowMs;
}

function urlOf({ name, function: kind }: Rule, { url, step }: Selection, value: string): string {
  if (kind === 'top') return url(`rollups/${name}/top`, { step, limit: String(TOP_RECORDS) });
  return kind === 'records' ? url(`rollups/${name}/records`, {}) : url(`rollups/${name}`, { step, value });
}

export function ruleText({ function: kind, source, by }: Rule): string {
  return `${source}${by.length === 0 ? '' : ` by ${by.join(', ')}`} · ${kind}`;
}

export function RuleDetail({ rule, place }: { rule: Rule; place: Place }): VNode {
  const selection = useSelection(place, rule.steps, useNow());
  const { answer, error, stale, reload } = useApi<Answer>(urlOf(rule, selection, place.value));
  const { series = [], groups = [], records = [], next } = answer ?? {};
  const heading = useRef<HTMLHeadingElement>(null);
  useEffect(() => {
    // Where the rule has taken the list's place, focus has to follow.
    if (!document.querySelector('.results')?.checkVisibility()) heading.current?.focus();
  }, []);

  return (
    <article class="card detail rule" aria-busy={stale}>
      <Link class="back" to={{ view: 'rollups' }}>
        ← Rules
      </Link>
      <h1 ref={heading} tabIndex={-1}>
        {rule.name}
      </h1>
      <p class="source">
        {ruleText(rule)}
        {rule.suspended && ' · suspended, so it gets no new rows'}
      </p>
      <Controls place={place} steps={rule.steps} values={series.flatMap(({ values }) => values)} />
      {error && <Failure what="The rows" error={error} retry={reload} />}
      {answer && series.length + groups.length + records.length === 0 && (
        <p role="status">Nothing in this range yet.</p>
      )}
      <SeriesPanels series={series} selection={selection} place={place} />
      {groups.slice(0, MAX_GROUPS).map((group) => (
        <section>
          <h2>
            <Labels labels={group.labels} place={place} />
          </h2>
          <Records records={group.records} />
        </section>
      ))}
      {records.length > 0 && <Records records={records} />}
      {(groups.length > MAX_GROUPS || next !== undefined) && <small>There is more. Filter by a label to see it.</small>}
    </article>
  );
}
