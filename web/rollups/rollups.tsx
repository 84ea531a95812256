import type { VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import type { RulesAnswer } from '../../contract/rollup-answers.ts';
import { apiUrl, useApi } from '../api.ts';
import { Failure, Snippet } from '../parts.tsx';
import { go, Link, type Place } from '../place.tsx';
import { RuleDetail, ruleText } from './rule.tsx';

const FIRST_RULE = `apiVersion: metricmeta.dev/v1alpha1
kind: MetricRollupRule
metadata: {name: requests}
spec:
  dataID: DATAID
  match: {name: "http_*"}
  by: [__name__, service_name]`;

function FirstRule({ dataid = 1 }: { dataid?: number }): VNode {
  const entry = `rollups:\n  - {name: requests, dataid: ${dataid}, match: {name: "http_*"}, by: [__name__, service_name]}`;
  return (
    <section class="card welcome">
      <h1>No roll-up rules yet</h1>
      <p>A rule sums up metrics, spans or logs by minute, hour and day, and its charts appear here.</p>
      <Snippet title="On Kubernetes, beside your policy" text={FIRST_RULE.replace('DATAID', String(dataid))} />
      <Snippet title="In a collector's config" text={entry} />
    </section>
  );
}

/** The arrows move between the rules, and Escape closes the one that is open. */
function handleKey(event: KeyboardEvent, place: Place): void {
  const target = event.target as HTMLElement;
  if (event.ctrlKey || event.metaKey || event.altKey || target.matches('select, input')) return;
  const stops = [...document.querySelectorAll<HTMLElement>('.result')];
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step !== undefined && stops.includes(target)) stops[stops.indexOf(target) + step]?.focus();
  else if (event.key === 'Escape' && place.rule !== '') go({ view: 'rollups' });
  else return;
  event.preventDefault();
}

export function Rollups({ place, dataid }: { place: Place; dataid?: number }): VNode {
  const { answer, error, reload } = useApi<RulesAnswer>(apiUrl('rollups'));
  const opened = useRef<HTMLElement | null>(null);
  useLayoutEffect(() => {
    const onKey = (event: KeyboardEvent): void => handleKey(event, place);
    addEventListener('keydown', onKey);
    // On a phone the rule hides the list, which loses its focus.
    if (place.rule !== '') opened.current = document.querySelector('.result[aria-current=true]');
    else if (document.activeElement === document.body)
      (opened.current ?? document.querySelector<HTMLElement>('.result'))?.focus();
    return () => removeEventListener('keydown', onKey);
  }, [place, answer]);

  if (error) return <Failure what="The rules" error={error} retry={reload} />;
  if (answer === undefined) return <></>;
  if (answer.rules.length === 0) return <FirstRule dataid={dataid} />;
  const open = answer.rules.find(({ name }) => name === place.rule);
  return (
    <div class={open ? 'entries rollups open' : 'entries rollups'}>
      <section class="card results" aria-label="Rules">
        <ul>
          {answer.rules.map((rule) => (
            <li key={rule.name}>
              <Link
                class="result"
                to={{ view: 'rollups', rule: rule.name, range: place.range }}
                aria-current={rule === open}
              >
                <code>{rule.name}</code>
                <span class="tags">{rule.suspended && <span class="tag">suspended</span>}</span>
                <span class="gist">{ruleText(rule)}</span>
              </Link>
            </li>
          ))}
        </ul>
      </section>
      {open ? (
        <RuleDetail key={open.name} rule={open} place={place} />
      ) : (
        <aside class="hint">
          <p>{place.rule === '' ? 'Pick a rule for its charts.' : `There is no rule ${place.rule} any more.`}</p>
          <p>
            <kbd>↑</kbd> <kbd>↓</kbd> move <kbd>Enter</kbd> open <kbd>Esc</kbd> close
          </p>
        </aside>
      )}
    </div>
  );
}
