// The changes, with their intervals and verdicts.
import { go } from '../address.js';
import { el, nameLabel, note, placed, tile, warning } from '../dom.js';
import { amount, counted, grouped, margin, peak, signed } from '../format.js';
import { Grid } from '../grid.js';
import { absenceNote } from '../tree.js';
import { groupColumns } from './groups.js';

const VERDICTS = {
  slower: '▲ slower', faster: '▼ faster', same: 'same', inconclusive: 'inconclusive',
  untested: 'untested', withheld: 'withheld',
};

/** @param {ChangeData} change */
function labelOf({ name, file, line }) {
  return file ? `${file}:${line} in ${name}` : name;
}

/** @param {ChangeData} change */
function percentOf({ presence, percent }) {
  if (presence !== 'both') return presence;
  return percent === null ? 'from 0' : signed(`${grouped(percent, 1)}%`);
}

/**
 * @param {ChangeData} change
 * @param {Unit} unit
 * @param {number} largest
 */
function intervalOf({ ci, percentCi }, unit, largest) {
  return percentCi === null ? margin(unit, ci, largest) : `±${grouped(percentCi, 1)}%`;
}

/**
 * @param {ChangeData} change
 * @param {number} reach the difference at either edge
 */
function whiskers(change, reach) {
  const middle = 0.5 + (change.new - change.base) / (2 * reach);
  const half = (change.ci ?? 0) / (2 * reach);
  return el('span', `interval ${change.verdict}`,
    placed(el('i'), { left: middle - half, width: 2 * half }), placed(el('b'), { left: middle }));
}

/**
 * @param {DiffData} diff
 * @param {ComparisonData} event
 * @returns {import('../grid.js').Column<ChangeData>[]}
 */
function changeColumns(diff, { changes, unit }) {
  const { groups } = diff;
  const rows = changes.slice(groups ? 0 : 1);
  const largest = peak(rows.flatMap((row) => [row.base, row.new]));
  const reach = peak(rows.map((row) => Math.abs(row.new - row.base) + (row.ci ?? 0))) * 1.05 || 1;
  /** @param {number} value */
  const figure = (value) => amount(unit, value, largest);
  const width = Math.max(100, 32 + 8 * figure(largest).length);
  const hasGate = diff.failAbove !== null;
  /** @type {import('../grid.js').Column<ChangeData>} */
  const interval = { title: 'with its 95% interval', width: 160, isText: true, isSpare: true,
    cell: (row) => whiskers(row, reach) };
  return [
    { title: diff.key[0].toUpperCase() + diff.key.slice(1), isText: true,
      cell: (row) => nameLabel(labelOf(row), row.module),
      key: (row) => labelOf(row).toLowerCase() },
    { title: groups?.baseTitle ?? 'Base', width, isSpare: true, cell: (row) => figure(row.base),
      key: (row) => row.base },
    { title: groups?.newTitle ?? 'New', width, isSpare: true, cell: (row) => figure(row.new),
      key: (row) => row.new },
    { title: 'Difference', width: width + 8, isSpare: true, help: 'New less base; sorts by size',
      cell: (row) => signed(figure(row.new - row.base)),
      key: (row) => Math.abs(row.new - row.base) },
    ...(groups ? groupColumns(groups, figure) : [interval]),
    { title: 'Change', width: 84, isSpare: hasGate, cell: percentOf,
      key: (row) => row.percent ?? Infinity },
    { title: '95% CI', width: 90, isSpare: true,
      cell: (row) => el('span', 'muted', intervalOf(row, unit, largest)) },
    { title: 'p', width: 70, isSpare: true, help: 'Adjusted for the number of rows tested',
      cell: ({ p }) => p !== null && el('span', 'muted', p < 0.001 ? '<0.001' : grouped(p, 3)),
      key: (row) => -(row.p ?? 2) },
    { title: 'Verdict', width: hasGate ? 190 : 112, isText: true,
      cell: (row) => el('span', `badge ${row.verdict}`, VERDICTS[row.verdict],
        row.failsGate && ', fails the gate'),
      key: (row) => Object.keys(VERDICTS).indexOf(row.verdict) },
  ];
}

/** @param {ComparisonData} event */
function programTile({ name, isMeasure, changes: [whole], unit }) {
  const means = [whole.base, whole.new]
    .map((value) => amount(unit, value, peak([whole.base, whole.new])));
  const verdict = [intervalOf(whole, unit, whole.base), VERDICTS[whole.verdict],
    whole.group && `at ${whole.group}`, whole.failsGate && 'fails the gate']
    .filter(Boolean).join(' · ');
  const made = tile(`${name}, ${isMeasure ? 'measured exactly' : 'whole program'}`,
    percentOf(whole), `${means.join(' → ')}\n${verdict}`);
  made.classList.add(whole.verdict);
  return made;
}

/**
 * The gate and the shown event come first, so that a small screen has them in sight.
 * @param {DiffData} diff
 * @param {ComparisonData} event
 */
function verdictTiles(diff, event) {
  const rows = event.changes.slice(1);
  /** @param {string} verdict */
  const count = (verdict) => grouped(rows.filter((row) => row.verdict === verdict).length);
  const failures = diff.failedRows;
  return el('div', 'tiles',
    diff.failAbove !== null && tile(`Gate at ${diff.failAbove}%`, failures ? 'Failed' : 'Passed',
      failures ? `by ${counted(failures, 'row')}` : diff.doubtfulRows > 0 &&
        `but noise could hide more in ${counted(diff.doubtfulRows, 'row')}`),
    programTile(event),
    rows.some((row) => row.p !== null) &&
      tile(`By ${diff.key}`, `${count('slower')} slower`,
        `${count('faster')} faster, ${count('inconclusive')} inconclusive`),
    diff.events.filter((other) => other.isMeasure && other !== event).map(programTile));
}

/**
 * @param {DiffData} diff
 * @param {ComparisonData} event
 */
function basisNote({ groups }, { baseRuns, newRuns }) {
  /** @param {number} runs */
  const basis = (runs) => (runs > 1 ? `mean of ${counted(runs, 'run')}` : 'one run');
  return el('p', 'note', `${groups?.baseTitle ?? 'Base'}: ${basis(baseRuns)}. ${
    groups?.newTitle ?? 'New'}: ${basis(newRuns)}.`);
}

/**
 * Numbers the rows for the address, so that a row has one number in all events.
 * @param {DiffData} diff
 * @returns {(row: ChangeData) => number}
 */
function rowNumbers(diff) {
  /** @param {ChangeData} row */
  const keyOf = (row) => `${row.symbol} ${labelOf(row)}`;
  const numbers = new Map(diff.events.flatMap((event) => event.changes)
    .map((row, i) => [keyOf(row), i]));
  return (row) => numbers.get(keyOf(row)) ?? -1;
}

/**
 * @param {DiffData} diff
 * @param {ComparisonData} event
 */
function whyNoRow(diff, event) {
  if (!['function', 'line'].includes(diff.key)) return `the rows are by ${diff.key}`;
  const why = `${diff.comparesTotals ? 'it' : 'the function itself'} has no value on either side${
    event.omittedChanges ? ', or its change is too small for this page' : ''}`;
  return diff.comparesTotals ? why : `${why}. rdiff --total compares functions with their callees`;
}

/**
 * @param {DiffData} diff
 * @param {ComparisonData} event
 * @param {number} wanted
 */
export function changesView(diff, event, wanted) {
  // With many groups the program has a row too, for its chart.
  const rows = event.changes.slice(diff.groups ? 0 : 1);
  const remarks = [...diff.notes.map(warning), el('div', 'sentences', basisNote(diff, event),
    event === diff.events[0] && diff.caveats.map((text) => note(text)))];
  if (!rows.length) {
    return el('div', 'stack', verdictTiles(diff, event), remarks,
      note('This event has only its total to compare.'));
  }
  const grid = new Grid({
    label: 'Changes',
    columns: changeColumns(diff, event),
    sortBy: 3,
    name: 'change',
    idOf: rowNumbers(diff),
    symbolOf: (row) => row.symbol,
    onActivate: ({ symbol }) => go({ view: 'flame', symbol }),
  });
  const search = grid.filterBox('Filter rows', (row) => [labelOf(row), row.module]);
  const first = wanted < 0 ? undefined : rows.find((row) => row.symbol === wanted) ?? null;
  grid.show(rows, first);
  const values =
    diff.comparesTotals ? 'Total values, callees included' : 'Self values, callees left out';
  return el('div', 'pane', verdictTiles(diff, event), remarks,
    el('div', 'toolbar', search,
      note(`${values}${event.isNormalized ? ', scaled to the base’s total' : ''}.`),
      el('p', 'note optional', 'Enter or a double click finds a function in the flame graph.')),
    first === null && absenceNote(diff.symbols[wanted], `has no row: ${whyNoRow(diff, event)}`),
    grid.element,
    event.whyUntested ? el('p', 'note', `No row was tested: ${event.whyUntested}.`)
      : note(`Slower and faster are significant. Same: the interval lies within
        ±${diff.samePercent}%. Inconclusive: these runs cannot tell. Untested: too few samples.`),
    event.omittedChanges > 0 && note(`This page leaves out ${
      counted(event.omittedChanges, 'smaller change')}; \`rdiff --format csv\` lists all.`));
}
