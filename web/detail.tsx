import type { VNode } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import { suggestedQueries } from '../contract/catalog-promql.ts';
import type { CatalogEntry, CatalogSummary, ConflictsPage, EntriesPage } from '../contract/catalog.ts';
import { apiUrl, useApi } from './api.ts';
import { fieldsText, Sides } from './conflicts.tsx';
import { History } from './history.tsx';
import { Ago, durationText, Failure, Snippet, Source, Tags } from './parts.tsx';
import { Link, type Place } from './place.tsx';

const MAX_OTHERS = 12;

function readingOf({ __type: type, __temporality: temporality, __usage: usage }: CatalogEntry): string {
  if (type === 'unknown') return 'The sender did not say';
  if (temporality === 'cumulative') return 'A running total';
  if (type === 'counter' || usage === 'sum') return 'The change since the point before';
  return { min: 'The lowest value', max: 'The highest value', avg: 'An average', last: 'A reading' }[usage ?? 'last'];
}

function Facts({ entry, summary }: { entry: CatalogEntry; summary: CatalogSummary }): VNode {
  const facts = {
    Unit: entry.__unit === '1' ? '1 (a plain number)' : (entry.__unit ?? 'Not stated'),
    Type: entry.__type === 'counter' ? `${entry.__temporality} counter` : entry.__type,
    'Each point': readingOf(entry) + (entry.__interval === null ? '' : `, over ${entry.__interval / 1000} s`),
    'Sent as': `${entry.__name} (${entry.__original_type})`,
    'First seen': <Ago time={entry.first_seen} />,
    'Last seen': (
      <>
        <Ago time={entry.last_seen} /> <small>may lag by {durationText(summary.last_seen_lag_ms)}</small>
      </>
    ),
  };
  return (
    <dl class="facts">
      {Object.entries(facts).map(([term, value]) => (
        <div>
          <dt>{term}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

function Elsewhere({ entry, place }: { entry: CatalogEntry; place: Place }): VNode | null {
  const metric = entry.__metric;
  const [conflict] = useApi<ConflictsPage>(apiUrl('catalog/conflicts', { metric })).answer?.conflicts ?? [];
  const page = useApi<EntriesPage>(apiUrl('catalog', { metric, limit: String(MAX_OTHERS) })).answer;
  const others = page?.entries.filter((other) => other.__scope !== entry.__scope) ?? [];
  if (conflict !== undefined) {
    return (
      <section class="notice">
        <h2>Senders disagree on {fieldsText(conflict)}</h2>
        <Sides conflict={conflict} place={place} />
      </section>
    );
  }
  if (others.length === 0) return null;
  return (
    <section>
      <h2>Also sent by</h2>
      <p class="others">
        {others.map((other) => (
          <Link to={{ ...place, scope: other.__scope }}>
            <Source entry={other} />
          </Link>
        ))}
        {page?.next_cursor && <Link to={{ ...place, q: metric, service: '', type: '' }}>and more</Link>}
      </p>
    </section>
  );
}

export function Detail({ place, summary }: { place: Place; summary: CatalogSummary }): VNode {
  const { metric, scope } = place;
  // Without a scope this gives the metric's first entry, which is the one with an empty scope if there is one.
  const { answer, error, reload } = useApi<EntriesPage>(apiUrl('catalog', { metric, scope, limit: '1' }));
  const entry = answer?.entries[0];
  const heading = useRef<HTMLHeadingElement>(null);
  useEffect(() => {
    // Where the entry has taken the list's place, focus has to follow.
    if (!document.querySelector('.results')?.checkVisibility()) heading.current?.focus();
  }, []);

  return (
    <article class="card detail">
      <Link class="back" to={{ ...place, metric: '', scope: '' }}>
        ← Results
      </Link>
      <h1 ref={heading} tabIndex={-1}>
        {metric}
      </h1>
      {error && <Failure error={error} retry={reload} />}
      {answer && !entry && <p>DataID {summary.dataid} has no such entry. It may have expired, or be another team's.</p>}
      {entry && (
        <>
          <p class="byline">
            <Source entry={entry} /> <Tags entry={entry} />
          </p>
          <p class={entry.__description === null ? 'description none' : 'description'} dir="auto">
            {entry.__description ?? 'The sender gave no description.'}
          </p>
          <Facts entry={entry} summary={summary} />
          <Elsewhere entry={entry} place={place} />
          <section>
            <h2>PromQL</h2>
            {suggestedQueries(entry, summary.naming).map(({ title, promql }) => (
              <Snippet title={title} text={promql} />
            ))}
          </section>
          <History entry={entry} />
        </>
      )}
    </article>
  );
}
