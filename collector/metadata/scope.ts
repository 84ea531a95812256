import type { Entry } from './entry.ts';

export type Scope = Pick<Entry, 'scopeType' | 'scope'>;

/** The labels that decide a series' scope; an absent one is empty. */
export interface ScopeLabels {
  serviceName: string;
  scopeName: string;
}

// "-" joins the two names, so it is escaped inside them, after the escape character itself.
const escape = (name: string): string => name.replaceAll('%', '%25').replaceAll('-', '%2D');
const unescape = (name: string): string => name.replaceAll('%2D', '-').replaceAll('%25', '%');

export function scopeOf({ serviceName, scopeName }: ScopeLabels): Scope {
  if (serviceName === '') return { scopeType: 'DEFAULT', scope: scopeName };
  return { scopeType: 'APM', scope: `${escape(serviceName)}-${escape(scopeName)}` };
}

export function labelsOfScope({ scopeType, scope }: Scope): ScopeLabels {
  if (scopeType !== 'APM') return { serviceName: '', scopeName: scope };
  const [serviceName = '', scopeName = ''] = scope.split('-').map(unescape);
  return { serviceName, scopeName };
}
