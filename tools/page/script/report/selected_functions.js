// A selection's table of functions, added up run by run as libresult's tables are.
import { groupsOf } from './samples.js';
import { meanInterval } from './student.js';

/** @import { Samples, Track } from './samples.js' */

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

  // The run that is being added, and the one before.
  isOpen = false;
  runSelf = 0;
  runTotal = 0;
  runSamples = 0;
  lastSamples = -1;

  /**
   * @param {number} weight
   * @param {number} position among the listed runs, or -1
   */
  closeRun(weight, position) {
    this.self += this.runSelf;
    this.total += this.runTotal;
    this.selfSquares += this.runSelf ** 2;
    this.totalSquares += this.runTotal ** 2;
    this.samples += this.runSamples;
    this.runCount += weight;
    this.isUneven ||= this.lastSamples >= 0 && this.lastSamples !== this.runSamples;
    this.lastSamples = this.runSamples;
    if (position >= 0) {
      this.runs ??= { self: [], total: [] };
      this.runs.self[position] = this.runSelf / weight;
      this.runs.total[position] = this.runTotal / weight;
    }
    this.isOpen = false;
    this.runSelf = this.runTotal = this.runSamples = 0;
  }
}

/** Adds up one run after another. A run costs by the paths that it reaches. */
class RunAdder {
  /** @param {Samples} samples */
  constructor(samples) {
    this.cells = samples.cells();
    this.paths = samples.paths();
    /** @type {Tally[]} by symbol */
    this.tallies = new Array(this.paths.symbolCount);
    /** @type {Tally[]} those of this run */
    this.open = [];
    this.subtrees = new Float64Array(this.paths.parents.length);
    this.isReached = new Uint8Array(this.paths.parents.length);
    /** Callers come before their callees. */
    this.reached = new Int32Array(this.paths.parents.length);
    this.reachedCount = 0;
  }

  /** @param {number} path */
  tallyAt(path) {
    const tally = (this.tallies[this.paths.symbols[path]] ??= new Tally());
    if (!tally.isOpen) this.open.push(tally);
    tally.isOpen = true;
    return tally;
  }

  /** @param {number} leaf */
  reach(leaf) {
    const { reached, isReached } = this;
    let low = this.reachedCount;
    for (let path = leaf; path && !isReached[path]; path = this.paths.parents[path]) {
      isReached[path] = 1;
      reached[this.reachedCount++] = path;
    }
    for (let high = this.reachedCount - 1; low < high; low++, high--) {
      const callee = reached[low];
      reached[low] = reached[high];
      reached[high] = callee;
    }
  }

  /** @param {Track} track */
  addTrack({ first, end }) {
    const { stacks, values, counts } = this.cells;
    for (let cell = first; cell < end; cell++) {
      const path = this.paths.ofStack[stacks[cell]];
      const tally = this.tallyAt(path);
      tally.runSelf += values[cell];
      tally.runSamples += counts[cell];
      this.subtrees[path] += values[cell];
      if (!this.isReached[path]) this.reach(path);
    }
  }

  /**
   * @param {number} weight
   * @param {number} position
   */
  closeRun(weight, position) {
    const { subtrees, paths } = this;
    while (this.reachedCount) {
      const path = this.reached[--this.reachedCount];
      if (paths.isOutermost[path]) this.tallyAt(path).runTotal += subtrees[path];
      subtrees[paths.parents[path]] += subtrees[path];
      subtrees[path] = this.isReached[path] = 0;
    }
    for (const tally of this.open.splice(0)) tally.closeRun(weight, position);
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
    whole.runSelf = whole.runTotal = samples.sum(report.sumsRuns ? measured : own);
    whole.runSamples = samples.sum(own, 'counts');
    whole.closeRun(weights[event][run], i < listedCount ? i : -1);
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
  functions.sort((a, b) => b.self - a.self || byName(report, a, b));
  for (const row of listedCount > 1 ? functions.slice(0, budget / listedCount) : []) {
    const tally = adder.tallies[row.symbol];
    if (!hasIndependentRows || tally.runCount === whole.runCount) row.runs = runsOf(tally);
  }
  return { whole: { ...rowOf(whole, -1), runs: runsOf(whole) }, functions };
}

/**
 * @param {ReportData} report
 * @param {{symbol: number}} a
 * @param {{symbol: number}} b
 */
export function byName({ symbols }, a, b) {
  const [left, right] = [symbols[a.symbol].name, symbols[b.symbol].name];
  return left < right ? -1 : left > right ? 1 : a.symbol - b.symbol;
}
