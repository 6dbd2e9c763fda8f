// The first view: headline figures, top hotspots, CPU utilization, and what is known of the runs.
import { bar, card, columnWidth, definitions, el, legend, note, placed, tile } from '../dom.js';
import { counted, duration, grouped, peak, roundStep, share, tick } from '../format.js';
import { addressOf } from '../address.js';
import { useLegend } from './calls.js';
import { selectedShares, selectedTiles } from './selected_summary.js';

/** @import { Profile } from './profile.js' */

const TOP_HOTSPOTS = 10;
const TILED_FACTS = ['elapsed_time', 'cpu_time', 'busy_cpus', 'threads', 'runs'];
// Beside a selection, these would be taken for its own.
const FIGURED_GROUPS = ['events', 'waits', 'idle_waits'];
// A fact is a figure, perhaps with a unit of time or size, and then its explanation.
const FIGURE_AND_REST = /^(-?[\d.,]*\d(?: (?:[mun]?s|(?:[KMGT]i)?B)\b)?)[,; ]*(.*)$/;

/**
 * @param {ReportData} report
 * @param {string} group
 */
export function factsOf(report, group) {
  return report.facts.find(({ key }) => key === group)?.items ?? [];
}

/** @param {Profile} profile */
function tiles(profile) {
  const { report, event } = profile;
  const overview = factsOf(report, 'overview');
  const parts = overview.filter(({ key }) => !TILED_FACTS.includes(key))
    .map(({ name, text }) => `${name.replace(/ time$/, '').toLowerCase()} ${text}`).join('\n');
  const own = factsOf(report, 'events').filter(({ name }) => name === event.name);
  const facts = [...overview.filter(({ key, text }) =>
    TILED_FACTS.includes(key) && !(key === 'runs' && text === '1')), ...own];
  return el('div', 'tiles', facts.map(({ key, name, text }) => {
    const [, figure, rest] = FIGURE_AND_REST.exec(text) ?? ['', text, ''];
    const detail = rest.replace(/^\(([^()]*)\)$/, '$1');
    return tile(name, figure, (key === 'cpu_time' && parts) || detail);
  }));
}

/** @param {Profile} profile */
function hotspots(profile) {
  const { event, report } = profile;
  /** @type {(title: string, width: number, kind?: string) => HTMLElement} */
  const header = (title, width, kind = 'figure') => {
    const cell = el('th', kind, title);
    if (width) cell.style.width = `${width}px`;
    return cell;
  };
  const top = event.functions.filter((row) => row.self).slice(0, TOP_HOTSPOTS);
  /** @param {(row: typeof top[0]) => string} text */
  const widthFor = (text) => columnWidth(top.map(text), 180);
  const rows = top.map((row) =>
    el('tr', {},
      el('td', {}, profile.link(row.symbol, 'bottom-up')),
      el('td', 'muted optional', report.symbols[row.symbol].module),
      el('td', 'figure', profile.figure(row.self)),
      profile.hasIntervals && el('td', 'figure muted optional', profile.interval(row.ci)),
      el('td', 'figure muted', share(row.self, event.value)),
      el('td', 'optional', bar(profile.selfParts(row)))));
  return card(`Top hotspots by ${event.name}`, profile.excuse() ?? [
    el('table', {},
      el('thead', {}, el('tr', {}, header('Function', 0, ''),
        header('Module', widthFor((row) => report.symbols[row.symbol].module), 'optional'),
        header('Self', widthFor((row) => profile.figure(row.self))),
        profile.hasIntervals &&
          header('95% CI', widthFor((row) => profile.interval(row.ci)), 'figure optional'),
        header('%', 62), header('', 90, 'optional'))),
      el('tbody', {}, rows)),
    el('div', 'toolbar',
      el('a', { href: addressOf({ view: 'bottom-up', symbol: -1 }) },
        'All functions and their callers'),
      el('span', 'gap'), useLegend(profile))]);
}

/** @param {HistogramData} histogram */
function utilization({ bars, basis, average }) {
  if (!bars.length) return null;
  const highest = peak(bars.map(({ ns }) => ns));
  const step = roundStep(highest, 4);
  const top = step * Math.ceil(highest / step);
  const labelStep = Math.max(1, roundStep(bars.length, 16));
  const levels = Array.from({ length: Math.round(top / step) + 1 }, (_, i) =>
    placed(el('div', 'level', el('span', {}, tick(i * step, top))), { bottom: i * step / top }));
  /** @type {(ns: number, cpus: number) => string} */
  const said = (ns, cpus) => `${counted(cpus, 'CPU')} busy: ${duration(ns)}`;
  const columns = bars.map(({ ns, grade }, cpus) =>
    el('div', { class: 'column', title: said(ns, cpus) },
      placed(el('i', grade || 'accent'), { height: ns / top }),
      cpus % labelStep === 0 && el('span', {}, String(cpus))));
  const grades = [...new Set(bars.map(({ grade }) => grade))].filter(Boolean);
  return card('Effective CPU utilization',
    note(`Elapsed time by CPUs busy. ${basis}`),
    el('div', {
      class: 'histogram', role: 'img',
      'aria-label': bars.flatMap(({ ns }, cpus) => (ns ? said(ns, cpus) : [])).join('; '),
    }, levels, columns, placed(el('div', 'average', el('span', {}, `mean ${grouped(average, 2)}`)),
      { left: (average + 0.5) / bars.length })),
    legend(grades.map((grade) => [grade, grade])));
}

/** @param {Fact[]} facts */
function factList(facts) {
  return definitions(facts.map(({ name, text, isWarning }) =>
    [name, isWarning ? el('strong', 'warning', `⚠ ${text}`) : text]));
}

/** @param {Profile} profile */
export function summaryView(profile) {
  const { report, selection } = profile;
  const groups = report.facts.filter(({ key, items }) =>
    key !== 'overview' && items.length > (key === 'events' ? 1 : 0));
  /** @param {typeof groups} shown */
  const sections = (shown) =>
    el('div', 'sections', shown.map(({ title, items }) => card(title, factList(items))));
  if (!selection || !profile.isSelection) {
    return el('div', 'stack', tiles(profile),
      el('div', 'columns', hotspots(profile), utilization(report.histogram)), sections(groups));
  }
  const options = selection.commandLine();
  return el('div', 'stack', selectedTiles(profile, selection),
    el('div', 'columns', hotspots(profile), selectedShares(profile, selection)),
    options && el('p', 'note', 'For the selection’s CPU utilization and its other figures, add ',
      el('code', {}, options), ' to the options of ', el('code', {}, 'rreport'), '.'),
    el('h2', {}, 'The whole result'),
    sections(groups.filter(({ key }) => !FIGURED_GROUPS.includes(key))));
}
