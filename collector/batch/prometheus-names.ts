/** OpenTelemetry's rules for Prometheus names. https://opentelemetry.io/docs/specs/otel/compatibility/prometheus_and_openmetrics/ */

const words = (pairs: string): Map<string, string> =>
  new Map(pairs.split(/\s+/).map((pair) => pair.split('=') as [string, string]));

const UNITS = words(`d=days h=hours min=minutes s=seconds ms=milliseconds us=microseconds ns=nanoseconds
  By=bytes KiBy=kibibytes MiBy=mebibytes GiBy=gibibytes TiBy=tibibytes KBy=kilobytes MBy=megabytes GBy=gigabytes
  TBy=terabytes m=meters V=volts A=amperes J=joules W=watts g=grams Cel=celsius Hz=hertz %=percent 1=`);
const PER_UNITS = words('s=second m=minute h=hour d=day w=week mo=month y=year');

const splitWords = (text: string): string[] => text.split(/[^\p{L}\p{Nd}:]+/u).filter((word) => word !== '');

/** A UCUM unit's two sides in words: `By/s` gives `bytes` and `per_second`. An annotation in braces gives nothing. */
function unitWords(unit: string): [main: string, per: string] {
  const slash = unit.includes('/') ? unit.indexOf('/') : unit.length;
  const spell = (side: string, known: Map<string, string>): string =>
    /[{}]/.test(side) ? '' : splitWords((known.get(side) ?? side).replace(/[^\w:]/g, '_')).join('_');
  const per = spell(unit.slice(slash + 1).trim(), PER_UNITS);
  return [spell(unit.slice(0, slash).trim(), UNITS), per && `per_${per}`];
}

/** A unit as Prometheus's metadata has it: `s` gives `seconds`. */
export function prometheusUnit(unit: string): string {
  return unitWords(unit)
    .filter((word) => word !== '')
    .join('_');
}

/** Letters outside ASCII are left for the usual naming rules to escape, since dropping them would merge metrics. */
export function prometheusMetricName(name: string, unit: string, type: 'counter' | 'gauge' | 'other'): string {
  let parts = splitWords(name);
  if (parts.length === 0) return '';
  parts.push(...unitWords(unit).filter((word) => word !== '' && !parts.includes(word)));
  const endWith = (last: string): string[] => [...parts.filter((word) => word !== last), last];
  if (type === 'counter') parts = endWith('total');
  if (type === 'gauge' && unit === '1') parts = endWith('ratio');
  return parts.join('_');
}

/** Returns '' for a key of which nothing is left. Letters outside ASCII are kept, as in metric names. */
export function prometheusLabelName(key: string): string {
  const name = key.replace(/[^\p{L}\p{Nd}]/gu, '_');
  if (/^_*$/.test(name)) return '';
  if (/^\d/.test(name)) return `key_${name}`;
  return /^_[^_]/.test(name) ? `key${name}` : name;
}
