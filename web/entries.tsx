import type { VNode } from 'preact';
import { useEffect, useLayoutEffect, useRef } from 'preact/hooks';
import type { CatalogEntry, CatalogSummary, EntriesPage } from '../contract/catalog.ts';
import { apiUrl, usePages } from './api.ts';
import { Detail } from './detail.tsx';
import { countText, Failure, Source, Tags } from './parts.tsx';
import { go, Link, type Place } from './place.tsx';

const TYPING_PAUSE_MS = 80;

function Marked({ text, query }: { text: string; query: string }): VNode {
  const words = query.match(/[^\s"]+/g)?.map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'));
  const pieces = words ? text.split(new RegExp(`(${words.join('|')})`, 'i')) : [text];
  return <>{pieces.map((piece, index) => (index % 2 === 1 ? <mark>{piece}</mark> : piece))}</>;
}

function Result({ entry, place }: { entry: CatalogEntry; place: Place }): VNode {
  const isOpen = entry.__metric === place.metric && entry.__scope === place.scope;
  return (
    <li>
      <Link class="result" to={{ ...place, metric: entry.__metric, scope: entry.__scope }} aria-current={isOpen}>
        <code>
          <Marked text={entry.__metric} query={place.q} />
        </code>
        <Tags entry={entry} />
        <span class="gist" dir="auto">
          <Marked text={entry.__description ?? ''} query={place.q} />
        </span>
        <Source entry={entry} />
      </Link>
    </li>
  );
}

function Choice(props: { name: 'service' | 'type'; options: string[]; place: Place }): VNode {
  const { name, options, place } = props;
  return (
    <select
      aria-label={name}
      value={place[name]}
      onChange={(event) => go({ ...place, [name]: event.currentTarget.value })}
    >
      <option value="">All {name}s</option>
      {[...new Set([...options, place[name]])].filter(Boolean).map((option) => (
        <option value={option}>{option}</option>
      ))}
    </select>
  );
}

/** `/` goes to the search box, the arrows move between it and the results, and Escape closes the entry. */
function handleKey(event: KeyboardEvent, place: Place): void {
  const target = event.target as HTMLElement;
  if (event.isComposing || event.ctrlKey || event.metaKey || event.altKey || target.matches('select')) return;
  const stops = [...document.querySelectorAll<HTMLElement>('input[type=search], .result')];
  const at = stops.indexOf(target);
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];

  if (event.key === '/' && at !== 0) stops[0]?.focus();
  else if (step !== undefined && at >= 0) stops[at + step]?.focus();
  else if (event.key === 'Enter' && at === 0) stops[1]?.click();
  else if (event.key === 'Escape' && place.metric !== '') go({ ...place, metric: '', scope: '' });
  else return;
  event.preventDefault();
}

export function Entries({ place, summary }: { place: Place; summary: CatalogSummary }): VNode {
  const { q, service, type } = place;
  const results = usePages<EntriesPage>(apiUrl('catalog', { q, service, type }), TYPING_PAUSE_MS);
  const entries = results.pages.flatMap((page) => page.entries);
  const search = useRef<HTMLInputElement>(null);
  const opened = useRef<HTMLElement | null>(null);

  useLayoutEffect(() => {
    const onKey = (event: KeyboardEvent): void => handleKey(event, place);
    addEventListener('keydown', onKey);
    // On a phone the entry hides the list, which loses its focus and its scroll position.
    if (place.metric !== '') opened.current = document.querySelector('.result[aria-current=true]');
    else if (document.activeElement === document.body) (opened.current ?? search.current)?.focus();
    return () => removeEventListener('keydown', onKey);
  }, [place]);
  // New entries show up on their own, unless that would throw away pages that someone has asked for.
  useEffect(() => {
    if (results.pages.length === 1) results.reload();
  }, [summary]);

  return (
    <div class={place.metric === '' ? 'entries' : 'entries open'}>
      <div class="controls" role="search">
        <input
          ref={search}
          type="search"
          aria-label="Search names and descriptions"
          placeholder="Search names and descriptions"
          aria-keyshortcuts="/"
          maxLength={256}
          spellcheck={false}
          value={q}
          onInput={(event) => go({ ...place, q: event.currentTarget.value }, { replace: true })}
        />
        <Choice name="service" options={summary.services} place={place} />
        <Choice name="type" options={['counter', 'gauge', 'unknown']} place={place} />
      </div>
      <section class="card results" aria-label="Results" aria-busy={results.stale}>
        {results.error && <Failure error={results.error} retry={results.reload} />}
        <ul>
          {entries.map((entry) => (
            <Result
              key={JSON.stringify([entry.__metric, entry.__scope_type, entry.__scope])}
              entry={entry}
              place={place}
            />
          ))}
        </ul>
        <footer>
          <span role="status">
            {results.answer &&
              (entries.length === 0 ? 'No entry matches.' : countText(entries.length, 'entry', 'entries'))}
          </span>
          {results.more && <button onClick={results.more}>Show more</button>}
          {results.answer && entries.length === 0 && <Link to={{}}>Clear the search</Link>}
        </footer>
      </section>
      {place.metric === '' ? (
        <aside class="hint">
          <p>Pick an entry for its meaning, its history and the PromQL that suits it.</p>
          <p>
            <kbd>/</kbd> search <kbd>↑</kbd> <kbd>↓</kbd> move <kbd>Enter</kbd> open <kbd>Esc</kbd> close
          </p>
        </aside>
      ) : (
        <Detail key={JSON.stringify([place.metric, place.scope])} place={place} summary={summary} />
      )}
    </div>
  );
}
