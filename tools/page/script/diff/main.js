// The page of `rdiff --format html`.
import { go, parameter, record } from '../address.js';
import { chooser, lacking, legend } from '../dom.js';
import { Flame } from '../flame.js';
import { amount, peak, share, signed } from '../format.js';
import { readData, startPage } from '../shell.js';
import { unpackTree } from '../tree.js';
import { changesView } from './changes.js';

const SIDE_NAMES = ['New', 'Base'];

/**
 * @param {DiffData} diff
 * @param {ComparisonData} event
 * @param {number} wanted
 */
function differentialFlame(diff, { tree, unit, changes }, wanted) {
  if (!peak(tree.base) && !peak(tree.new)) {
    return lacking('This event has no stacks to compare', 'It takes samples on both sides.');
  }
  const differences = tree.new.map((value, i) => value - tree.base[i]);
  // The floor keeps the noise between two equal programs pale.
  const strongest = Math.max(peak(differences), peak(tree.base) * 2 * diff.samePercent / 100);
  const verdicts = new Map(diff.key === 'line' ? []
    : changes.map((row) => [row.symbol, row.verdict]));
  /** @param {import('../tree.js').Frame} frame */
  function describe({ index }) {
    const largest = peak([tree.base[index], tree.new[index]]);
    const percent = signed(share(differences[index], Math.abs(tree.base[index])));
    const verdict = index && verdicts.get(tree.symbol[index]);
    return `total ${amount(unit, tree.base[index], largest)} → ${
      amount(unit, tree.new[index], largest)}${percent && ` (${percent})`}${
      verdict ? ` · its ${diff.comparesTotals ? 'total' : 'self'} over all callers: ${verdict}`
        : ''}`;
  }
  const sides = [tree.new, tree.base];
  const hasVanished = tree.symbol.includes(wanted) &&
    !tree.symbol.some((id, i) => id === wanted && tree.new[i]);
  const named = SIDE_NAMES.indexOf(parameter('widths'));
  const side = named >= 0 && peak(sides[named]) ? named : Number(hasVanished || !peak(tree.new));
  /** @param {number} chosen */
  function showSide(chosen) {
    record({ widths: SIDE_NAMES[chosen] });
    flame.show(sides[chosen]);
  }
  /** @type {Flame} */
  const flame = new Flame({
    tree,
    frames: unpackTree(tree, diff.symbols),
    wanted: diff.symbols[wanted],
    tools: [legend([['grew', 'grew'], ['neutral', 'unchanged'], ['shrank', 'shrank']]),
      chooser('Widths', SIDE_NAMES, side, showSide)],
    paintOf: ({ index }) => ({
      colour: differences[index] > 0 ? 'grew' : 'shrank',
      strength: (Math.abs(differences[index]) / strongest) ** 0.7,
    }),
    describe,
    next: {
      title: 'Open its change',
      open: ({ index }) => go({ view: 'changes', symbol: tree.symbol[index] }),
    },
  });
  flame.show(sides[side]);
  return flame.element;
}

/**
 * @param {DiffData} diff
 * @returns {import('../shell.js').Heading}
 */
function headingOf({ groups, key, baseName, newName, commands: [base, next] }) {
  if (groups) {
    return {
      title: base || baseName,
      subtitle: `${base && `${baseName} · `}${groups.names.length} values of ${groups.key}, ${
        groups.isSeries ? 'in order' : 'each against the rest'}, by ${key}`,
    };
  }
  return base && next
    ? { title: base, newTitle: next === base ? '' : next,
      subtitle: `${baseName} → ${newName}, by ${key}` }
    : { title: base || baseName, newTitle: next || newName,
      subtitle: `Base against new, by ${key}` };
}

/** @param {DiffData} diff */
function startDiff(diff) {
  startPage(diff, headingOf(diff), [
    { id: 'changes', title: 'Changes',
      render: ({ event, symbol }) => changesView(diff, diff.events[event], symbol) },
    { id: 'flame', title: 'Differential flame graph',
      render: ({ event, symbol }) => differentialFlame(diff, diff.events[event], symbol) },
  ]);
}

startDiff(readData());
