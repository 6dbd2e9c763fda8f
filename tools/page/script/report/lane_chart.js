// Draws the time line's axis and lanes.
import { el, placed, svg } from '../dom.js';
import { duration, peak, roundStep, tick } from '../format.js';
import { binByFunction, binByState, THREAD_STATES } from './lanes.js';

/** @import { Bins, Lane } from './lanes.js' */
/** @import { Profile } from './profile.js' */
/** @import { Samples, Stretch } from './samples.js' */

const SPAN_DEPTHS = 4;
const COLOURED_FUNCTIONS = 5;
// The lanes' names and the card beside them take about half of the window.
const WINDOW_PIXELS_FOR_A_LABEL = 150;
const LEAST_LABELS = 5;

/**
 * The selection's hottest functions, by colour. One that is hot in the whole event keeps its own.
 * @param {Profile} profile
 */
function colouredSymbols({ event, whole }) {
  const [hottest, usual] = [event, whole].map(({ functions }) =>
    functions.slice(0, COLOURED_FUNCTIONS).filter((row) => row.self > 0).map((row) => row.symbol));
  const newcomers = hottest.filter((symbol) => !usual.includes(symbol));
  return Array.from({ length: COLOURED_FUNCTIONS }, (_, i) =>
    (hottest.includes(usual[i]) ? usual[i] : newcomers.shift() ?? usual[i] ?? -1));
}

export class LaneChart {
  /**
   * @param {Profile} profile
   * @param {Samples} samples
   * @param {Lane[]} lanes
   * @param {Bins} bins
   */
  constructor(profile, samples, lanes, bins) {
    const { tickNs, scales } = samples.data;
    const { unit } = profile.event;
    this.bins = bins;
    this.tickNs = tickNs;
    this.showsStates = unit.dimension === 'time' &&
      lanes.some((lane) => lane.tracks.some((track) => THREAD_STATES.includes(track.labels.state)));
    this.symbols = this.showsStates ? [] : colouredSymbols(profile);
    this.colours = this.showsStates
      ? THREAD_STATES : [...this.symbols.map((_, i) => `series${i}`), 'other'];
    const seriesOfSymbol = new Uint8Array(profile.report.symbols.length).fill(this.symbols.length);
    this.symbols.forEach((symbol, series) => seriesOfSymbol.fill(series, symbol, symbol + 1));
    const valueOfTick = tickNs / unit.size * 10 ** scales[profile.index];
    /** By lane, and then by bin and series. */
    this.values = lanes.map((lane) => (this.showsStates
      ? binByState(samples, lane, bins, valueOfTick)
      : binByFunction(samples, lane, bins, seriesOfSymbol, this.colours.length)));
    const peaks = lanes.map((_, lane) =>
      peak(Array.from({ length: bins.count }, (__, bin) => this.sumAt(lane, bin))));
    /** The value of a full bar. Where bars show states, each lane has its own. */
    this.top = peak(peaks.filter((_, lane) => lanes[lane].condition));
    this.tops = lanes.map(({ tracks }, lane) => {
      if (!this.showsStates) return Math.max(this.top, peaks[lane]);
      const threads = new Set(tracks.map(({ run, tid }) => `${run} ${tid}`));
      const isOneThread = threads.size === 1 && tracks[0].tid >= 0;
      return isOneThread ? valueOfTick * bins.ticks : peaks[lane];
    });
  }

  /**
   * @param {number} lane
   * @param {number} bin
   */
  partsAt(lane, bin) {
    return this.values[lane].subarray(bin * this.colours.length, (bin + 1) * this.colours.length);
  }

  /**
   * @param {number} lane
   * @param {number} bin
   */
  sumAt(lane, bin) {
    return this.partsAt(lane, bin).reduce((sum, part) => sum + part, 0);
  }

  /**
   * Where a stretch lies, in fractions of a lane.
   * @param {Stretch} stretch
   */
  placeOf({ from, to }) {
    const [left, right] = [from, to].map((end) =>
      Math.max(0, Math.min(1, (end - this.bins.from) / (this.bins.to - this.bins.from))));
    return { left, width: right - left };
  }

  drawAxis() {
    const { from, to } = this.bins;
    const labelCount = Math.max(LEAST_LABELS, innerWidth / WINDOW_PIXELS_FOR_A_LABEL);
    const step = roundStep(to - from, labelCount);
    // Far from the start, a label needs more digits than a duration has.
    const decimals = Math.max(0, Math.ceil(9 - Math.log10(step * this.tickNs) - 1e-9));
    const labels = [];
    for (let at = step * Math.ceil(from / step); at < to - step / 2; at += step) {
      const ns = at * this.tickNs;
      const text =
        to > 100 * step ? `${(ns / 1e9).toFixed(decimals)} s` : tick(ns, to * this.tickNs);
      labels.push(placed(el('span', {}, text), { left: (at - from) / (to - from) }));
    }
    return labels;
  }

  /** @param {number} lane */
  drawBars(lane) {
    const outlines = this.colours.map(() => '');
    for (let bin = 0; bin < this.bins.count; bin++) {
      const top = Math.max(this.tops[lane], this.sumAt(lane, bin));
      let floor = 1;
      this.partsAt(lane, bin).forEach((part, series) => {
        if (part <= 0 || !top) return;
        outlines[series] += `M${bin} ${floor.toFixed(3)}h1v${(-part / top).toFixed(3)}h-1z`;
        floor -= part / top;
      });
    }
    return svg('svg', { viewBox: `0 0 ${this.bins.count} 1`, preserveAspectRatio: 'none' },
      outlines.map((d, series) => d && svg('path', { d, class: this.colours[series] })));
  }

  /**
   * @param {SpanData[]} spans
   * @param {string[]} names
   */
  drawSpans(spans, names) {
    const rows = Array.from({ length: SPAN_DEPTHS }, () => el('div', 'spans'));
    for (const [start, ns, depth, task] of spans) {
      const [from, to] = [start / this.tickNs, (start + ns) / this.tickNs];
      if (to < this.bins.from || from > this.bins.to) continue;
      const place = this.placeOf({ from, to });
      rows[Math.min(depth, SPAN_DEPTHS - 1)].append(placed(el('span', {
        class: `fill${task % 5}`, title: `${names[task]}: ${duration(ns)}`,
      }, place.width > 0.025 && names[task]), place));
    }
    return rows.filter((row) => row.hasChildNodes());
  }
}
