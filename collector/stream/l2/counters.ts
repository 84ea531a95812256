/** Turns cumulative points into increases, against each input series' last point. */
import { FloatColumn } from '../../batch/columns.ts';
import { subtractDistribution } from '../functions/distribution.ts';
import type { Minutes } from '../functions/minutes.ts';
import { FLAG_BITS, observeDistribution, observeNumber } from '../functions/observe.ts';
import type { Kind } from '../functions/values.ts';
import type { RunningRule } from '../rules/rule.ts';
import { addTo, PointAt, type Points, type Tally } from '../shuffle/message.ts';
import { secondOf, widthAt, type Baselines } from './baselines.ts';

/** What the points of one message are applied to. Lists are by a series' place in the message. */
export interface Ledger {
  rule: RunningRule;
  baselines: readonly Baselines[];
  tally: Tally;
  receivedMs: number;
  /** How many more input series may be followed; counts down. */
  room: number;
}

export interface Destination extends Minutes {
  readonly kind: Kind;
}

/** Some senders work out the start time afresh for each point. */
const START_JITTER_MS = 1000;

const gain = new FloatColumn();

/** A start that is not before the point itself says that the true one is unknown. */
function startAt({ floats }: Points, at: number): number {
  const startMs = floats[at + PointAt.Start]!;
  return startMs < floats[at + PointAt.Time]! ? startMs : 0;
}

function hasRestarted(points: Points, at: number, { page, at: lastAt }: Baselines): boolean {
  const startMs = startAt(points, at);
  const lastStartMs = startAt(page, lastAt);
  if (startMs > page.floats[lastAt + PointAt.Time]!) return true;
  return lastStartMs > 0 && startMs > lastStartMs + START_JITTER_MS;
}

/** A series that began after `watchedSinceMs` counts from zero. Of any other, the first point is only a baseline. */
export function applyCounters(
  points: Points,
  ledger: Ledger,
  into: readonly Destination[],
  watchedSinceMs: number,
): void {
  const { rule, tally } = ledger;
  const { floats, words } = points;
  const second = secondOf(ledger.receivedMs);
  const resumedSecond = secondOf(rule.resumedMs);
  for (let at = 0, end; at < floats.length; at = end) {
    const first = at + PointAt.Values;
    const width = widthAt(points, at);
    end = first + width;
    const head = words[2 * (at + PointAt.Head)]!;
    const baselines = ledger.baselines[head >> FLAG_BITS]!;
    const timeMs = floats[at + PointAt.Time]!;

    const wasFound = baselines.find(points, at);
    if (wasFound ? timeMs <= baselines.page.floats[baselines.at + PointAt.Time]! : ledger.room <= 0) {
      addTo(tally, wasFound ? 'out_of_order' : 'dataid_inputs');
      continue;
    }
    if (!wasFound) ledger.room--;

    const destination = into[head >> FLAG_BITS]!;
    const state = destination.at(timeMs);
    const hasBaseline =
      wasFound &&
      baselines.seenSecond >= resumedSecond &&
      (widthAt(baselines.page, baselines.at) === 1) === (width === 1);
    const isWhole = hasBaseline ? hasRestarted(points, at, baselines) : startAt(points, at) >= watchedSinceMs;
    const lastFirst = baselines.at + PointAt.Values;
    if (width === 1) {
      const value = floats[first]!;
      const last = hasBaseline ? baselines.page.floats[lastFirst]! : value;
      observeNumber(state, rule, destination.kind, head, timeMs, value, isWhole || value < last ? value : value - last);
    } else if (isWhole || hasBaseline) {
      const { page } = baselines;
      const hasGained =
        !isWhole &&
        subtractDistribution(floats, first, end, page.floats, lastFirst, lastFirst + widthAt(page, baselines.at), gain);
      if (hasGained) observeDistribution(state, rule, destination.kind, head, gain.items, 0, gain.length);
      else observeDistribution(state, rule, destination.kind, head, floats, first, end);
    }
    baselines.put(points, at, wasFound, second);
  }
}
