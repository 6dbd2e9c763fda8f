// The direct calls of one function, added up as `rreport callers` and `rreport callees` do.
import { sumsByPath } from './selected_event.js';
import { depthFirst, withDescendants } from './stacks.js';

/** @import { Profile } from './profile.js' */

/**
 * An event's call paths. Row 0 is the root, and a parent precedes its children.
 * @typedef {object} PathFigures
 * @property {Int32Array} parents
 * @property {ArrayLike<number>} symbols
 * @property {Int32Array} order
 * @property {Int32Array} ends
 * @property {Float64Array} self with that of the calls that the function makes to itself
 * @property {ArrayLike<number>} total
 * @property {boolean} isShortened the page has no room for all of them
 */

/** @typedef {{symbol: number, self: number, total: number}} DirectCall */

/** @type {WeakMap<EventData, PathFigures>} */
const pathFiguresOfEvent = new WeakMap();

/**
 * @param {CallTree} tree
 * @returns {PathFigures}
 */
function figuresOfTree({ depth, symbol, self, total, omitted }) {
  /** @type {number[]} */
  const lastAtDepth = [];
  const parents = Int32Array.from(depth, (level, index) => {
    lastAtDepth[level] = index;
    return level && lastAtDepth[level - 1];
  });
  return {
    parents, symbols: symbol, ...depthFirst(parents), self: Float64Array.from(self), total,
    isShortened: omitted > 0,
  };
}

/**
 * @param {Profile} profile
 * @param {import('./selection.js').Selection} selection
 * @returns {PathFigures}
 */
function figuresOfSamples(profile, selection) {
  const { parents, symbols, order, ends } = selection.samples.paths();
  const tracks = selection.tracks(profile.index).filter((track) => !track.isFiller);
  const sums = sumsByPath(selection.samples, tracks).self;
  const figureOfOne = profile.valueOfSum(1);
  const self = sums.map((sum) => sum * figureOfOne);
  const total = withDescendants(parents, sums).map((sum) => sum * figureOfOne);
  const { gap } = selection.samples.data.stacks;
  const isShortened = symbols.some((symbol, path) => symbol === gap && total[path] !== 0);
  return { parents, symbols, order, ends, self, total, isShortened };
}

/**
 * The samples hold far more paths than the tree, but not every page has them.
 * @param {Profile} profile
 */
function pathFiguresOf(profile) {
  const { event, selection } = profile;
  let paths = pathFiguresOfEvent.get(event);
  if (paths) return paths;
  paths = selection && (profile.isSelection || event.topDown.omitted)
    ? figuresOfSamples(profile, selection) : figuresOfTree(event.topDown);
  const { parents, symbols, self } = paths;
  for (let path = parents.length - 1; path > 0; path--) {
    if (symbols[path] === symbols[parents[path]]) self[parents[path]] += self[path];
  }
  pathFiguresOfEvent.set(event, paths);
  return paths;
}

/**
 * @param {Profile} profile
 * @param {number} wanted
 * @returns {{callers: DirectCall[], callees: DirectCall[], isShortened: boolean}}
 */
export function directCalls(profile, wanted) {
  const { parents, symbols, order, ends, self, total, isShortened } = pathFiguresOf(profile);
  /** @type {Map<number, DirectCall & {countedUntil: number}>[]} */
  const [callers, callees] = [new Map(), new Map()];
  for (let position = 1; position < order.length; position++) {
    const path = order[position];
    const [from, to] = [symbols[parents[path]], symbols[path]];
    if (!parents[path] || (from === wanted) === (to === wanted)) continue;
    const calls = to === wanted ? callers : callees;
    const symbol = to === wanted ? from : to;
    const call = calls.get(symbol) ?? { symbol, self: 0, total: 0, countedUntil: 0 };
    calls.set(symbol, call);
    call.self += self[path];
    // A stack that holds the same call again counts once.
    if (position < call.countedUntil) continue;
    call.total += total[path];
    call.countedUntil = ends[path];
  }
  /** @param {Map<number, DirectCall>} calls */
  const rowsOf = (calls) => [...calls.values()].filter((call) => call.total || call.self);
  return { callers: rowsOf(callers), callees: rowsOf(callees), isShortened };
}
