import type { VNode } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import type { RollupSeries } from '../../contract/rollup-answers.ts';
import { extentOf, numberText } from '../../contract/rollup-text.ts';
import { countText } from '../parts.tsx';
import type { Place } from '../place.tsx';
import { Chart, MAX_LINES } from './chart.tsx';
import { Labels, type Selection } from './selection.tsx';

const MAX_LISTED = 50;

interface Props {
  series: RollupSeries[];
  selection: Selection;
  place: Place;
}

const titleOf = ({ value, unit }: RollupSeries): string =>
  unit === null || unit === '1' ? value : `${value} (${unit})`;
const figure = (value: number | undefined): string => (Number.isFinite(value) ? numberText(value!) : '–');

function timeText(ms: number, { step }: Selection): string {
  if (step === 'day') return `${new Date(ms).toISOString().slice(0, 10)} UTC`;
  return new Date(ms).toLocaleString('en', { month: 'short', day: 'numeric', hour: 'numeric', minute: '2-digit' });
}

function Panel({ title, series, selection, place }: Props & { title: string }): VNode {
  const [cursorMs, setCursorMs] = useState<number>();
  const { listed, lines } = useMemo(() => {
    const ranked = series.map((one, at) => ({ ...one, ...extentOf(one), at })).sort((a, b) => b.max - a.max);
    // In the answer's order, so that a series keeps its colour when another overtakes it.
    const drawn = ranked.slice(0, MAX_LINES).sort((a, b) => a.at - b.at);
    return { lines: drawn, listed: [...drawn, ...ranked.slice(MAX_LINES, MAX_LISTED)] };
  }, [series]);

  return (
    <section class="panel">
      <h2>{title}</h2>
      <Chart
        title={title}
        lines={lines}
        times={selection.times}
        isUtc={selection.step === 'day'}
        onCursor={setCursorMs}
      />
      <table class="figures">
        <thead>
          <tr>
            <th>Series</th>
            <th aria-live="polite">{cursorMs === undefined ? 'Last' : timeText(cursorMs, selection)}</th>
            <th>Min</th>
            <th>Max</th>
          </tr>
        </thead>
        <tbody>
          {listed.map(({ labels, points, last, min, max }, index) => (
            <tr>
              <td class={index < MAX_LINES ? `key series-${index}` : 'key'}>
                <Labels labels={labels} place={place} />
              </td>
              <td>{figure(cursorMs === undefined ? last : points.find(([ms]) => ms === cursorMs)?.[1])}</td>
              <td>{figure(min)}</td>
              <td>{figure(max)}</td>
            </tr>
          ))}
        </tbody>
      </table>
      {series.length > MAX_LINES && (
        <small>
          The chart has the {MAX_LINES} highest of {countText(series.length, 'series', 'series')}. Pick a label to see
          others.
        </small>
      )}
    </section>
  );
}

/** A chart for each value and unit, since they share no axis. */
export function SeriesPanels(props: Props): VNode {
  const panels = useMemo(() => [...Map.groupBy(props.series, titleOf)], [props.series]);
  return (
    <>
      {panels.map(([title, series]) => (
        <Panel key={title} {...props} title={title} series={series} />
      ))}
    </>
  );
}
