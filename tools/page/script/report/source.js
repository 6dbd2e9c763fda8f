// A function's source, with its figures line by line.
import { bar, chooser, el, lacking, note } from '../dom.js';
import { amount, counted, duration, grouped, peak, share } from '../format.js';
import { addressOf, go, parameter } from '../address.js';
import { functionDetails } from './details.js';
import { hostsOf } from './instructions.js';
import { Profile } from './profile.js';

/** @import { Child } from '../dom.js' */

/**
 * A column beside those of the event that is shown.
 * @typedef {object} LineColumn
 * @property {string} title
 * @property {(place: string) => Child} cell
 */

const CHOOSABLE_FUNCTIONS = 100;
const DEEPEST_INDENT = 32;
const MOST_OTHER_EVENTS = 7;
// More columns would push the code out of sight, so they follow it.
const MOST_LEADING_COLUMNS = 2;

/**
 * The events whose figures stand beside those of the one that is shown. pprof's count of samples
 * would only repeat those.
 * @param {Profile} profile
 */
export function otherEvents({ report, index }) {
  return report.events.flatMap((event, i) =>
    (i !== index && event.functions.length && event.name !== 'samples' ? i : []))
    .slice(0, MOST_OTHER_EVENTS);
}

/**
 * A scrolling table, which opens at the row that the address names, or else at the hottest.
 * @param {string} label
 * @param {HTMLElement[]} titles
 * @param {Child[]} rows
 * @param {Child} [banner]
 */
export function listingTable(label, titles, rows, banner) {
  const body = el('tbody', {}, rows);
  const first = body.querySelector('.wanted') ?? body.querySelector('.hottest');
  first?.setAttribute('data-reveal', '');
  return el('div', 'frame', el('div', {
    class: 'listing', tabindex: 0, role: 'region', 'aria-label': label, 'data-focus': '',
  }, banner, el('table', {}, el('thead', {}, el('tr', {}, titles)), body)));
}

/**
 * As in a table by line, a file is known by its base name.
 * @param {string} path
 * @param {number} number
 */
function linePlace(path, number) {
  return `${path.split('/').pop()}:${number}`;
}

/**
 * A listing's lines and strays, by their place.
 * @param {Pick<ListingData, 'file' | 'lines' | 'strays'>} listing
 * @returns {Map<string, LineData>}
 */
function linesByPlace({ file, lines, strays }) {
  const places = new Map();
  for (const line of lines) places.set(linePlace(file, line[0]), line);
  for (const line of strays) places.set(linePlace(line[3], line[0]), line);
  return places;
}

/**
 * Adds the lines that only other events have, and gives those events' columns.
 * @param {Profile} profile
 * @param {ListingData} listing
 */
function withOtherEvents(profile, listing) {
  const lines = new Map(listing.lines.map((line) => [line[0], line]));
  /** @type {LineColumn[]} */
  const columns = otherEvents(profile).flatMap((index) => {
    const { event } = new Profile(profile.report, index);
    const other = event.listings.find(({ symbol }) => symbol === listing.symbol);
    if (!other) return [];
    const isSameFile = linePlace(other.file, 0) === linePlace(listing.file, 0);
    for (const [number, , , text] of isSameFile ? other.lines : []) {
      if (!lines.has(number)) lines.set(number, [number, 0, 0, text]);
    }
    const places = linesByPlace(other);
    /** @param {string} place */
    const cell = (place, self = places.get(place)?.[1] ?? 0) =>
      self !== 0 && amount(event.unit, self);
    return [...places.keys()].some((place) => cell(place)) ? { title: event.name, cell } : [];
  });
  return { lines: [...lines.values()].sort((a, b) => a[0] - b[0]), columns };
}

/**
 * @param {string} unit
 * @param {number} value
 */
function spellMetric(unit, value) {
  if (unit === 'nanoseconds') return duration(value);
  if (unit === 'count') return grouped(value);
  return unit === 'ratio' ? grouped(value, 2) : `${grouped(value, 1)}%`;
}

/**
 * @param {ReportData} report
 * @param {number} symbol
 * @returns {LineColumn[]}
 */
function metricColumns({ lineMetrics }, symbol) {
  const lines = new Map(lineMetrics?.lines.filter((line) => line[0] === symbol)
    .map(([, file, number, isDoubtful, values]) =>
      [linePlace(file, number), { isDoubtful, values }]));
  return (lineMetrics?.columns ?? []).map(({ title, unit }, i) => ({
    title,
    /** @param {string} place */
    cell(place) {
      const value = lines.get(place)?.values[i] ?? null;
      if (value === null) return false;
      return lines.get(place)?.isDoubtful
        ? el('span', { class: 'muted', title: 'Of fewer than 100 samples' },
          `? ${spellMetric(unit, value)}`)
        : spellMetric(unit, value);
    },
  })).filter((_, i) => [...lines.values()].some(({ values }) => values[i]));
}

/**
 * Puts a row's cells in order. Further columns take the place of the bar.
 * @param {HTMLElement[]} own the figures, the bar, the number and the code
 * @param {HTMLElement[]} further
 */
function arranged([total, self, percent, graph, ...code], further) {
  if (!further.length) return [total, self, percent, graph, ...code];
  return [total, self, percent,
    ...(further.length > MOST_LEADING_COLUMNS ? [...code, ...further] : [...further, ...code])];
}

/**
 * @param {Profile} profile
 * @param {ListingData} listing
 * @param {LineColumn[]} columns
 */
function lineRows(profile, { symbol, file, lines, strays, hottest, obstacle }, columns) {
  const all = [...lines, ...strays];
  const largest = peak(all.map(([, self]) => self));
  const whole = all.reduce((sum, [, self]) => sum + self, 0);
  const hasCode = hostsOf(profile.report, symbol).length > 0;
  /** @type {(line: LineData, path: string, code: Child[]) => HTMLElement} */
  const row = ([number, self, total], path, code) => el('tr', {}, arranged([
    el('td', 'figure muted optional', total !== 0 && profile.figure(total)),
    el('td', 'figure', self !== 0 && profile.figure(self)),
    el('td', 'figure muted optional', self !== 0 && share(self, whole)),
    el('td', 'figure optional', self !== 0 && bar([['series0', self / largest]])),
    el('td', 'figure muted', number > 0 && (hasCode && self !== 0 && path === file
      ? el('a', { href: addressOf({ view: 'assembly', symbol, 'line-path': number }),
        title: 'Show its instructions' }, String(number))
      : String(number))),
    el('td', columns.length > MOST_LEADING_COLUMNS && !obstacle ? 'code wrapped' : 'code', code),
  ], columns.map(({ cell }) => el('td', 'figure optional', cell(linePlace(path, number))))));
  /** @param {string} text */
  const aside = (text) => [el('em', 'muted', text)];
  const rows = lines.flatMap((line, i) => {
    const [number, , , text] = line;
    const own = row(line, file, [text, number === hottest && el('span', 'badge', 'hottest')]);
    own.style.setProperty('--indent', String(Math.min(text.search(/[^ ]|$/), DEEPEST_INDENT)));
    if (number === hottest) own.classList.add('hottest');
    if (String(number) === parameter('line-path')) own.classList.add('wanted');
    const skipped = i && number - lines[i - 1][0] - 1;
    if (!skipped || obstacle) return own;
    return [row([0, 0, 0, ''], '/', aside(`⋯ ${counted(skipped, 'line')}`)), own];
  });
  return [...rows, ...strays.map((line) =>
    row(line, line[3], aside(line[0] ? `in ${line[3]}` : 'code without a line number')))];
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
  const { lines, columns } = withOtherEvents(profile, listing);
  const metrics = metricColumns(profile.report, listing.symbol);
  if (!profile.isSelection) columns.push(...metrics);
  const remarks = [
    ...(listing.obstacle ? [el('p', {}, `No text: ${listing.obstacle}`), note(remedy)] : []),
    profile.isSelection && metrics.length > 0 && note(`Metrics are shown only without a selection.
      \`rreport source\` has them with \`--time\` or \`--thread\` too.`),
  ].filter(Boolean);
  /** @param {string} title */
  const optional = (title) => el('th', 'figure optional', title);
  const titles = arranged([
    optional('Total'), el('th', 'figure', 'Self'), optional('%'), optional(''),
    el('th', 'figure', 'Line'), el('th', { title: listing.file }, listing.file.split('/').pop()),
  ], columns.map(({ title }) => optional(title)));
  return listingTable('Source', titles, lineRows(profile, { ...listing, lines }, columns),
    remarks.length > 0 && el('div', 'banner', remarks));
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
        choices.indexOf(symbol), (index) => go({ view: 'source', symbol: choices[index] })),
      listing?.warning ? el('strong', 'warning', `⚠ ${listing.warning}`)
        : listing && note('A line’s Self includes helpers inlined there; Total adds its calls.')),
    el('div', 'split', listing ? listingFrame(profile, listing) : missingListing(profile, symbol),
      el('aside', 'card', functionDetails(profile, symbol,
        [['calls', 'Show calls'], ['flame', 'Find in flame graph']]))));
}
