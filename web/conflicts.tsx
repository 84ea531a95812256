import type { VNode } from 'preact';
import type { CatalogEntry, CatalogSummary, Conflict, ConflictField, ConflictsPage } from '../contract/catalog.ts';
import { apiUrl, usePages } from './api.ts';
import { Ago, durationText, Failure, Source } from './parts.tsx';
import { Link, type Place } from './place.tsx';

const LABELS: Record<ConflictField, string> = {
  unit: 'unit',
  type: 'type',
  temporality: 'temporality',
  name: 'original name',
};
const FIELDS = Object.keys(LABELS) as ConflictField[];
const MAX_SENDERS_SHOWN = 5;

export function fieldsText({ fields }: Conflict): string {
  return new Intl.ListFormat('en').format(FIELDS.filter((it) => fields.includes(it)).map((it) => LABELS[it]));
}

function Side({ entries, conflict, place }: { entries: CatalogEntry[]; conflict: Conflict; place?: Place }): VNode {
  const latest = entries.reduce((a, b) => (a.last_seen >= b.last_seen ? a : b));
  // The view of one entry has no room for the fields that agree.
  const fields = FIELDS.filter((field) => place === undefined || conflict.fields.includes(field));
  return (
    <div class="side">
      <p class="others">
        {entries.slice(0, MAX_SENDERS_SHOWN).map((entry) => (
          <Link to={{ ...place, metric: entry.__metric, scope: entry.__scope }}>
            <Source entry={entry} />
          </Link>
        ))}
        {entries.length > MAX_SENDERS_SHOWN && <span>and others</span>}
      </p>
      <dl>
        {fields.map((field) => (
          <>
            <dt>{LABELS[field]}</dt>
            <dd>
              {conflict.fields.includes(field) ? (
                <mark>{latest[`__${field}`] ?? 'none'}</mark>
              ) : (
                (latest[`__${field}`] ?? 'none')
              )}
            </dd>
          </>
        ))}
        <dt>description</dt>
        <dd dir="auto">{latest.__description ?? 'none'}</dd>
        <dt>last seen</dt>
        <dd>
          <Ago time={latest.last_seen} />
        </dd>
      </dl>
    </div>
  );
}

/** One column for each meaning that the metric has. */
export function Sides({ conflict, place }: { conflict: Conflict; place?: Place }): VNode {
  const sides = Map.groupBy(conflict.entries, (entry) => JSON.stringify(FIELDS.map((field) => entry[`__${field}`])));
  return (
    <div class="sides">
      {[...sides.values()].map((entries) => (
        <Side entries={entries} conflict={conflict} place={place} />
      ))}
    </div>
  );
}

export function Conflicts({ summary }: { summary: CatalogSummary }): VNode {
  const { pages, answer, error, reload, more } = usePages<ConflictsPage>(apiUrl('catalog/conflicts'));
  const conflicts = pages.flatMap((page) => page.conflicts);
  return (
    <div class="conflicts">
      <h1>{answer && conflicts.length === 0 ? 'No conflicts' : 'Conflicts'}</h1>
      <p>
        A conflict is one name with several meanings, so a query across its senders mixes them. It ends when they agree,
        or when one side has been silent for {durationText(summary.conflict_window_ms)}.
      </p>
      {error && <Failure error={error} retry={reload} />}
      {conflicts.map((conflict) => (
        <section class="card" key={conflict.metric}>
          <h2>
            <code>{conflict.metric}</code> differs in {fieldsText(conflict)}
          </h2>
          <Sides conflict={conflict} />
        </section>
      ))}
      {more && <button onClick={more}>Show more</button>}
    </div>
  );
}
