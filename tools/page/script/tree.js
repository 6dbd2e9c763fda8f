// Call trees. Stacks can be very deep, so nothing here recurses.
import { el, note } from './dom.js';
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

/**
 * A frame's name in the address: the symbols of its path, which no other event or order changes.
 * @param {TreeData} tree
 * @param {Frame} frame
 */
export function pathText(tree, frame) {
  return pathTo(frame).slice(1).map(({ index }) => tree.symbol[index]).join('.');
}

/**
 * @param {TreeData} tree
 * @param {Frame} root
 * @param {string} text from `pathText`
 */
export function frameAtPath(tree, root, text) {
  /** @type {Frame | undefined} */
  let frame = root;
  for (const symbol of text.split('.')) {
    frame = frame?.children.find(({ index }) => String(tree.symbol[index]) === symbol);
  }
  return frame;
}

/**
 * Says that a view has no place for the function that it was opened at.
 * @param {Named} symbol
 * @param {string} why goes on from the name
 */
export function absenceNote({ name }, why) {
  return el('p', { class: 'absence', role: 'status', 'data-reveal': '' },
    el('strong', {}, name), ` ${why}.`);
}

/** @param {TreeData} tree */
export function pruningNote(tree) {
  return tree.omitted > 0 && note(`To stay small, this page leaves out ${
    counted(tree.omitted, 'call path')} and what lies beyond: the lightest, and any deeper than ${
    grouped(tree.maxDepth)} frames. The figures that are shown still include them.`);
}
