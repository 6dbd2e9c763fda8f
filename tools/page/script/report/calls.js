// The bottom-up and top-down grids.
import { addressOf, go } from '../address.js';
import { bar, columnWidth, el, fill, keyHelp, legend, nameLabel, note } from '../dom.js';
import { share } from '../format.js';
import { Grid } from '../grid.js';
import { absenceNote, pathTo, pruningNote, unpackTree } from '../tree.js';
import { functionDetails } from './details.js';
import { USE_GRADES } from './profile.js';

/** @import { Profile } from './profile.js' */
/** @typedef {import('../grid.js').Column<Call>} CallColumn */

/**
 * A row of either grid.
 * @typedef {object} Call
 * @property {number} symbol
 * @property {number} self
 * @property {number | null} total
 * @property {Call[]} children
 * @property {boolean} [isMainPath] it holds most of its parent
 * @property {FunctionData} [row] if it stands for the whole function
 */

/**
 * @param {CallTree} tree
 * @param {Named[]} symbols
 * @param {(index: number) => Pick<Call, 'self' | 'total'>} figuresAt
 */
function unpackCalls(tree, symbols, figuresAt) {
  const frames = unpackTree(tree, symbols);
  /** @type {Call[]} */
  const calls = frames.map(({ index, parent }) => ({
    ...figuresAt(index),
    symbol: tree.symbol[index],
    children: [],
    isMainPath: parent !== null && tree.total[index] > 0.8 * tree.total[parent.index],
  }));
  for (const { index, parent } of frames) {
    if (parent) calls[parent.index].children.push(calls[index]);
  }
  return { frames, calls };
}

/**
 * @param {Profile} profile
 * @param {'self' | 'total'} field
 * @returns {CallColumn[]}
 */
function valueColumns(profile, field) {
  /** @type {(spell: (value: number) => string) => (call: Call) => string} */
  const ifAny = (spell) => (call) => (call[field] === null ? '' : spell(call[field]));
  return [{
    title: field === 'self' ? 'Self' : 'Total',
    help: field === 'self' ? 'In the function itself, callees left out' : 'Callees included',
    width: Math.max(88, 24 + 8 * profile.figure(profile.largest).length),
    cell: ifAny((value) => profile.figure(value)),
    key: (call) => call[field] ?? call.self,
  }, {
    title: '%',
    width: 68,
    cell: (call) => el('span', 'muted', ifAny((value) => share(value, profile.event.value))(call)),
  }];
}

/**
 * @param {Profile} profile
 * @param {{label: string, name?: string}} names
 * @param {CallColumn[]} figures the first sorts the rows
 * @param {(call: Call | undefined) => void} [onSelect]
 */
function callGrid(profile, names, [first, ...figures], onSelect) {
  const { symbols } = profile.report;
  const aside = el('aside', { class: 'card', 'aria-label': 'Selected function' });
  const modules = profile.event.functions.map((row) => symbols[row.symbol].module);
  /** @type {CallColumn[]} */
  const spare = [...figures, {
    title: 'Module', isText: true, width: columnWidth(modules, 400),
    leastWidth: columnWidth(modules.slice(0, 10), 150),
    cell: (call) => symbols[call.symbol].module,
    key: (call) => symbols[call.symbol].module.toLowerCase(),
  }];
  const grid = new Grid({
    ...names,
    columns: [
      { title: 'Function', isText: true, cell: (call) => nameLabel(symbols[call.symbol].name),
        key: (call) => symbols[call.symbol].name.toLowerCase() },
      first, ...spare.map((column) => ({ ...column, isSpare: true }))],
    idOf: (call) => call.symbol,
    symbolOf: (call) => call.symbol,
    sortBy: 1,
    childrenOf: (call) => call.children,
    leadsOn: (call) => Boolean(call.isMainPath),
    onSelect: (call) => {
      fill(aside, functionDetails(profile, call?.symbol ?? -1, [['source', 'Open source'],
        ['calls', 'Show calls'], ['flame', 'Find in flame graph']]));
      onSelect?.(call);
    },
    onActivate: ({ symbol }) => go({ view: 'source', symbol }),
  });
  return { grid, split: el('div', 'split', grid.element, aside) };
}

/**
 * @param {Profile} profile
 * @param {number} symbol
 */
function missingRow(profile, symbol) {
  return symbol >= 0 && absenceNote(profile.report.symbols[symbol], 'has no row here');
}

function gridKeys() {
  return keyHelp([['↑ ↓', 'move'], ['→ ←', 'open and close'],
    ['Enter', 'or a double click opens the source']]);
}

/** @param {Profile} profile */
export function useLegend(profile) {
  return profile.event.functions.some((row) => row.use) && legend(USE_GRADES.map((grade) =>
    [grade, grade === 'ideal' ? 'ideal CPU utilization' : grade]));
}

/**
 * @param {Profile} profile
 * @returns {CallColumn[]}
 */
function bottomUpColumns(profile) {
  const [self, selfShare] = valueColumns(profile, 'self');
  /** @type {CallColumn} */
  const interval = {
    title: '95% CI',
    help: 'The 95% confidence interval of the mean of Self',
    width: self.width,
    cell: ({ row }) => row && el('span', 'muted', profile.interval(row.ci)),
  };
  /** @type {CallColumn} */
  const bars = {
    title: '',
    width: 100,
    cell: (call) =>
      bar(call.row ? profile.selfParts(call.row) : [['other', call.self / profile.largestSelf]]),
  };
  return [self, ...(profile.hasIntervals ? [interval] : []), selfShare, bars,
    ...valueColumns(profile, 'total')];
}

/**
 * @param {Profile} profile
 * @param {number} wanted
 */
export function bottomUpView(profile, wanted) {
  const { symbols } = profile.report;
  const tree = profile.event.bottomUp;
  const leaves =
    unpackCalls(tree, symbols, (i) => ({ self: tree.total[i], total: null })).calls[0].children;
  const callers = new Map(leaves.map((leaf) => [leaf.symbol, leaf.children]));
  /** @type {Call[]} */
  const roots = profile.event.functions.map((row) => ({
    symbol: row.symbol, self: row.self, total: row.total, row,
    children: callers.get(row.symbol) ?? [],
  }));
  const { grid, split } = callGrid(profile,
    { label: 'Functions and their callers', name: 'up' }, bottomUpColumns(profile));
  const search = grid.filterBox('Filter functions and modules',
    ({ symbol }) => [symbols[symbol].name, symbols[symbol].module]);
  const first = roots.find((call) => call.symbol === wanted);
  grid.open(first);
  grid.show(roots, wanted < 0 ? undefined : first ?? null);
  return el('div', 'pane',
    el('div', 'toolbar', search,
      note('Self leaves callees out; Total includes them. Under a function are its callers.'),
      el('span', 'gap'), useLegend(profile)),
    !first && missingRow(profile, wanted),
    split, gridKeys(), profile.omissionNote(), pruningNote(tree));
}

/**
 * @param {Profile} profile
 * @param {Call} call
 */
function callSiteRemark(profile, { symbol, total }) {
  const whole = profile.totalBeyond(symbol, total ?? 0);
  if (whole === null) return ['The selected row holds all of its function’s total.'];
  return [el('strong', {}, 'The selected row is one call site: '),
    `${profile.figure(total ?? 0)} of the function’s ${profile.figure(whole)}. `,
    el('a', { href: addressOf({ view: 'calls', symbol }) }, 'Add up all')];
}

/**
 * @param {Profile} profile
 * @param {number} wanted
 */
export function topDownView(profile, wanted) {
  const tree = profile.event.topDown;
  const { frames, calls } = unpackCalls(tree, profile.report.symbols,
    (i) => ({ self: tree.self[i], total: tree.total[i] }));
  const site = el('p', 'note call-site');
  const { grid, split } = callGrid(profile, { label: 'Functions and their callees' }, [
    ...valueColumns(profile, 'total'),
    { title: '', width: 100,
      cell: (call) => bar([['accent', (call.total ?? 0) / profile.largest]]) },
    ...valueColumns(profile, 'self'),
  ], (call) => fill(site, call ? callSiteRemark(profile, call) : []));
  const [heaviest] = frames.filter(({ index }) => index && tree.symbol[index] === wanted)
    .sort((a, b) => tree.total[b.index] - tree.total[a.index]);
  if (heaviest) pathTo(heaviest).forEach(({ index }) => grid.opened.add(calls[index]));
  else grid.open(calls[1]);
  grid.show(calls[0].children, wanted < 0 ? undefined : calls[heaviest?.index] ?? null);
  return el('div', 'pane',
    note('Total includes callees; Self leaves them out. Under a function is what it called.'),
    !heaviest && missingRow(profile, wanted),
    site, split, gridKeys(), pruningNote(tree));
}
