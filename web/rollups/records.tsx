import type { VNode } from 'preact';
import type { RollupRecord } from '../../contract/rollup-answers.ts';
import { numberText } from '../../contract/rollup-text.ts';
import { Ago } from '../parts.tsx';

function gistOf({ labels, body }: RollupRecord): string {
  const { severity, span_name, event_name, db_query_text, db_statement } = labels;
  return [severity, span_name ?? event_name, db_query_text ?? db_statement, body].filter(Boolean).join(' · ');
}

export function Records({ records }: { records: RollupRecord[] }): VNode {
  return (
    <ol class="records">
      {records.map((record) => {
        const { time, value, labels, body, trace_id, span_id } = record;
        const facts = Object.entries({ trace: trace_id, span: span_id, body, ...labels });
        return (
          <li key={`${time} ${span_id}`}>
            <details>
              <summary>
                {value !== undefined && <b>{numberText(value)}</b>}
                <span dir="auto">{gistOf(record)}</span>
                <Ago time={new Date(time).toISOString()} />
              </summary>
              <dl>
                {facts.map(
                  ([name, text]) =>
                    text && (
                      <>
                        <dt>{name}</dt>
                        <dd dir="auto">{text}</dd>
                      </>
                    ),
                )}
              </dl>
            </details>
          </li>
        );
      })}
    </ol>
  );
}
