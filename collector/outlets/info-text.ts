/** An info series as Prometheus text. A line's start and end are written apart, since many lines share them. */
import type { Entry } from '../metadata/entry.ts';
import { presentOf } from '../metadata/version.ts';

const NAME = 'bk_collector_metric_metadata_info';

export const INFO_HEADER = `# HELP ${NAME} What a metric means in one scope of one DataID.\n# TYPE ${NAME} gauge\n`;

export interface InfoText extends Pick<Entry, 'name' | 'description'> {
  /** The result of `lineEnd`. */
  readonly end: string;
}

const SPECIAL = /[\\"\n]/;

function escape(value: string): string {
  return SPECIAL.test(value) ? value.replace(/[\\"]/g, '\\$&').replaceAll('\n', '\\n') : value;
}

export function lineStart({ dataid, scopeType, scope }: Entry): string {
  return `${NAME}{dataid="${dataid}",scope_type="${escape(scopeType)}",scope="${escape(scope)}",metric="`;
}

export function lineEnd(entry: Entry): string {
  const { unit, temporality, intervalMs, originalType, type, usage } = entry;
  return (
    `",unit="${escape(unit ?? '')}",temporality="${temporality}",interval="${intervalMs ?? ''}",` +
    `original_type="${originalType}",type="${type}",usage="${usage ?? ''}",present="${presentOf(entry)}"} 1\n`
  );
}

export function infoLine(start: string, metric: string, { name, description, end }: InfoText): string {
  return `${start}${escape(metric)}",name="${escape(name)}",description="${escape(description ?? '')}${end}`;
}
