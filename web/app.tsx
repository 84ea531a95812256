import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { CatalogSummary } from '../contract/catalog.ts';
import { apiUrl, hasToken, setToken, useApi, type Loaded } from './api.ts';
import { Conflicts } from './conflicts.tsx';
import { Entries } from './entries.tsx';
import { Failure } from './parts.tsx';
import { Link, usePlace, type Place } from './place.tsx';
import { Alarms } from './rollups/alarms.tsx';
import { Rollups } from './rollups/rollups.tsx';
import { FirstMetric, SignIn } from './welcome.tsx';

const WAITING_POLL_MS = 2000;
const POLL_MS = 30_000;

function Navigation({ place, summary }: { place: Place; summary?: CatalogSummary }): VNode {
  const tab = (view: string): Parameters<typeof Link>[0] => ({
    to: { view },
    'aria-current': place.view === view && 'page',
  });
  return (
    <nav>
      <Link {...tab('')}>Entries {summary && <span class="count">{summary.entries.toLocaleString('en')}</span>}</Link>
      <Link {...tab('conflicts')}>
        Conflicts {summary && <span class={summary.conflicts > 0 ? 'count warn' : 'count'}>{summary.conflicts}</span>}
      </Link>
      <Link {...tab('rollups')}>Roll-ups</Link>
      <Link {...tab('alarms')}>Alarms</Link>
    </nav>
  );
}

/** Roll-ups and alarms do not need the catalog, which may be off or empty. */
function View({ place, loaded }: { place: Place; loaded: Loaded<CatalogSummary> }): VNode {
  const { answer: summary, error, reload } = loaded;
  if (place.view === 'rollups') return <Rollups place={place} dataid={summary?.dataid} />;
  if (place.view === 'alarms') return <Alarms />;
  if (summary === undefined) return <Failure error={error!} retry={reload} />;
  if (summary.entries === 0) return <FirstMetric />;
  if (place.view === 'conflicts') return <Conflicts summary={summary} />;
  return <Entries place={place} summary={summary} />;
}

/** Keeps the last summary through a failed refresh, so that what is being read stays on show. */
function useSummary(): Loaded<CatalogSummary> {
  const loaded = useApi<CatalogSummary>(apiUrl('catalog/summary'));
  const [last, setLast] = useState<CatalogSummary>();
  const isRefused = loaded.error?.status === 401;
  useEffect(() => {
    if (loaded.answer) setLast(loaded.answer);
    if (isRefused || loaded.stale) return undefined;
    const timer = setTimeout(loaded.reload, loaded.answer?.entries ? POLL_MS : WAITING_POLL_MS);
    return () => clearTimeout(timer);
  }, [loaded.answer, loaded.error]);
  return { ...loaded, answer: isRefused ? undefined : (loaded.answer ?? last) };
}

function Session({ onToken }: { onToken: (token: string | undefined) => void }): VNode {
  const place = usePlace();
  const loaded = useSummary();
  const { answer: summary, error } = loaded;
  const [wantsToken, setWantsToken] = useState(false);
  const isSigningIn = wantsToken || error?.status === 401;
  const isAdmitted = summary !== undefined || (error !== undefined && error.status !== 401);
  useEffect(() => {
    document.title = [place.metric || place.rule || place.view || place.q, 'metricmeta'].filter(Boolean).join(' · ');
  }, [place]);

  return (
    <>
      <header>
        <Link to={{}} class="brand">
          <img src="assets/icon.svg" alt="" width="24" height="24" /> metricmeta
        </Link>
        {isAdmitted && !isSigningIn && <Navigation place={place} summary={summary} />}
        {isAdmitted && (
          <div class="account">
            {summary && <span>DataID {summary.dataid}</span>}
            {hasToken() && <button onClick={() => onToken(undefined)}>Sign out</button>}
            {!hasToken() && (
              <button onClick={() => setWantsToken(!wantsToken)}>{wantsToken ? 'Cancel' : 'Sign in'}</button>
            )}
          </div>
        )}
      </header>
      <main>
        {isSigningIn && <SignIn onToken={onToken} wasRefused={hasToken()} />}
        {isAdmitted && !isSigningIn && <View place={place} loaded={loaded} />}
      </main>
    </>
  );
}

export function App(): VNode {
  // A new token starts a new session, so nothing of one tenant stays on show for the next.
  const [session, setSession] = useState(0);
  function changeToken(token: string | undefined): void {
    setToken(token);
    setSession(session + 1);
  }
  return <Session key={session} onToken={changeToken} />;
}
