// An event's data for a selection alone. It has the shape of the whole event's, so that a view
// need not tell them apart. Trees and listings are added up when a view first reads them.
import { once } from './samples.js';
import { selectedTable } from './selected_functions.js';
import { selectedLines } from './selected_lines.js';
import { selectedBottomUp, selectedTopDown } from './selected_trees.js';

/** @import { Samples, Track } from './samples.js' */
/** @import { Selection } from './selection.js' */
/** @import { LineSums } from './selected_lines.js' */

const LISTED_RUNS = 50;
// Fewer than the whole event's trees have, since the user waits for these.
const SELECTED_NODES = 10000;

/**
 * @param {Samples} samples
 * @param {Track[]} tracks
 */
export function sumsByPath(samples, tracks) {
  const { values, counts } = samples.cells();
  const { paths } = samples.cellEnds();
  const self = new Float64Array(samples.paths().parents.length);
  const isLeaf = new Uint8Array(self.length);
  for (const { first, end } of tracks) {
    for (let cell = first; cell < end; cell++) {
      self[paths[cell]] += values[cell];
      if (values[cell] || counts[cell]) isLeaf[paths[cell]] = 1;
    }
  }
  return { self, isLeaf };
}

/**
 * The whole event's listing has every line that a selection can have.
 * @param {ListingData} whole
 * @param {LineSums[]} sums
 * @param {number} divisor
 */
function refigured(whole, sums, divisor) {
  const byPlace = new Map(sums.map((line) => [`${line.line}:${line.file}`, line]));
  /** @type {(line: LineData, path: string) => LineData} */
  const figured = ([number, , , text], path) => {
    const own = byPlace.get(`${number}:${path.split('/').pop()}`);
    return [number, (own?.self ?? 0) / divisor, (own?.total ?? 0) / divisor, text];
  };
  const lines = whole.lines.map((line) => figured(line, whole.file));
  /** @param {LineData} line */
  const hasFigures = ([, self, total]) => self !== 0 || total !== 0;
  const [hottest] = lines.filter(hasFigures).sort((a, b) => b[1] - a[1] || b[2] - a[2]);
  return {
    lines,
    strays: whole.strays.map((line) => figured(line, line[3])).filter(hasFigures),
    hottest: hottest?.[0] ?? 0,
  };
}

/**
 * @param {ListingData} whole
 * @param {() => LineSums[]} addUp
 * @param {number} divisor
 * @returns {ListingData}
 */
function selectedListing(whole, addUp, divisor) {
  const figures = once(() => refigured(whole, addUp(), divisor));
  return {
    ...whole,
    get lines() { return figures().lines; },
    get strays() { return figures().strays; },
    get hottest() { return figures().hottest; },
  };
}

/**
 * @param {ReportData} report
 * @param {Selection} selection
 * @param {number} index
 * @returns {EventData}
 */
export function selectedEvent(report, selection, index) {
  const { samples } = selection;
  const { weights, scales, stacks } = samples.data;
  const whole = report.events[index];
  // A counter cannot be split by sample.
  const runs = whole.isCountedOnly && selection.picksSamples ? [] : selection.runs(index);
  const runCount = runs.reduce((sum, run) => sum + weights[index][run], 0);
  const listed = runs.slice(0, LISTED_RUNS);
  const tracks = selection.tracks(index);
  const table = selectedTable(report, samples, index, tracks, runs, listed.length);
  const functions = whole.isCountedOnly ? [] : table.functions;
  const divisor = (report.sumsRuns ? 1 : runCount || 1) * 10 ** scales[index];
  const rules = {
    nameRanks: samples.nameRanks(), budget: SELECTED_NODES, maxDepth: whole.topDown.maxDepth,
    divisor,
  };
  const measured = tracks.filter((track) => !track.isFiller);
  const byPath = once(() => sumsByPath(samples, measured));
  const byStack = once(() => samples.byStack(measured));
  const topDown = once(() => selectedTopDown(samples.paths(), byPath(), rules));
  const bottomUp = once(() => selectedBottomUp(samples.paths(), byPath(), rules));
  const listings = once(() => whole.listings.map((listing) => selectedListing(listing,
    () => selectedLines(samples.stacks(), byStack(), listing.symbol), divisor)));
  const unlisted = once(() => {
    const hasListing = new Set(whole.listings.map(({ symbol }) => symbol));
    return [...samples.stacks().symbolsWithLines()].filter((symbol) => !hasListing.has(symbol));
  });
  return {
    ...whole,
    value: table.whole.self,
    ci: table.whole.ci,
    samples: whole.samples === null ? null : table.whole.samples,
    runCount,
    runs: listed.map((run) => samples.data.runs[run]),
    runValues: table.whole.runs?.self ?? [],
    omittedRuns: runs.length - listed.length,
    outliers: { ...whole.outliers, runs: [] },
    functions,
    omittedFunctions: 0,
    gap: functions.find((row) => row.symbol === stacks.gap),
    get topDown() { return topDown(); },
    get bottomUp() { return bottomUp(); },
    get listings() { return listings(); },
    get unlisted() { return unlisted(); },
  };
}
