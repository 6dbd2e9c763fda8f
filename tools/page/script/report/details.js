// The card beside a grid or a listing, about one function.
import { bar, definitions, el, note } from '../dom.js';
import { grouped, peak, share } from '../format.js';
import { addressOf } from '../address.js';
import { runName, USE_GRADES } from './profile.js';

/** @import { Profile } from './profile.js' */

/**
 * @param {Profile} profile
 * @param {FunctionData} row
 */
function eachRun(profile, row) {
  const { runs, runCount } = profile.event;
  if (runs.length < 2) return [];
  const field = row.self ? 'self' : 'total';
  const values = row.runs?.[field];
  if (!values) return [note('Values by run are on this page for the heavier functions only.')];
  const mean = row[field] / (profile.report.sumsRuns ? runCount : 1);
  const largest = peak([mean, ...values]);
  /** @type {(name: string, value: number, colour: string) => HTMLElement[]} */
  const line = (name, value, colour) => [
    el(colour === 'accent' ? 'strong' : 'span', {}, name),
    bar([[colour, value / largest]]),
    el('span', 'figure', profile.figure(value)),
  ];
  return [
    el('h3', {}, `${row.self ? 'Self' : 'Total'} in each run`),
    el('div', 'runs', line('Mean', mean, 'accent'),
      runs.flatMap((run, i) => line(runName(run), values[i], 'other'))),
  ];
}

/**
 * @param {Profile} profile
 * @param {FunctionData} row
 * @returns {[string, string][]}
 */
function figuresOf(profile, row) {
  const { event } = profile;
  /** @type {(value: number, ci: number | null) => string} */
  const spelled = (value, ci) => [profile.figure(value), profile.interval(ci),
    event.value ? `(${share(value, event.value)})` : ''].filter(Boolean).join(' ');
  /** @type {[string, string][]} */
  const figures = [['Self', spelled(row.self, row.ci)], ['Total', spelled(row.total, row.totalCi)]];
  if (event.samples !== null) figures.push(['Own samples', grouped(row.samples)]);
  const whole = row.use?.reduce((sum, part) => sum + part, 0);
  if (row.use && whole) {
    figures.push(['CPU use', row.use.flatMap((part, i) =>
      (part ? `${share(part, whole)} ${USE_GRADES[i]}` : [])).join(', ')]);
  }
  return figures;
}

/**
 * Nothing if the function has no figures. An empty card is not shown.
 * @param {Profile} profile
 * @param {number} symbol
 * @param {[string, string][]} links a view's id and the link's text; the first stands out
 */
export function functionDetails(profile, symbol, links) {
  const row = profile.bySymbol.get(symbol);
  if (!row) return [];
  const { name, module, file, line } = profile.report.symbols[symbol];
  /** @type {[string, string][]} */
  const place = [['Module', module]];
  if (file) place.push(['File', `${file.split('/').pop()}${line ? `:${line}` : ''}`]);
  return [
    el('h2', {}, name),
    el('div', 'toolbar', links.map(([view, text], i) => el('a',
      { class: i ? 'button' : 'button primary', href: addressOf({ view, symbol }) }, text))),
    definitions([...figuresOf(profile, row), ...place]),
    ...eachRun(profile, row),
  ];
}
