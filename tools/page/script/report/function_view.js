// One function over all its call sites, with its callers above and its callees below.
import { go } from '../address.js';
import { bar, chooser, columnWidth, el, keyHelp, nameLabel, note, warning } from '../dom.js';
import { share } from '../format.js';
import { Grid } from '../grid.js';
import { absenceNote } from '../tree.js';
import { functionDetails } from './details.js';
import { directCalls } from './direct_calls.js';

/** @import { Profile } from './profile.js' */
/** @import { DirectCall } from './direct_calls.js' */
/** @typedef {import('../grid.js').Column<DirectCall>} DirectCallColumn */

const OFFERED_FUNCTIONS = 100;

/**
 * @param {Profile} profile
 * @param {number} symbol
 */
function linkInGrid(profile, symbol) {
  const link = profile.link(symbol, 'calls');
  link.tabIndex = -1;
  // Selecting the row would be a step of its own in the history.
  link.addEventListener('click', (event) => event.stopPropagation());
  return link;
}

/**
 * @param {Profile} profile
 * @param {FunctionData} row
 * @param {string[]} modules of both grids, so that their columns line up
 * @returns {DirectCallColumn[]}
 */
function directCallColumns(profile, row, modules) {
  const { symbols } = profile.report;
  const width = Math.max(88, 24 + 8 * profile.figure(row.total).length);
  return [{
    title: 'Total', help: 'Of the function that is called, through these calls', width,
    cell: (call) => profile.figure(call.total), key: (call) => call.total,
  }, {
    title: '%', help: 'Of the total of the function in the middle', width: 68, isSpare: true,
    cell: (call) => el('span', 'muted', share(call.total, row.total)),
  }, {
    title: '', width: 100, isSpare: true,
    cell: (call) => bar([['accent', call.total / row.total]]),
  }, {
    title: 'Self', help: 'The part of Total that the called function spent itself', width,
    isSpare: true, cell: (call) => profile.figure(call.self), key: (call) => call.self,
  }, {
    title: 'Module', isText: true, isSpare: true, width: columnWidth(modules, 400),
    leastWidth: columnWidth(modules, 150),
    cell: (call) => symbols[call.symbol].module,
    key: (call) => symbols[call.symbol].module.toLowerCase(),
  }];
}

/**
 * @param {Profile} profile
 * @param {string} title
 * @param {DirectCall[]} calls
 * @param {DirectCallColumn[]} figures
 */
function directCallGrid(profile, title, calls, figures) {
  if (!calls.length) return note(`No ${title.toLowerCase()} were seen.`);
  /** @type {Grid<DirectCall>} */
  const grid = new Grid({
    label: title,
    name: title.toLowerCase(),
    columns: [{
      title, isText: true, cell: (call) => linkInGrid(profile, call.symbol),
      key: (call) => profile.report.symbols[call.symbol].name.toLowerCase(),
    }, ...figures],
    sortBy: 1,
    idOf: (call) => call.symbol,
    onActivate: ({ symbol }) => go({ view: 'calls', symbol }),
  });
  grid.show(calls, null);
  return grid.element;
}

/**
 * @param {Profile} profile
 * @param {FunctionData} row
 */
function callsAround(profile, row) {
  const { symbols } = profile.report;
  const { callers, callees, isShortened } = directCalls(profile, row.symbol);
  const modules = [...callers, ...callees].map((call) => symbols[call.symbol].module);
  const figures = directCallColumns(profile, row, modules);
  return [
    isShortened && warning('To stay small, this page leaves out rare call paths, so the rows ' +
      'can be too low. rreport callers and rreport callees are exact.'),
    el('div', 'split',
      el('div', 'calls',
        directCallGrid(profile, 'Callers', callers, figures),
        el('div', 'subject', nameLabel(symbols[row.symbol].name), el('span', {},
          `total ${profile.figure(row.total)} · self ${profile.figure(row.self)}`)),
        directCallGrid(profile, 'Callees', callees, figures)),
      el('aside', { class: 'card', 'aria-label': 'Selected function' },
        functionDetails(profile, row.symbol,
          [['source', 'Open source'], ['flame', 'Find in flame graph']]))),
    keyHelp([['↑ ↓', 'move'], ['Enter', 'or a click on a name goes to that function']]),
  ];
}

/**
 * @param {Profile} profile
 * @param {number} wanted -1 for the hottest function
 */
export function functionView(profile, wanted) {
  const { symbols } = profile.report;
  const hottest = profile.event.functions.slice(0, OFFERED_FUNCTIONS).map((row) => row.symbol);
  const symbol = wanted >= 0 ? wanted : hottest[0];
  const choices = [...new Set([...hottest, symbol])];
  const row = profile.bySymbol.get(symbol);
  return el('div', 'pane',
    el('div', 'toolbar',
      chooser('Function', choices.map((other) => symbols[other].name), choices.indexOf(symbol),
        (index) => go({ view: 'calls', symbol: choices[index] })),
      note('All its call sites are added up, and recursion counts once.')),
    row ? callsAround(profile, row) : absenceNote(symbols[symbol], 'has no figures here'));
}
