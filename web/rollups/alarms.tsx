import type { VNode } from 'preact';
import { useEffect } from 'preact/hooks';
import type { AlarmsAnswer, AlertAnswer, AlertsAnswer, SilencesAnswer } from '../../contract/alarm-answers.ts';
import { conditionText, labelsText, matchersText } from '../../contract/rollup-text.ts';
import { apiUrl, useApi, type Loaded } from '../api.ts';
import { Ago, countText, Failure } from '../parts.tsx';
import { Link } from '../place.tsx';

const REFRESH_MS = 15_000;

function useFresh<Answer>(route: string): Loaded<Answer> {
  const loaded = useApi<Answer>(apiUrl(route));
  useEffect(() => {
    const timer = setInterval(loaded.reload, REFRESH_MS);
    return () => clearInterval(timer);
  }, []);
  return loaded;
}

const isoOf = (ms: number): string => new Date(ms).toISOString();

function Alert({
  alert: { rule, alarm, labels, message, started, ended, silenced_by },
}: {
  alert: AlertAnswer;
}): VNode {
  const whileFiring = silenced_by === undefined ? 'firing' : 'silenced';
  const state = ended === undefined ? whileFiring : 'resolved';
  return (
    <li>
      <span class={`tag ${state}`}>{state}</span>
      <div>
        <p dir="auto">{message}</p>
        <small>
          <Link to={{ view: 'rollups', rule }}>{rule}</Link> · {alarm} · <bdi>{labelsText(labels) || 'all'}</bdi> ·{' '}
          {ended === undefined ? 'began' : 'ended'} <Ago time={isoOf(ended ?? started)} />
        </small>
      </div>
    </li>
  );
}

function Alarm({ alarm }: { alarm: AlarmsAnswer['alarms'][number] }): VNode {
  const { rule, name, value = '', firing, suspended, destinations, problem } = alarm;
  const whenQuiet = suspended ? 'suspended' : 'quiet';
  return (
    <li>
      <span class={firing > 0 ? 'tag firing' : 'tag'}>{firing > 0 ? `${firing} firing` : whenQuiet}</span>
      <div>
        <p>
          <b>{name}</b>: {conditionText(alarm)}
        </p>
        <small>
          <Link to={{ view: 'rollups', rule, value }}>{rule}</Link> · to {destinations.join(', ') || 'no destination'}
        </small>
        {problem && <small class="failure-text">{problem.message}</small>}
      </div>
    </li>
  );
}

function Section({ title, children }: { title: string; children: VNode[] }): VNode | null {
  if (children.length === 0) return null;
  return (
    <section class="card" aria-label={title}>
      <h2>{title}</h2>
      <ul>{children}</ul>
    </section>
  );
}

export function Alarms(): VNode {
  const defined = useFresh<AlarmsAnswer>('alarms');
  const found = useFresh<AlertsAnswer>('alerts');
  const quiet = useFresh<SilencesAnswer>('silences');
  const failed = [defined, found, quiet].find(({ error }) => error);
  const { alarms = [] } = defined.answer ?? {};
  const { alerts = [], total = 0 } = found.answer ?? {};
  const silences = quiet.answer?.silences.filter(({ state }) => state !== 'ended') ?? [];
  return (
    <div class="conflicts alarms">
      <h1>{defined.answer && alarms.length === 0 ? 'No alarms' : 'Alarms'}</h1>
      <p>
        An alarm is a condition on a roll-up rule's minute rows, set in the rule's <code>alarms</code>. To hold its
        notifications back, run <code>metricmeta rollup silence</code>.
      </p>
      {failed && <Failure what="The alarms" error={failed.error!} retry={failed.reload} />}
      <Section title="Conditions">
        {alarms.map((alarm) => (
          <Alarm alarm={alarm} />
        ))}
      </Section>
      <Section title="Silences">
        {silences.map((silence) => (
          <li key={silence.id}>
            <span class="tag">{silence.state}</span>
            <div>
              <p>{matchersText(silence)}</p>
              <small>
                until {new Date(silence.ends).toLocaleString()} {silence.comment && <bdi>· {silence.comment}</bdi>}
              </small>
            </div>
          </li>
        ))}
      </Section>
      <Section title={total > alerts.length ? `The latest of ${countText(total, 'alert', 'alerts')}` : 'Alerts'}>
        {alerts.map((alert) => (
          <Alert key={alert.id} alert={alert} />
        ))}
      </Section>
    </div>
  );
}
