import type { VNode } from 'preact';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import uPlot from 'uplot';
import type { RollupSeries } from '../../contract/rollup-answers.ts';

/** As many as there are colours, `--series-0` on. */
export const MAX_LINES = 8;
const HEIGHT = 260;
const FONT = '12px system-ui, sans-serif';
const DARK = matchMedia('(prefers-color-scheme: dark)');

interface ChartProps {
  title: string;
  lines: RollupSeries[];
  /** The start of every row in the range, so that a missing one is a gap. */
  times: number[];
  /** Day rows begin at midnight UTC, and in another zone would be drawn against the wrong date. */
  isUtc: boolean;
  onCursor: (timeMs: number | undefined) => void;
}

function useScheme(): boolean {
  const [isDark, setDark] = useState(DARK.matches);
  useEffect(() => {
    const update = (): void => setDark(DARK.matches);
    DARK.addEventListener('change', update);
    return () => DARK.removeEventListener('change', update);
  }, []);
  return isDark;
}

const tickText = (value: number): string =>
  value.toLocaleString('en', { notation: 'compact', maximumSignificantDigits: 4 });

function optionsFor(box: HTMLElement, { lines, times, isUtc, onCursor }: ChartProps): uPlot.Options {
  // A canvas knows nothing of CSS variables.
  const style = getComputedStyle(box);
  const colour = (name: string): string => style.getPropertyValue(`--${name}`);
  const rule = { stroke: colour('line'), width: 1 };
  const axis = { stroke: colour('muted'), font: FONT, grid: rule, ticks: rule };
  const series = lines.map((_, index) => {
    const stroke = colour(`series-${index}`);
    // Without its dot, a row between two gaps would not show.
    return { stroke, width: 2, points: { show: true, size: times.length > box.clientWidth / 8 ? 2 : 4, fill: stroke } };
  });
  return {
    width: box.clientWidth,
    height: HEIGHT,
    ms: 1,
    tzDate: isUtc ? (ms) => uPlot.tzDate(new Date(ms), 'Etc/UTC') : undefined,
    legend: { show: false },
    cursor: { y: false, drag: { x: false } },
    scales: { y: { range: (_, min, max) => uPlot.rangeNum(Math.min(min, 0), Math.max(max, 0), 0.1, true) } },
    axes: [
      { ...axis, space: 70 },
      { ...axis, size: 54, values: (_, ticks) => ticks.map(tickText) },
    ],
    series: [{}, ...series],
    hooks: { setCursor: [({ cursor }) => onCursor(times[cursor.idx ?? -1])] },
  };
}

/** The arrow keys move the cursor as a pointer does. */
function moveCursor(event: KeyboardEvent, plot: uPlot, times: number[]): void {
  const last = times.length - 1;
  const at = plot.cursor.idx ?? last + 1;
  const to = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: last }[event.key];
  if (to === undefined || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  plot.setCursor({ left: plot.valToPos(times[Math.max(0, Math.min(to, last))]!, 'x'), top: 0 });
}

export function Chart(props: ChartProps): VNode {
  const { title, lines, times } = props;
  const box = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>(null);
  const isDark = useScheme();

  useLayoutEffect(() => {
    const element = box.current!;
    const columns = lines.map(({ points }) => {
      const values = new Map(points);
      return times.map((ms) => values.get(ms) ?? null);
    });
    const drawn = (plot.current = new uPlot(optionsFor(element, props), [times, ...columns], element));
    const resizes = new ResizeObserver(() => drawn.setSize({ width: element.clientWidth, height: HEIGHT }));
    resizes.observe(element);
    return () => {
      resizes.disconnect();
      drawn.destroy();
    };
  }, [lines, times, isDark]);

  return (
    <div
      ref={box}
      class="chart"
      role="application"
      tabIndex={0}
      aria-label={`Chart of ${title}. The left and right arrows put each row's values in the table below.`}
      onKeyDown={(event) => moveCursor(event, plot.current!, times)}
      onBlur={() => plot.current?.setCursor({ left: -10, top: -10 })}
    />
  );
}
