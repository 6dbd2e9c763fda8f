// One event of a report, as far as it is selected, with what the views look up in it.
import { el, lacking, nameLabel, note } from '../dom.js';
import { amount, counted, peak } from '../format.js';
import { addressOf, parameter } from '../address.js';
import { Samples } from './samples.js';
import { selectedEvent } from './selected_event.js';
import { NO_SELECTION, Selection } from './selection.js';

/** @type {Samples | undefined} */
let pageSamples;
/** @type {{address: string, selection: Selection, events: EventData[]} | undefined} */
let lastSelected;

/** @param {ReportData} report */
export function samplesOf({ samples, symbols }) {
  return samples && (pageSamples ??= new Samples(samples, symbols));
}

/**
 * The selection in the address. It is added up once, for all views.
 * @param {ReportData} report
 */
export function selectedNow(report) {
  const samples = samplesOf(report);
  const address = JSON.stringify(Object.keys(NO_SELECTION).map(parameter));
  if (samples && address !== lastSelected?.address) {
    lastSelected = { address, selection: new Selection(samples), events: [] };
  }
  return lastSelected;
}

export class Profile {
  /**
   * @param {ReportData} report
   * @param {number} index
   */
  constructor(report, index) {
    const selected = selectedNow(report);
    this.report = report;
    this.index = index;
    /** Absent if the page has nothing to select among. */
    this.selection = selected?.selection;
    /** Whether `event` is only a part of `whole`. */
    this.isSelection = this.selection?.isEmpty === false;
    this.whole = report.events[index];
    this.event = selected && this.isSelection
      ? selected.events[index] ??= selectedEvent(report, selected.selection, index) : this.whole;
    this.bySymbol = new Map(this.event.functions.map((row) => [row.symbol, row]));
    this.largestSelf = peak(this.event.functions.map((row) => row.self));
    this.largest = Math.max(this.largestSelf, peak(this.event.functions.map((row) => row.total)));
    this.hasIntervals = this.event.ci !== null;
  }

  /**
   * A value in the unit that all of the event's columns share. It suits the self values, so that
   * small ones keep their digits.
   * @param {number} value
   */
  figure(value) {
    return amount(this.event.unit, value, this.largestSelf || this.largest);
  }

  /**
   * A sum of the selected samples' values, as a value of the event.
   * @param {number} sum
   */
  valueOfSum(sum) {
    const steps = 10 ** (this.report.samples?.scales[this.index] ?? 0);
    return sum / steps / (this.report.sumsRuns ? 1 : this.event.runCount || 1);
  }

  /**
   * A function's total, or null if one call site with this total holds all of it.
   * @param {number} symbol
   * @param {number} siteTotal
   */
  totalBeyond(symbol, siteTotal) {
    const total = this.bySymbol.get(symbol)?.total ?? siteTotal;
    return total === siteTotal ? null : total;
  }

  /** @param {number | null} halfWidth */
  interval(halfWidth) {
    return halfWidth === null ? '' : `±${this.figure(halfWidth)}`;
  }

  /** What the figures are, if there are several runs. */
  basis() {
    const { runCount } = this.event;
    const kind = this.report.sumsRuns ? 'sum' : 'mean';
    return runCount > 1 ? `${kind} of ${counted(runCount, 'run')}` : '';
  }

  /**
   * @param {number} symbol
   * @param {string} view
   */
  link(symbol, view) {
    const { name } = this.report.symbols[symbol];
    return el('a', { href: addressOf({ view, symbol }), title: name }, nameLabel(name));
  }

  /** Says why the event has no functions to show, if it has none. */
  excuse() {
    if (this.event.functions.length) return null;
    if (this.whole.functions.length) {
      return lacking(`The selection has no samples of ${this.event.name}`,
        'Select more, or clear the selection.');
    }
    return this.event.isCountedOnly
      ? lacking(`${this.event.name} was counted, not sampled`,
        'A counter has a total but no functions. `rcollect -e EVENT` without `--count` samples it.')
      : lacking(`${this.event.name} has no samples`,
        'Record for longer, or sample more often with `rcollect -F HZ`.');
  }

  omissionNote() {
    const count = this.event.omittedFunctions;
    return count > 0 && note(`This page leaves out ${counted(count, 'light function')};
      \`rreport hotspots --format csv\` lists all.`);
  }

  /**
   * The parts of a bar for a function's own value: by CPU utilization, where that is known.
   * @param {FunctionData} row
   * @returns {[string, number][]}
   */
  selfParts(row) {
    const fraction = row.self / this.largestSelf;
    const whole = row.use?.reduce((sum, part) => sum + part, 0);
    if (!row.use || !whole) return [['accent', fraction]];
    return row.use.map((part, i) => [USE_GRADES[i], fraction * part / whole]);
  }
}

export const USE_GRADES = ['poor', 'ok', 'ideal'];

/** @param {RunData} run */
export function runName(run) {
  return run.runCount > 1 ? `Group ${run.number}` : `Run ${run.number}`;
}
