// A selection's table of functions, added up run by run as libresult's tables are.
import { groupsOf } from './samples.js';
import { meanInterval } from './student.js';

/** @import { Samples, Track } from './samples.js' */

const FEW_PATHS = 64;

/** A function's sums, or the whole event's. */
class Tally {
  self = 0;
  total = 0;
  selfSquares = 0;
  totalSquares = 0;
  samples = 0;
  /** The runs in which it occurs, with collapsed ones unfolded. */
  runCount = 0;
  /** Its runs have different numbers of samples. */
  isUneven = false;
  /** @type {{self: number[], total: number[]} | undefined} sparse, by listed run */
  runs;
  lastSamples = -1;

  /**
   * @param {{self: number, total: number, samples: number}} sums of one run
   * @param {number} weight
   * @param {number} position among the listed runs, or -1
   */
  addRun({ self, total, samples }, weight, position) {
    this.self += self;
    this.total += total;
    this.selfSquares += self ** 2;
    this.totalSquares += total ** 2;
    this.samples += samples;
    this.runCount += weight;
    this.isUneven ||= this.lastSamples >= 0 && this.lastSamples !== samples;
    this.lastSamples = samples;
    if (position < 0) return;
    this.runs ??= { self: [], total: [] };
    this.runs.self[position] = self / weight;
    this.runs.total[position] = total / weight;
  }
}

/** Adds up one run after another. A run costs by the paths that it reaches. */
class RunAdder {
  /** @param {Samples} samples */
  constructor(samples) {
    const { symbolCount, parents } = samples.paths();
    this.samples = samples;
    /** @type {Map<number, Tally>} by symbol */
    this.tallies = new Map();
    // This run's sums, by symbol.
    this.self = new Float64Array(symbolCount);
    this.total = new Float64Array(symbolCount);
    this.counts = new Float64Array(symbolCount);
    this.isMet = new Uint8Array(symbolCount);
    // And by path.
    this.subtrees = new Float64Array(parents.length);
    this.isReached = new Uint8Array(parents.length);
    /** The first `reachedCount` are this run's paths. */
    this.reached = new Int32Array(parents.length);
    this.reachedCount = 0;
  }

  /** @param {Track} track */
  addTrack({ first, end }) {
    const { values, counts } = this.samples.cells();
    const { paths, leaves } = this.samples.cellEnds();
    const { subtrees, isReached, reached } = this;
    for (let cell = first; cell < end; cell++) {
      const path = paths[cell];
      this.self[leaves[cell]] += values[cell];
      this.counts[leaves[cell]] += counts[cell];
      subtrees[path] += values[cell];
      if (isReached[path]) continue;
      isReached[path] = 1;
      reached[this.reachedCount++] = path;
    }
  }

  /** The paths that the run's samples pass through, callers before their callees. */
  pathsOfRun() {
    const { parents } = this.samples.paths();
    const { isReached, reached } = this;
    let count = this.reachedCount;
    // To sort many takes longer than to look at all.
    if (count > parents.length / FEW_PATHS) {
      count = parents.length;
      for (let path = count - 1; path > 0; path--) {
        isReached[parents[path]] |= isReached[path];
        if (isReached[path]) reached[--count] = path;
      }
      return reached.subarray(count);
    }
    for (let i = 0; i < count; i++) {
      const caller = parents[reached[i]];
      if (caller && !isReached[caller]) reached[count++] = caller;
      isReached[caller] = 1;
    }
    return reached.subarray(0, count).sort();
  }

  /**
   * @param {number} weight
   * @param {number} position
   */
  closeRun(weight, position) {
    const { parents, symbols, isOutermost } = this.samples.paths();
    const { self, total, counts, isMet, subtrees } = this;
    const paths = this.pathsOfRun();
    const met = [];
    for (let i = paths.length - 1; i >= 0; i--) {
      const path = paths[i];
      const symbol = symbols[path];
      if (!isMet[symbol]) met.push(symbol);
      isMet[symbol] = 1;
      if (isOutermost[path]) total[symbol] += subtrees[path];
      subtrees[parents[path]] += subtrees[path];
      subtrees[path] = this.isReached[path] = 0;
    }
    for (const symbol of met) {
      const tally = this.tallies.get(symbol) ?? new Tally();
      tally.addRun({ self: self[symbol], total: total[symbol], samples: counts[symbol] },
        weight, position);
      this.tallies.set(symbol, tally);
      self[symbol] = total[symbol] = counts[symbol] = isMet[symbol] = 0;
    }
    this.reachedCount = 0;
  }
}

/**
 * @typedef {object} SelectedTable
 * @property {FunctionData} whole with the symbol -1
 * @property {FunctionData[]} functions
 */

/**
 * @param {ReportData} report
 * @param {Samples} samples
 * @param {number} event
 * @param {Track[]} tracks
 * @param {number[]} runs the selected ones that have the event
 * @param {number} listedCount so many of them have their own values in the rows
 * @returns {SelectedTable}
 */
export function selectedTable(report, samples, event, tracks, runs, listedCount) {
  const { weights, scales, hasIndependentRows, budget } = samples.data;
  const byRun = groupsOf(tracks, (track) => track.run);
  const adder = new RunAdder(samples);
  const whole = new Tally();
  runs.forEach((run, i) => {
    const own = byRun.get(run) ?? [];
    const measured = own.filter((track) => !track.isFiller);
    measured.forEach((track) => adder.addTrack(track));
    adder.closeRun(weights[event][run], listedCount > 1 && i < listedCount ? i : -1);
    const value = samples.sum(report.sumsRuns ? measured : own);
    whole.addRun({ self: value, total: value, samples: samples.sum(own, 'counts') },
      weights[event][run], i < listedCount ? i : -1);
  });
  const steps = 10 ** scales[event];
  const hasSpread = whole.runCount === runs.length;
  /** @type {(tally: Tally, symbol: number) => FunctionData} */
  const rowOf = (tally, symbol) => {
    const { runCount } = hasIndependentRows ? tally : whole;
    const divisor = (report.sumsRuns ? 1 : runCount || 1) * steps;
    const hasInterval = hasSpread && runCount > 1 && !(hasIndependentRows && tally.isUneven);
    /** @type {(sum: number, squares: number) => number | null} */
    const interval = (sum, squares) =>
      (hasInterval ? meanInterval(sum, squares, runCount) * runCount / divisor : null);
    return {
      symbol, self: tally.self / divisor, total: tally.total / divisor, samples: tally.samples,
      ci: interval(tally.self, tally.selfSquares),
      totalCi: interval(tally.total, tally.totalSquares),
    };
  };
  /** @param {Tally} tally */
  const runsOf = ({ runs: values }) => {
    /** @param {number[]} [sparse] */
    const dense = (sparse) =>
      Array.from({ length: listedCount }, (_, i) => (sparse?.[i] ?? 0) / steps);
    return { self: dense(values?.self), total: dense(values?.total) };
  };
  /** @type {FunctionData[]} */
  const functions = [];
  adder.tallies.forEach((tally, symbol) => functions.push(rowOf(tally, symbol)));
  const ranks = samples.nameRanks();
  functions.sort((a, b) => b.self - a.self || ranks[a.symbol] - ranks[b.symbol]);
  for (const row of listedCount > 1 ? functions.slice(0, budget / listedCount) : []) {
    const tally = adder.tallies.get(row.symbol) ?? whole;
    if (!hasIndependentRows || tally.runCount === whole.runCount) row.runs = runsOf(tally);
  }
  return { whole: { ...rowOf(whole, -1), runs: runsOf(whole) }, functions };
}
