// The flame graph of a report, coloured by module.
import { go } from '../address.js';
import { legend } from '../dom.js';
import { Flame } from '../flame.js';
import { amount, share } from '../format.js';
import { unpackTree } from '../tree.js';

const COLOURED_MODULES = 5;

/**
 * The modules that hold most, heaviest first.
 * @param {import('./profile.js').Profile} profile
 */
function rankModules(profile) {
  /** @type {Map<string, number>} */
  const weights = new Map();
  for (const row of profile.event.functions) {
    const { module } = profile.report.symbols[row.symbol];
    weights.set(module, (weights.get(module) ?? 0) + Math.abs(row.self));
  }
  return [...weights].sort((a, b) => b[1] - a[1]).map(([module]) => module);
}

/**
 * A function keeps its shade wherever it appears, and differs from most neighbours.
 * @param {string} name
 */
function shadeOf(name) {
  let hash = 0;
  for (let i = 0; i < name.length; i++) hash = (hash * 31 + name.charCodeAt(i)) % 1009;
  return 0.62 + 0.38 * hash / 1009;
}

/**
 * @param {import('./profile.js').Profile} profile
 * @param {number} wanted
 */
export function flameView(profile, wanted) {
  const { topDown: tree, unit, value } = profile.event;
  const modules = rankModules(profile);
  const colours = new Map(modules.slice(0, COLOURED_MODULES).map((name, i) => [name, `fill${i}`]));
  /** @type {[string, string][]} */
  const entries = [...colours].map(([module, colour]) => [colour, module]);
  if (modules.length > colours.size) entries.push(['fill-other', 'other modules']);
  /** @param {number} part */
  const spelled = (part) => `${amount(unit, part)}${value ? ` (${share(part, value)})` : ''}`;
  /** @param {number} index */
  const siteRemark = (index) => {
    const whole = profile.totalBeyond(tree.symbol[index], tree.total[index]);
    return whole === null ? '' : ` · one call site of ${amount(unit, whole)} in all`;
  };
  const flame = new Flame({
    tree,
    frames: unpackTree(tree, profile.report.symbols),
    wanted: profile.report.symbols[wanted],
    tools: [modules.length > 1 && legend(entries)],
    paintOf: ({ symbol }) =>
      ({ colour: colours.get(symbol.module) ?? 'fill-other', strength: shadeOf(symbol.name) }),
    describe: ({ index }) => (index
      ? `total ${spelled(tree.total[index])} · self ${spelled(tree.self[index])}` +
        siteRemark(index)
      : [amount(unit, value), profile.basis()].filter(Boolean).join(', ')),
    next: {
      title: 'Open source',
      open: ({ index }) => go({ view: 'source', symbol: tree.symbol[index] }),
    },
  });
  flame.show(tree.total);
  return flame.element;
}
