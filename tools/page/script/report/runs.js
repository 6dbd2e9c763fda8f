// Each run's values beside their mean.
import { bar, card, el, note, searchBox } from '../dom.js';
import { amount, counted, duration, peak, share, signed } from '../format.js';
import { Grid } from '../grid.js';
import { go } from '../address.js';
import { rememberSymbol } from '../shell.js';
import { runName } from './profile.js';

/** @import { Profile } from './profile.js' */
/** @typedef {import('../grid.js').Column<FunctionData>} FunctionColumn */
/** @typedef {import('../grid.js').Column<RunData & {value: number}>} RunColumn */

/** @param {Profile} profile */
function runTable(profile) {
  const { unit, name, value, runCount, omittedRuns, runValues } = profile.event;
  const runs = profile.event.runs.map((run, i) => ({ ...run, value: runValues[i] }));
  const mean = value / (profile.report.sumsRuns ? runCount : 1);
  const largest = peak([mean, ...runValues]);
  /** @type {(title: string, width: number, cell: (run: RunData) => string) => RunColumn} */
  const text = (title, width, cell) => ({ title, width, isText: true, cell, key: cell });
  /** @type {RunColumn[]} */
  const columns = [
    { title: 'Run', width: 90, isText: true, cell: runName, key: (run) => run.number },
    { title: name, width: 130, cell: (run) => amount(unit, run.value, largest),
      key: (run) => run.value },
    { title: 'From mean', width: 100, cell: (run) => signed(share(run.value - mean, mean)) },
    { title: '', width: 130, cell: (run) => bar([['accent', run.value / largest]]) },
    { title: 'Elapsed', width: 100, cell: (run) => (run.elapsed ? duration(run.elapsed) : ''),
      key: (run) => run.elapsed },
    text('Host', 170, (run) => run.host),
    text('Id', 100, (run) => run.id.slice(0, 8)),
    { title: 'Labels', isText: true, cell: (run) => [
      ...run.labels.map((label) => label.join('=')),
      ...(run.runCount > 1 ? [`mean of ${counted(run.runCount, 'run')}`] : [])].join(', ') },
  ];
  const grid = new Grid({ label: 'Runs', columns, sortBy: 0 });
  grid.element.style.flex = `0 0 ${38 + 28 * Math.min(runs.length, 6.5)}px`;
  grid.show(runs);
  return [grid.element, omittedRuns > 0 && note(`These are the first ${runs.length} runs; the means
    cover ${omittedRuns} more. \`rreport hotspots --by run\` lists all.`)];
}

/**
 * @param {Profile} profile
 * @returns {FunctionColumn[]}
 */
function functionColumns(profile) {
  const { symbols, sumsRuns } = profile.report;
  const width = Math.max(92, 24 + 8 * profile.figure(profile.largest).length);
  return [
    { title: 'Function', isText: true, cell: (row) => symbols[row.symbol].name,
      key: (row) => symbols[row.symbol].name.toLowerCase() },
    { title: sumsRuns ? 'Sum' : 'Mean', width, key: (row) => row.self,
      cell: (row) => el('strong', {}, profile.figure(row.self)) },
    { title: '95% CI', width, key: (row) => row.ci ?? 0,
      cell: (row) => el('span', 'muted', profile.interval(row.ci)) },
    ...profile.event.runs.map((run, i) => {
      /** @param {FunctionData} row */
      const key = (row) => row.runs?.self[i] ?? 0;
      return { title: runName(run), width, key, cell: (/** @type {FunctionData} */ row) =>
        profile.figure(key(row)) };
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
    return card('Runs', note(profile.event.runCount > 1
      ? 'These runs were collapsed into one, so their own values are gone.'
      : 'Only one run has this event.'));
  }
  const rows = functions.filter((row) => row.runs && row.self);
  const grid = new Grid({
    label: 'Self in each run',
    columns: functionColumns(profile),
    sortBy: 1,
    onSelect: ({ symbol }) => rememberSymbol(symbol),
    onActivate: ({ symbol }) => go({ view: 'bottom-up', symbol }),
  });
  grid.show(rows, profile.bySymbol.get(wanted));
  const search = searchBox('Filter functions', (isWanted) =>
    grid.show(rows.filter((row) => isWanted?.(profile.report.symbols[row.symbol].name) ?? true)));
  return el('div', 'pane', runTable(profile), profile.excuse() ?? [
    el('div', 'toolbar', search, note(`Self, callees left out, of the ${
      counted(rows.length, 'heaviest function')} in each run.`)),
    grid.element]);
}
