// Call trees. Stacks can be very deep, so nothing here recurses.
import { note } from './dom.js';
import { counted, grouped } from './format.js';

/**
 * @typedef {object} Frame
 * @property {number} index depth first; 0 for the root
 * @property {number} depth
 * @property {Named} symbol
 * @property {Frame | null} parent
 * @property {Frame[]} children
 */

/**
 * @param {TreeData} tree
 * @param {Named[]} symbols
 */
export function unpackTree(tree, symbols) {
  /** @type {Frame[]} */
  const path = [];
  return tree.depth.map((depth, index) => {
    const parent = depth ? path[depth - 1] : null;
    const symbol = symbols[tree.symbol[index]] ?? { name: 'all', module: '', file: '', line: 0 };
    path[depth] = { index, depth, symbol, parent, children: [] };
    parent?.children.push(path[depth]);
    return path[depth];
  });
}

/**
 * The frames from the root down to `frame`.
 * @param {Frame} frame
 */
export function pathTo(frame) {
  const path = [frame];
  for (let above = frame.parent; above; above = above.parent) path.push(above);
  return path.reverse();
}

/** @param {TreeData} tree */
export function pruningNote(tree) {
  return tree.omitted > 0 && note(`To stay small, this page leaves out ${
    counted(tree.omitted, 'call path')}: the lightest, and any deeper than ${
    grouped(tree.maxDepth)} frames. The figures that are shown still include them.`);
}
