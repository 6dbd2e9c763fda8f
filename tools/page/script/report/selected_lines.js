// A selection's figures for the lines of one function, by the rules of source_lines.c.
import { withDescendants } from './stacks.js';

/** @import { Stacks } from './stacks.js' */

/** @typedef {{file: string, line: number, self: number, total: number}} LineSums */

/**
 * @param {Stacks} stacks
 * @param {Float64Array} self by stack
 * @param {number} symbol
 * @returns {LineSums[]}
 */
export function selectedLines({ parents, locations, frames, order, ends }, self, symbol) {
  /** @type {Map<string, LineSums & {coveredUntil: number}>} */
  const lines = new Map();
  const linesAt = frames.map((chain) => {
    if (!chain.some((frame) => frame.symbol === symbol)) return null;
    return chain.filter((frame) => frame.symbol === symbol).map(({ file, line }) => {
      const key = `${line}:${file}`;
      const sums = lines.get(key) ?? { file, line, self: 0, total: 0, coveredUntil: 0 };
      lines.set(key, sums);
      return sums;
    });
  });
  const totals = withDescendants(parents, self);
  for (let position = 1; position < order.length; position++) {
    const stack = order[position];
    const own = linesAt[locations[stack]];
    if (!own) continue;
    own[own.length - 1].self += self[stack];
    for (const sums of own) {
      if (position < sums.coveredUntil) continue;
      sums.coveredUntil = ends[stack];
      sums.total += totals[stack];
    }
  }
  return [...lines.values()].filter((sums) => sums.self || sums.total);
}
