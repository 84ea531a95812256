import type { VNode } from 'preact';
import type { FieldChange } from '../contract/catalog-changes.ts';
import type { CatalogEntry, HistoryPage } from '../contract/catalog.ts';
import { apiUrl, useApi } from './api.ts';
import { Failure } from './parts.tsx';

function Change({ change: { field, from, to } }: { change: FieldChange }): VNode {
  return (
    <p>
      <span class="field">{field.slice(2).replace('_', ' ')}</span> <del dir="auto">{from ?? 'none'}</del> →{' '}
      <ins dir="auto">{to ?? 'none'}</ins>
    </p>
  );
}

export function History({ entry }: { entry: CatalogEntry }): VNode {
  const url = apiUrl('catalog/history', { metric: entry.__metric, scope: entry.__scope, limit: '1' });
  const { answer, error, reload } = useApi<HistoryPage>(url);
  return (
    <section>
      <h2>History</h2>
      {error && <Failure error={error} retry={reload} />}
      <ol class="history">
        {answer?.versions.toReversed().map(({ first_seen: time, changes }) => (
          <li>
            <time dateTime={time}>
              {new Date(time).toLocaleString([], { dateStyle: 'medium', timeStyle: 'short' })}
            </time>
            <div>
              {changes.map((change) => (
                <Change change={change} />
              ))}
              {changes.length === 0 && (
                <p>{time === entry.first_seen ? 'First seen' : 'Oldest version that is kept'}</p>
              )}
            </div>
          </li>
        ))}
      </ol>
    </section>
  );
}
