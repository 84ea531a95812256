import type { RollupRecord } from '../../../contract/rollup-answers.ts';
import { isStale } from '../../batch/batch.ts';
import { FloatColumn, type IdColumn } from '../../batch/columns.ts';
import { eventOf, isFailure, type Events } from '../../batch/events.ts';
import { NATIVE_SHAPE, NUMBER_SHAPE } from '../../batch/shapes.ts';
import { readDistribution } from '../functions/distribution.ts';
import { Minutes } from '../functions/minutes.ts';
import { decodeNative, packNative } from '../functions/native.ts';
import { Flag, observeDistribution, observeNumber } from '../functions/observe.ts';
import type { State } from '../functions/state.ts';
import type { BatchHashes } from '../rules/batch-hashes.ts';
import { Router, type Route, type Series } from '../rules/router.ts';
import { DEFAULT_TOP_SIZE, type RunningRule } from '../rules/rule.ts';
import { addTo, type Tally } from '../shuffle/message.ts';
import type { Outgoing, Parcel } from './outgoing.ts';
import { Spares } from './spares.ts';

/** One record of the spool, decoded. */
export interface Input {
  hashes: BatchHashes;
  events: Events | undefined;
  /** Names the record among those of all spools. */
  id: string;
  latestMs: number;
}

/** A series, during one range. */
class Track extends Minutes implements Parcel {
  series!: Series;
  message = -1;
  place = 0;

  open(series: Series): this {
    this.series = series;
    this.message = -1;
    return (series.track = this);
  }

  close(): this {
    this.series.track = undefined;
    this.series = undefined!;
    this.clear();
    return this;
  }
}

const spareTracks = new Spares(() => new Track(), 100_000);

/** One request can expand many times over, as when every series repeats a long label. Past this, a range's rest is skipped. */
const MAX_RANGE_BYTES = 512 * 2 ** 20;
const TRACK_BYTES = 200;

const distribution = new FloatColumn();

/** L1 for one rule: merges a range's points by series and minute. The same range always gives the same messages. */
export class Merger {
  readonly rule: RunningRule;
  readonly router: Router;
  /** About what the open range's series take in memory. */
  trackBytes = 0;
  #outgoing!: Outgoing;
  /** In the order of their first points. */
  #tracks: Track[] = [];
  #tally: Tally = {};

  constructor(rule: RunningRule) {
    this.rule = rule;
    this.router = new Router(rule);
  }

  begin(outgoing: Outgoing): void {
    this.#outgoing = outgoing;
    this.#forgetTracks();
    this.#tally = {};
  }

  add(input: Input, points: IdColumn, isExcluded?: (point: number) => boolean): void {
    const { router } = this;
    const { hashes, events, latestMs } = input;
    const { batch } = hashes;
    const { values, pointValue, pointShape, pointTimeMs } = batch;
    let matched = 0;
    router.open(hashes);
    for (let at = 0; at < points.length; at++) {
      const point = points.items[at]!;
      const route = router.route(point);
      if (route === null || isExcluded?.(point) === true) continue;
      const value = route.value ?? values[pointValue[point]!]!;
      if (value !== value && isStale(batch, pointValue[point]!)) continue;
      if (route.skip === undefined && !router.match.takesPoint(value, events, point)) continue;
      matched++;
      const isNumber = pointShape[point] === NUMBER_SHAPE;
      if (route.skip !== undefined) addTo(this.#tally, route.skip);
      else if (this.trackBytes + this.#outgoing.sealedBytes > MAX_RANGE_BYTES) addTo(this.#tally, 'too_large');
      else if (pointTimeMs[point]! > latestMs) addTo(this.#tally, 'future');
      else if (isNumber ? !Number.isFinite(value) : !readDistribution(batch, point, distribution))
        addTo(this.#tally, 'not_a_number');
      else this.#take(input, point, route, isNumber, value);
    }
    addTo(this.#tally, 'matched', matched);
  }

  finish(): void {
    let track: Track;
    const write = (state: State, minuteMs: number): void =>
      this.#outgoing.writerFor(track).addCell(track.place, minuteMs, state);
    for (track of this.#tracks) track.forEach(write);
    this.#outgoing.finish(this.#tally);
    this.#forgetTracks();
  }

  #forgetTracks(): void {
    for (const track of this.#tracks.reverse()) spareTracks.give(track.close());
    this.#tracks = [];
    this.trackBytes = 0;
  }

  #take(input: Input, point: number, route: Route, isNumber: boolean, value: number): void {
    const { rule, router } = this;
    const { hashes, events } = input;
    const { kind, isUnmerged, isAmount } = route.treatment;
    const timeMs = hashes.batch.pointTimeMs[point]!;
    const track = (route.series.track as Track | undefined) ?? this.#openTrack(route.series);
    const flags =
      (route.inNumerator && router.numerator.takesPoint(value, events, point) ? Flag.Numerator : 0) |
      (route.inDenominator && router.denominator.takesPoint(value, events, point) ? Flag.Denominator : 0) |
      (isAmount ? Flag.Amount : 0) |
      (events !== undefined && isFailure(events, point) ? Flag.Failure : 0);

    if (isUnmerged) return this.#pass(hashes, point, track, flags, isNumber);
    const state = track.at(timeMs);
    if (!isNumber) return observeDistribution(state, rule, kind, flags, distribution.items, 0, distribution.length);
    observeNumber(state, rule, kind, flags, timeMs, value, value);
    if (kind === 'records') {
      const json = JSON.stringify(this.#recordOf(events!, point, value));
      this.#outgoing.writerFor(track).addRecord([`${input.id}.${point}`, timeMs, json]);
    } else if (kind === 'top' && state.mayRank(value, rule.size ?? DEFAULT_TOP_SIZE)) {
      state.rank(this.#recordOf(events!, point, value), rule.size ?? DEFAULT_TOP_SIZE);
    }
  }

  #pass(hashes: BatchHashes, point: number, track: Track, flags: number, isNumber: boolean): void {
    const { batch } = hashes;
    const family = batch.pointFamily[point]!;
    const isTotal = this.rule.function === 'totals';
    const isNativeTotal = isTotal && batch.pointShape[point] === NATIVE_SHAPE;
    hashes.start(Number(isNativeTotal)).addSet(batch.pointSet[point]!);
    if (isTotal) hashes.addText(batch.familyName[family]!);
    else hashes.addFamily(family);
    const writer = this.#outgoing.writerFor(track);
    const timeMs = batch.pointTimeMs[point]!;
    const startMs = batch.pointStartMs[point]!;
    if (isNumber) {
      writer.addPoint(track.place, flags, hashes, timeMs, startMs, batch.values, batch.pointValue[point]!, 1);
    } else if (isNativeTotal) {
      const run = Float64Array.from(packNative(decodeNative(batch, point)!));
      writer.addPoint(track.place, flags | Flag.Native, hashes, timeMs, startMs, run, 0, run.length);
    } else {
      writer.addPoint(track.place, flags, hashes, timeMs, startMs, distribution.items, 0, distribution.length);
    }
  }

  #openTrack(series: Series): Track {
    const track = spareTracks.take().open(series);
    this.#tracks.push(track);
    this.trackBytes += TRACK_BYTES + series.key.length;
    return track;
  }

  #recordOf(events: Events, point: number, value: number): RollupRecord {
    const { timeMs, labels, text, traceId, spanId } = eventOf(events, point);
    const hasValue = this.rule.source === 'spans' || this.rule.value_from !== undefined;
    return {
      time: timeMs,
      value: hasValue ? value : undefined,
      labels,
      body: text || undefined,
      trace_id: traceId || undefined,
      span_id: spanId || undefined,
    };
  }
}
