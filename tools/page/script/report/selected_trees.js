// A selection's call trees. They grow from their heaviest nodes, and only as far as they are shown.
import { withDescendants } from './stacks.js';

/** @import { CallPaths } from './stacks.js' */

/**
 * @typedef {object} Bud
 * @property {number} symbol
 * @property {number} depth
 * @property {number} total
 * @property {number} self
 * @property {number} source where its children are found; each tree has its own meaning for it
 * @property {Bud[] | null} children null until the bud is part of the tree
 */

/** @type {(a: Bud, b: Bud) => boolean} */
const isHeavier = (a, b) => (Math.abs(a.total) - Math.abs(b.total) || b.depth - a.depth) > 0;

/** A binary heap. */
class BudQueue {
  /** @type {Bud[]} */
  buds = [];

  /** @param {Bud} bud */
  add(bud) {
    const { buds } = this;
    let at = buds.length;
    for (; at && isHeavier(bud, buds[(at - 1) >> 1]); at = (at - 1) >> 1) {
      buds[at] = buds[(at - 1) >> 1];
    }
    buds[at] = bud;
  }

  takeHeaviest() {
    const { buds } = this;
    const [heaviest] = buds;
    const last = buds.pop();
    if (!last || !buds.length) return last;
    let at = 0;
    for (let child = 1; child < buds.length; at = child, child = 2 * child + 1) {
      if (child + 1 < buds.length && isHeavier(buds[child + 1], buds[child])) child++;
      if (!isHeavier(buds[child], last)) break;
      buds[at] = buds[child];
    }
    buds[at] = last;
    return heaviest;
  }
}

/**
 * @typedef {object} TreeRules
 * @property {Int32Array} nameRanks by symbol
 * @property {number} budget of nodes
 * @property {number} maxDepth
 * @property {number} divisor turns a sum into a figure
 */

/**
 * @param {Bud} root
 * @param {(bud: Bud) => Bud[]} childrenOf
 * @param {TreeRules} rules
 * @returns {CallTree}
 */
function growTree(root, childrenOf, { nameRanks, budget, maxDepth, divisor }) {
  const queue = new BudQueue();
  let omitted = 0;
  queue.add(root);
  for (let left = budget, bud; left && (bud = queue.takeHeaviest()); left--) {
    bud.children = childrenOf(bud);
    if (bud.depth === maxDepth) omitted += bud.children.length;
    else bud.children.forEach((child) => queue.add(child));
  }
  /** @type {CallTree} */
  const tree =
    { depth: [], symbol: [], total: [], self: [], maxDepth, omitted: omitted + queue.buds.length };
  for (let bud, pending = [root]; (bud = pending.pop());) {
    tree.depth.push(bud.depth);
    tree.symbol.push(bud.symbol);
    tree.total.push(bud.total / divisor);
    tree.self.push(bud.self / divisor);
    const kept = bud.children?.filter((child) => child.children) ?? [];
    kept.sort((a, b) => a.total - b.total || nameRanks[b.symbol] - nameRanks[a.symbol]);
    kept.forEach((child) => pending.push(child));
  }
  return tree;
}

/**
 * @typedef {object} PathSums
 * @property {Float64Array} self by path
 * @property {Uint8Array} isLeaf whether a selected sample ends there, even one without a value
 */

/**
 * @param {CallPaths} paths
 * @param {PathSums} sums
 * @param {TreeRules} rules
 */
export function selectedTopDown({ parents, symbols }, { self, isLeaf }, rules) {
  const totals = withDescendants(parents, self);
  const firstChild = new Int32Array(parents.length);
  const nextSibling = new Int32Array(parents.length);
  for (let path = parents.length - 1; path > 0; path--) {
    if (!isLeaf[path] && !firstChild[path]) continue;
    nextSibling[path] = firstChild[parents[path]];
    firstChild[parents[path]] = path;
  }
  /** @type {(path: number, depth: number) => Bud} */
  const budOf = (path, depth) => ({
    symbol: symbols[path], depth, total: totals[path], self: self[path], source: path,
    children: null,
  });
  return growTree(budOf(0, 0), ({ source, depth }) => {
    const children = [];
    for (let path = firstChild[source]; path; path = nextSibling[path]) {
      children.push(budOf(path, depth + 1));
    }
    return children;
  }, rules);
}

/**
 * A bud has a list of the leaves that came by its chain of callers. To grow it, each of them takes
 * a step towards the root, and joins the list of the function that it meets there.
 * @param {CallPaths} paths
 * @param {PathSums} sums
 * @param {TreeRules} rules
 */
export function selectedBottomUp({ parents, symbols, symbolCount }, { self, isLeaf }, rules) {
  // Leaves are numbered from 1, so that their columns are dense.
  const size = isLeaf.reduce((count, flag) => count + flag, 1);
  const nextLeaf = new Int32Array(size);
  const reached = new Int32Array(size);
  const values = new Float64Array(size);
  /** @type {Bud} */
  const root = { symbol: -1, depth: 0, total: 0, self: 0, source: 0, children: null };
  for (let path = 1; path < parents.length; path++) {
    if (!isLeaf[path]) continue;
    const leaf = ++root.source;
    nextLeaf[leaf] = leaf - 1;
    reached[leaf] = path;
    root.total += values[leaf] = self[path];
  }
  /** @type {(Bud | null)[]} */
  const bySymbol = new Array(symbolCount).fill(null);
  const tree = growTree(root, ({ source, depth }) => {
    const children = [];
    for (let leaf = source, next; leaf; leaf = next) {
      next = nextLeaf[leaf];
      if (!reached[leaf]) continue;
      const symbol = symbols[reached[leaf]];
      let child = bySymbol[symbol];
      if (!child) {
        child = { symbol, depth: depth + 1, total: 0, self: 0, source: 0, children: null };
        children.push(bySymbol[symbol] = child);
      }
      reached[leaf] = parents[reached[leaf]];
      nextLeaf[leaf] = child.source;
      child.source = leaf;
      child.total += values[leaf];
    }
    for (const { symbol } of children) bySymbol[symbol] = null;
    return children;
  }, rules);
  return { ...tree, self: [] };
}
