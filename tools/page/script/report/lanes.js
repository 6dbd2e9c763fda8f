// The time line's data: a lane for each thread or process, with its samples in bins.
import { clamp } from '../dom.js';
import { roundStep } from '../format.js';
import { groupsOf } from './samples.js';
import { usualName } from './selection.js';

/** @import { Samples, Stretch, Track } from './samples.js' */
/** @import { Condition, Selection } from './selection.js' */

/**
 * @typedef {object} Lane
 * @property {string} name
 * @property {Condition | null} condition that picks it; null if it adds up the remaining lanes
 * @property {Track[]} tracks of the event
 * @property {number} value the sum of those, in the steps of the event's scale
 * @property {SpanData[]} spans
 */

/** @typedef {Stretch & {ticks: number, count: number}} Bins `ticks` is the length of one */

export const THREAD_STATES = ['running', 'ready', 'waiting'];

const MOST_LANES = 64;
const MOST_BINS = 400;
const LEAST_BINS = 60;
// Fewer of the busiest lane's would show the sampling, and not the load.
const SAMPLES_IN_A_BIN = 8;

/**
 * The tasks of the selected run, if only one is selected.
 * @param {ReportData} report
 * @param {Selection} selection
 */
export function selectedTasks(report, selection) {
  const run = selection.samples.data.runs[selection.meetsWhere.indexOf(true)];
  return selection.usesIds ? report.tasks.find(({ number }) => number === run.number) : undefined;
}

/**
 * The lanes of the selected runs and labels, heaviest first. The threads that are not selected have
 * lanes too, so that they can be picked.
 * @param {Selection} selection
 * @param {number} event
 * @param {'thread' | 'process'} kind
 * @param {TasksData} [tasks]
 * @returns {Lane[]}
 */
export function allLanes(selection, event, kind, tasks) {
  const { samples } = selection;
  const conditions = kind === 'thread' ? selection.of('label', 'process') : selection.of('label');
  const tracks = groupsOf(samples.tracks().filter((track) => track.isTimed &&
    selection.meetsWhere[track.run] && selection.allows(track, conditions)),
  (track) => selection.naming(kind, track).value);
  /** @param {SpanData} span */
  const ownerOf = ([, , , , tid, thread, pid, process]) =>
    ({ tid, pid, thread: tasks?.names[thread] ?? '', process: tasks?.names[process] ?? '' });
  // Those of several threads would cover each other.
  const spans = groupsOf(kind === 'thread' ? tasks?.spans.filter((span) =>
    selection.allows({ ...ownerOf(span), labels: {} }, selection.of('process'))) ?? [] : [],
  (span) => selection.naming(kind, ownerOf(span)).value);
  return [...new Set([...tracks.keys(), ...spans.keys()])].map((value) => {
    const [ofAllEvents, ownSpans] = [tracks.get(value) ?? [], spans.get(value) ?? []];
    const own = ofAllEvents.filter((track) => track.event === event);
    return {
      name: ofAllEvents.length
        ? usualName(samples, ofAllEvents, kind, event) : ownerOf(ownSpans[0])[kind],
      condition: { option: kind, key: '', value },
      tracks: own,
      value: samples.sum(own),
      spans: ownSpans,
    };
  }).sort((a, b) => Math.abs(b.value) - Math.abs(a.value));
}

/**
 * Keeps the heaviest lanes and those that are picked, and adds up the others in one.
 * @param {Lane[]} lanes
 * @param {(lane: Lane) => boolean} isPicked
 * @param {string} noun for several of them
 * @returns {Lane[]}
 */
export function fewerLanes(lanes, isPicked, noun) {
  if (lanes.length <= MOST_LANES + 1) return lanes;
  const [picked, others] = [true, false].map((wanted) =>
    lanes.slice(MOST_LANES).filter((lane) => isPicked(lane) === wanted));
  const rest = [...picked.splice(MOST_LANES), ...others];
  const shown = [...lanes.slice(0, MOST_LANES), ...picked];
  return !rest.length ? shown : [...shown, {
    name: `${rest.length} other ${noun}`,
    condition: null,
    tracks: rest.flatMap((lane) => lane.tracks),
    value: rest.reduce((sum, lane) => sum + lane.value, 0),
    spans: [],
  }];
}

/**
 * Bins of a round length that cover a stretch.
 * @param {Samples} samples
 * @param {Lane[]} lanes
 * @param {Stretch} stretch
 * @returns {Bins}
 */
export function binsFor(samples, lanes, stretch) {
  const busiest = lanes.reduce((most, { tracks, condition }) => Math.max(most, !condition ? 0
    : samples.sum(tracks.map((track) => samples.cut(track, stretch)), 'counts')), 0);
  const wanted = clamp(busiest / SAMPLES_IN_A_BIN, LEAST_BINS, MOST_BINS);
  const ticks = Math.max(1, roundStep(stretch.to - stretch.from, wanted));
  const from = ticks * Math.floor(stretch.from / ticks);
  const count = Math.ceil((stretch.to - from) / ticks);
  return { from, to: from + count * ticks, ticks, count };
}

/**
 * A lane's values by bin and series, where a series is the function that a sample ends in.
 * @param {Samples} samples
 * @param {Lane} lane
 * @param {Bins} bins
 * @param {Uint8Array} seriesOfSymbol
 * @param {number} seriesCount
 */
export function binByFunction(samples, lane, bins, seriesOfSymbol, seriesCount) {
  const { ticks, values } = samples.cells();
  const { leaves } = samples.cellEnds();
  const sums = new Float64Array(bins.count * seriesCount);
  for (const { first, end } of lane.tracks.map((track) => samples.cut(track, bins))) {
    for (let cell = first; cell < end; cell++) {
      const bin = Math.floor((ticks[cell] - bins.from) / bins.ticks);
      sums[bin * seriesCount + seriesOfSymbol[leaves[cell]]] += values[cell];
    }
  }
  return sums;
}

/**
 * A lane's wall-clock time by bin and state. A sample is stamped with the end of its time, so it is
 * spread over the bins before.
 * @param {Samples} samples
 * @param {Lane} lane
 * @param {Bins} bins
 * @param {number} valueOfTick how much of the event passes in a tick
 */
export function binByState(samples, lane, bins, valueOfTick) {
  const { ticks, values } = samples.cells();
  const sums = new Float64Array(bins.count * THREAD_STATES.length);
  const valueOfBin = valueOfTick * bins.ticks;
  for (const track of lane.tracks) {
    const state = Math.max(0, THREAD_STATES.indexOf(track.labels.state));
    for (let cell = samples.cellAt(track, bins.from); cell < track.end; cell++) {
      const end = (ticks[cell] + 1 - bins.from) / bins.ticks;
      const start = Math.max(0, end - values[cell] / valueOfBin);
      for (let bin = Math.floor(start); bin < Math.min(end, bins.count); bin++) {
        sums[bin * THREAD_STATES.length + state] +=
          (Math.min(end, bin + 1) - Math.max(start, bin)) * valueOfBin;
      }
    }
  }
  return sums;
}

/**
 * The values of some tracks by the function that their samples end in, heaviest first.
 * @param {Samples} samples
 * @param {Track[]} tracks
 */
export function leafValues(samples, tracks) {
  const { values } = samples.cells();
  const { leaves } = samples.cellEnds();
  /** @type {Map<number, number>} */
  const sums = new Map();
  for (const { first, end } of tracks) {
    for (let cell = first; cell < end; cell++) {
      const symbol = leaves[cell];
      sums.set(symbol, (sums.get(symbol) ?? 0) + values[cell]);
    }
  }
  return [...sums].sort((a, b) => b[1] - a[1]);
}
