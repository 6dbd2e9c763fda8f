// A function's source, with its figures line by line.
import { bar, chooser, el, lacking, note } from '../dom.js';
import { counted, peak, share } from '../format.js';
import { go } from '../address.js';
import { functionDetails } from './details.js';

/** @import { Profile } from './profile.js' */

const CHOOSABLE_FUNCTIONS = 100;

/**
 * @param {Profile} profile
 * @param {ListingData} listing
 */
function lineRows(profile, { lines, strays, hottest, obstacle }) {
  const all = [...lines, ...strays];
  const largest = peak(all.map(([, self]) => self));
  const whole = all.reduce((sum, [, self]) => sum + self, 0);
  /** @type {(line: LineData, code: import('../dom.js').Child[]) => HTMLElement} */
  const row = ([number, self, total], code) => el('tr', {},
    el('td', 'figure muted optional', total !== 0 && profile.figure(total)),
    el('td', 'figure', self !== 0 && profile.figure(self)),
    el('td', 'figure muted optional', self !== 0 && share(self, whole)),
    el('td', 'figure optional', self !== 0 && bar([['series0', self / largest]])),
    el('td', 'figure muted', number > 0 && String(number)),
    el('td', 'code', code));
  /** @param {string} text */
  const aside = (text) => [el('em', 'muted', text)];
  const rows = lines.flatMap((line, i) => {
    const [number, , , text] = line;
    const own = row(line, [text, number === hottest && el('span', 'badge', 'hottest')]);
    if (number === hottest) {
      own.className = 'hottest';
      own.dataset.reveal = '';
    }
    const skipped = i && number - lines[i - 1][0] - 1;
    if (!skipped || obstacle) return own;
    return [row([0, 0, 0, ''], aside(`⋯ ${counted(skipped, 'line')}`)), own];
  });
  return [...rows, ...strays.map((line) =>
    row(line, aside(line[0] ? `in ${line[3]}` : 'code without a line number')))];
}

/**
 * @param {Profile} profile
 * @param {ListingData} listing
 */
function listingFrame(profile, listing) {
  const remedy = profile.report.readsSource
    ? '`rreport html --source-dir DIR` finds a source tree that has moved.'
    : `To see the text here, record with \`rcollect --embed-source\`, or write the page with
      \`rreport html --embed-source\` or \`--source-dir DIR\`.`;
  const titles = ['Total', 'Self', '%', '', 'Line'].map((title) =>
    el('th', ['Self', 'Line'].includes(title) ? 'figure' : 'figure optional', title));
  return el('div', 'frame', el('div', {
    class: 'listing', tabindex: 0, role: 'region', 'aria-label': 'Source', 'data-focus': '',
  },
  listing.obstacle &&
    el('div', 'banner', el('p', {}, `No text: ${listing.obstacle}`), note(remedy)),
  el('table', {},
    el('thead', {}, el('tr', {}, titles,
      el('th', { title: listing.file }, listing.file.split('/').pop()))),
    el('tbody', {}, lineRows(profile, listing)))));
}

/**
 * @param {Profile} profile
 * @param {number} symbol
 */
function missingListing(profile, symbol) {
  if (!profile.bySymbol.has(symbol)) {
    return lacking('This function has no figures for this event', 'Choose another one above.');
  }
  return profile.event.unlisted.includes(symbol)
    ? lacking('This function’s lines are not on the page',
      'Heavier functions took the room. `rreport source --function NAME` shows any.')
    : lacking('This function has no line numbers', `They come from debug information: build with
      \`-g\`, or install the debug package of its module, and record again.`);
}

/**
 * @param {Profile} profile
 * @param {number} wanted -1 for the hottest function that has lines
 */
export function sourceView(profile, wanted) {
  const { functions, listings } = profile.event;
  const bySymbol = new Map(listings.map((listing) => [listing.symbol, listing]));
  const listed = functions.map((row) => row.symbol).filter((other) => bySymbol.has(other));
  const symbol = wanted >= 0 ? wanted : listed[0] ?? functions[0].symbol;
  const choices = [...new Set([...listed.slice(0, CHOOSABLE_FUNCTIONS), symbol])];
  const listing = bySymbol.get(symbol);
  return el('div', 'pane',
    el('div', 'toolbar',
      chooser('Function', choices.map((other) => profile.report.symbols[other].name),
        choices.indexOf(symbol), (index) => go({ symbol: choices[index] })),
      listing?.warning ? el('strong', 'warning', `⚠ ${listing.warning}`)
        : listing && note('A line’s Self includes helpers inlined there; Total adds its calls.')),
    el('div', 'split', listing ? listingFrame(profile, listing) : missingListing(profile, symbol),
      el('aside', 'card', functionDetails(profile, symbol,
        [['calls', 'Show calls'], ['flame', 'Find in flame graph']]))));
}
