// Each run's values beside their mean.
import { go } from '../address.js';
import { bar, columnWidth, el, lacking, nameLabel, note, warning } from '../dom.js';
import { amount, counted, duration, grouped, peak, share, signed } from '../format.js';
import { Grid } from '../grid.js';
import { absenceNote } from '../tree.js';
import { runName } from './profile.js';

/** @import { Profile } from './profile.js' */
/** @typedef {import('../grid.js').Column<FunctionData>} FunctionColumn */
/** @typedef {import('../grid.js').Column<RunData & {value: number}>} RunColumn */

const NAMED_OUTLIERS = 5;

/** @param {OutlierData} outlier */
function offMedian({ percent }) {
  return percent === null ? '' : ` ${signed(`${grouped(percent)}%`)}`;
}

/** @param {Profile} profile */
function outlierNote({ isSelection, event: { name, outliers: { runs, judged, fewest } } }) {
  if (isSelection) return note('Outliers are marked when nothing is selected.');
  if (judged < fewest) return note(`Finding outliers takes ${fewest} whole runs.`);
  if (!runs.length) return el('p', 'note', `No run is an outlier in ${name}.`);
  const named = runs.slice(0, NAMED_OUTLIERS).map((run) =>
    `run ${run.number}${run.host && ` (${run.host})`}${offMedian(run)}`);
  if (runs.length > named.length) named.push(`and ${grouped(runs.length - named.length)} more`);
  return warning(`${counted(runs.length, 'outlier')} among all ${counted(judged, 'run')}: ${
    named.join(', ')}. An outlier’s ${name} is over 3.5 robust deviations and 10% off the median.`);
}

/** @param {RunData} run */
function labelsOf({ labels, runCount }) {
  return [...labels.map((label) => label.join('=')),
    ...(runCount > 1 ? [`mean of ${counted(runCount, 'run')}`] : [])].join(', ');
}

/** @param {Profile} profile */
function runTable(profile) {
  const { unit, name, value, runCount, omittedRuns, runValues } = profile.event;
  const runs = profile.event.runs.map((run, i) => ({ ...run, value: runValues[i] }));
  const mean = value / (profile.report.sumsRuns ? runCount : 1);
  const largest = peak([mean, ...runValues]);
  const outliers = new Map(profile.event.outliers.runs.map((run) => [run.number, run]));
  /** @type {(title: string, cell: (run: RunData) => string) => RunColumn} */
  const text = (title, cell) => ({
    title, width: columnWidth(runs.map(cell), 400), isText: true, isSpare: true, cell, key: cell,
  });
  /** @param {RunData} run */
  const mark = ({ number }) => {
    const outlier = outliers.get(number);
    return outlier && el('span', 'badge slower', `outlier${offMedian(outlier)}`);
  };
  /** @type {RunColumn} */
  const elapsed = { title: 'Elapsed', width: 100, isSpare: true,
    cell: (run) => (run.elapsed ? duration(run.elapsed) : ''), key: (run) => run.elapsed };
  /** @type {RunColumn[]} */
  const columns = [
    { title: 'Run', width: outliers.size ? 200 : 90, isText: true,
      cell: (run) => [runName(run), ' ', mark(run)], key: (run) => run.number },
    { title: name, width: Math.max(110, 24 + columnWidth([name], 240)),
      cell: (run) => amount(unit, run.value, largest), key: (run) => run.value },
    { title: 'From mean', width: 100, isSpare: true,
      cell: (run) => signed(share(run.value - mean, mean)) },
    { title: '', width: 130, isSpare: true, cell: (run) => bar([['accent', run.value / largest]]) },
    ...(runs.some((run) => run.elapsed) ? [elapsed] : []),
    ...(runs.some((run) => run.host) ? [text('Host', (run) => run.host)] : []),
    text('Id', (run) => run.id.slice(0, 8)),
    { ...text('Labels', labelsOf), width: undefined },
  ];
  const grid = new Grid({ label: 'Runs', name: 'runs', columns, sortBy: 0,
    idOf: (run) => run.number });
  grid.element.style.flex = `0 0 ${46 + 28 * Math.min(runs.length, 6.5)}px`;
  grid.show(runs, runs.find((run) => outliers.has(run.number)));
  return [grid.element, outlierNote(profile), omittedRuns > 0 && note(`These are the first ${
    runs.length} runs; the means cover ${omittedRuns} more. \`rreport runs\` lists all.`)];
}

/**
 * @param {Profile} profile
 * @returns {FunctionColumn[]}
 */
function functionColumns(profile) {
  const { symbols, sumsRuns } = profile.report;
  const width = Math.max(92, 24 + 8 * profile.figure(profile.largest).length);
  return [
    { title: 'Function', isText: true, cell: (row) => nameLabel(symbols[row.symbol].name),
      key: (row) => symbols[row.symbol].name.toLowerCase() },
    { title: sumsRuns ? 'Sum' : 'Mean', width, key: (row) => row.self,
      cell: (row) => el('strong', {}, profile.figure(row.self)) },
    { title: '95% CI', width, isSpare: true, key: (row) => row.ci ?? 0,
      cell: (row) => el('span', 'muted', profile.interval(row.ci)) },
    ...profile.event.runs.map((run, i) => {
      /** @param {FunctionData} row */
      const key = (row) => row.runs?.self[i] ?? 0;
      return { title: runName(run), width, isSpare: true, key,
        cell: (/** @type {FunctionData} */ row) => profile.figure(key(row)) };
    }),
  ];
}

/**
 * @param {Profile} profile
 * @param {number} wanted
 */
export function runsView(profile, wanted) {
  const { functions, runs } = profile.event;
  if (runs.length < 2) {
    return lacking('There are no runs to compare', profile.event.runCount > 1
      ? 'These runs were collapsed into one, so their own values are gone.'
      : 'Only one run has this event.');
  }
  const rows = functions.filter((row) => row.runs && row.self);
  const grid = new Grid({
    label: 'Self in each run',
    columns: functionColumns(profile),
    sortBy: 1,
    name: 'self',
    idOf: (row) => row.symbol,
    symbolOf: (row) => row.symbol,
    onActivate: ({ symbol }) => go({ view: 'bottom-up', symbol }),
  });
  const { symbols } = profile.report;
  const search = grid.filterBox('Filter functions and modules',
    ({ symbol }) => [symbols[symbol].name, symbols[symbol].module]);
  const first = wanted < 0 ? undefined : rows.find((row) => row.symbol === wanted) ?? null;
  grid.show(rows, first);
  return el('div', 'pane', runTable(profile), profile.excuse() ?? [
    el('div', 'toolbar', search, note(`Self, callees left out, of the ${
      counted(rows.length, 'heaviest function')} in each run.`)),
    first === null && absenceNote(symbols[wanted], 'has no row here'),
    grid.element]);
}
