// A function's instructions, with their figures.
import { addressOf, go, parameter } from '../address.js';
import { bar, button, chooser, el, lacking, note, warning } from '../dom.js';
import { amount, counted, peak, share } from '../format.js';
import { buildListings, hostsOf, hottestCode, hottestLoop } from './instructions.js';
import { listingTable, otherEvents } from './source.js';

/** @import { Profile } from './profile.js' */
/** @import { BuildListing, Instruction } from './instructions.js' */

const CONTEXT_INSTRUCTIONS = 6;
const SHORTEST_FOLD = 28;

/**
 * The function's own code or, if it is inlined, the instructions that came from it.
 * @param {Profile} profile
 * @param {number} symbol
 * @param {number[]} events
 */
function listingsOf(profile, symbol, events) {
  const { name } = profile.report.symbols[symbol];
  return buildListings(profile, hostsOf(profile.report, symbol), events).map((listing) => {
    if (listing.code.symbol === symbol) return listing;
    const rows = listing.rows.filter(({ chain }) => chain.some((frame) => frame.name === name));
    const isSampled = rows.some(({ values }) => values.some(Boolean));
    return { ...listing, rows: isSampled ? rows : [] };
  }).filter(({ rows }) => rows.length);
}

/**
 * The function's own level in an instruction's inline chain.
 * @param {Instruction} row
 * @param {string} name
 */
function ownFrame({ chain }, name) {
  return chain.find((frame) => frame.name === name) ?? chain.at(-1);
}

/**
 * @param {Instruction} row
 * @param {number} symbol
 * @param {string} name
 */
function placeOf(row, symbol, name) {
  const [innermost] = row.chain;
  const own = ownFrame(row, name);
  if (!own) return [];
  /** @param {string} text */
  const link = (text) =>
    el('a', { href: addressOf({ view: 'source', symbol, 'line-path': own.line }) }, text);
  const place = innermost.line ? `${innermost.file.split('/').pop()}:${innermost.line}` : '';
  if (own === innermost) return [place && link(place)];
  return [`${place} ${innermost.name}`.trim(), own.line > 0 && ', from ',
    own.line > 0 && link(`line ${own.line}`)];
}

/**
 * Parts the rows into those that are shown, and long stretches that can be folded.
 * @param {Instruction[]} rows
 * @param {(row: Instruction) => boolean} matters
 * @returns {(Instruction | Instruction[])[]}
 */
function withFolds(rows, matters) {
  const isNear = new Uint8Array(rows.length);
  rows.forEach((row, i) => {
    if (i > 0 && i < rows.length - 1 && !matters(row)) return;
    isNear.fill(1, Math.max(0, i - CONTEXT_INSTRUCTIONS), i + CONTEXT_INSTRUCTIONS + 1);
  });
  const parts = [];
  for (let first = 0, end; first < rows.length; first = end) {
    end = isNear[first] ? first + 1 : isNear.indexOf(1, first);
    const stretch = rows.slice(first, end);
    parts.push(...(stretch.length > SHORTEST_FOLD ? [stretch] : stretch));
  }
  return parts;
}

/**
 * @param {Profile} profile
 * @param {BuildListing} listing
 * @param {Instruction[]} loop
 * @param {number} symbol
 */
function buildHeading(profile, { code, build, rows, runCount, isSum }, loop, symbol) {
  /** @param {Instruction[]} some */
  const sum = (some) => some.reduce((total, { values }) => total + values[profile.index], 0);
  const basis = isSum ? ', the sum of its selected runs' : ` in ${counted(runCount, 'run')}`;
  return [
    `Self ${profile.figure(sum(rows))}${code.builds.length > 1 ? basis : ''}`,
    code.symbol !== symbol && `inlined in ${profile.report.symbols[code.symbol].name}`,
    loop.length > 0 && `hottest loop ${share(sum(loop), sum(rows))}`,
    `${build.path.split('/').pop()}${build.id && `, build ${build.id.slice(0, 12)}`}`,
  ].filter(Boolean).join(' · ');
}

/**
 * @param {Profile} profile
 * @param {BuildListing} listing
 * @param {number} symbol
 * @param {number[]} others events
 */
function instructionRows(profile, listing, symbol, others) {
  const { index, report } = profile;
  const { rows } = listing;
  const { name } = report.symbols[symbol];
  const largest = peak(rows.filter((row) => row.address).map(({ values }) => values[index]));
  const whole = rows.reduce((sum, { values }) => sum + values[index], 0);
  const hottest = rows.find((row) => row.address && largest === Math.abs(row.values[index] || NaN));
  const loop = hottestLoop(rows, index);
  const [inLoop, listed] = [new Set(loop), new Set(rows)];
  const targets = new Set(rows.map(({ target }) => target));
  const opened = parameter('code-open').split(',');
  /** @param {Instruction} row */
  const isWanted = (row) => (row.address !== '' && row.address === parameter('code-path')) ||
    String(ownFrame(row, name)?.line) === parameter('line-path');
  /** @type {Instruction | undefined} */
  let before;

  /** @param {import('../dom.js').Child} content */
  const aside = (content) => el('tr', 'aside', el('td', { colspan: 7 + others.length }, content));
  /** @param {Instruction} row */
  function shown(row) {
    const self = row.values[index];
    const { target, chain } = row;
    const isNewPlace = !before || JSON.stringify(before.chain) !== JSON.stringify(chain);
    const host = chain.at(-1)?.name;
    const isNewPiece = row.startsPiece &&
      (row !== rows[0] || (host !== name && listing.code.symbol === symbol));
    const followsGap = before && before.position + 1 < row.position;
    before = row;
    const classes = [row === hottest && 'hottest', inLoop.has(row) && 'loop',
      isWanted(row) && 'wanted', row.text.startsWith('(') && 'undecoded'];
    const remark = isNewPiece ? `In ${host}` : followsGap && '⋯';
    return [remark && aside(remark), el('tr', classes.filter(Boolean).join(' '),
      el('td', 'figure', self !== 0 && profile.figure(self)),
      el('td', 'figure muted optional', self !== 0 && share(self, whole)),
      el('td', 'figure optional', self !== 0 && bar([['series0', self / largest]])),
      others.map((event) => el('td', 'figure muted optional',
        row.values[event] !== 0 && amount(report.events[event].unit, row.values[event]))),
      el('td', targets.has(row) ? 'address target' : 'address muted', row.address),
      el('td', 'flow', row.mark),
      el('td', { class: 'code', title: row.text }, target && listed.has(target)
        ? el('a', { href: addressOf({ 'code-path': target.address, 'line-path': '' }) }, row.text)
        : row.text),
      el('td', 'place muted', isNewPlace && placeOf(row, symbol, name)))];
  }
  /** @param {Instruction[]} stretch */
  function folded(stretch) {
    const { address } = stretch[0];
    if (opened.includes(address) || stretch.some(isWanted)) return stretch.flatMap(shown);
    before = undefined;
    return aside(button(`Show ${counted(stretch.length, 'instruction')} without samples`, () => go({
      'code-open': [...opened, address].filter(Boolean).join(','),
      'code-path': address,
      'line-path': '',
    })));
  }
  const parts = withFolds(rows, (row) => row.values.some(Boolean) || inLoop.has(row) ||
    row.startsPiece || row.text.startsWith('('));
  return [aside(buildHeading(profile, listing, loop, symbol)),
    ...parts.flatMap((part) => (Array.isArray(part) ? folded(part) : shown(part)))];
}

/**
 * @param {Profile} profile
 * @param {number} symbol
 */
function missingCode({ report }, symbol) {
  const obstacle = report.code.functions.find((code) => code.symbol === symbol)?.obstacle;
  if (!obstacle) {
    return lacking('This function’s instructions are not on the page', `It has those of the
      functions that hold 0.5% of an event. \`rreport assembly --function NAME\` shows any.`);
  }
  const shown = lacking('This function has no code here', `Instructions come from the recorded
    binary, which \`--symfs DIR\` helps to find, or from \`rcollect --embed-code\`.`);
  shown.firstChild?.after(el('p', {}, obstacle));
  return shown;
}

/**
 * Says how much of an inlined function lies in functions that the page lacks.
 * @param {Profile} profile
 * @param {BuildListing[]} listings
 * @param {number} symbol
 */
function shortfall(profile, listings, symbol) {
  const { name } = profile.report.symbols[symbol];
  const self = profile.bySymbol.get(symbol)?.self ?? 0;
  const listed = listings.flatMap(({ rows }) => rows)
    .filter((row) => ownFrame(row, name) === row.chain[0])
    .reduce((sum, { values }) => sum + values[profile.index], 0);
  const isOneBuild = listings.every(({ code }) => code.builds.length === 1);
  return isOneBuild && self - listed > 1e-6 * self && `${profile.figure(self - listed)} of its self
    lies in copies that are inlined into functions which are not on the page.`;
}

/**
 * @param {Profile} profile
 * @param {number} wanted -1 for the hottest function that has code
 */
export function assemblyView(profile, wanted) {
  const { report, index } = profile;
  const listed = hottestCode(profile);
  const symbol = wanted >= 0 ? wanted : listed[0] ?? profile.event.functions[0].symbol;
  const choices = [...new Set([...listed, symbol])];
  const listings = listingsOf(profile, symbol, [index, ...otherEvents(profile)]);
  const others = otherEvents(profile).filter((event) =>
    listings.some(({ rows }) => rows.some(({ values }) => values[event])));
  const warnings = listings.length ? [...new Set(listings.flatMap(({ code }) => code.warnings)),
    shortfall(profile, listings, symbol)] : [];
  const hasLines = listings.some(({ rows }) => rows.some(({ chain }) => chain[0]?.line));
  const table = listings.length > 0 && listingTable('Instructions', [
    el('th', 'figure', 'Self'), el('th', 'figure optional', '%'), el('th', 'optional'),
    ...others.map((event) => el('th', 'figure optional', report.events[event].name)),
    el('th', 'figure', 'Address'), el('th'), el('th', {}, 'Instruction'),
    el('th', {}, hasLines && 'Source'),
  ], listings.flatMap((listing) => instructionRows(profile, listing, symbol, others)));
  return el('div', 'pane assembly',
    el('div', 'toolbar',
      chooser('Function', choices.map((other) => report.symbols[other].name),
        choices.indexOf(symbol), (chosen) => go({ view: 'assembly', symbol: choices[chosen] })),
      el('a', { class: 'button', href: addressOf({ view: 'source', symbol }) }, 'Show source'),
      table && note(`A sample usually lands just after the costly instruction. Self includes inlined
        code, and a blue line marks the hottest loop.`)),
    warnings.map((text) => text && warning(text)),
    table || missingCode(profile, symbol));
}
