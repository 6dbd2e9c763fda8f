// What each thread did over time, in bins, and its tasks.
import {
  chooser, clamp, el, fill, keyHelp, lacking, legend, note, onKeys, placed, svg,
} from '../dom.js';
import { amount, counted, duration, grouped, peak, roundStep, share, tick } from '../format.js';

/** @import { Profile } from './profile.js' */

const SPAN_DEPTHS = 4;

class Timeline {
  /**
   * @param {Profile} profile
   * @param {TimelineData} data
   */
  constructor(profile, data) {
    this.profile = profile;
    this.data = data;
    this.length = data.binCount * data.binNs;
    this.seriesNames = [
      ...profile.event.series.map((symbol) => profile.report.symbols[symbol].name),
      'other functions'];
    /** The values by lane, bin and series. */
    this.values = data.lanes.map((lane) => this.unpack(lane.events[profile.index]));
    this.sums = this.values.map((bins) =>
      bins.map((parts) => parts.reduce((sum, part) => sum + part, 0)));
    this.lane = 0;
    this.bin = 0;
    this.cursor = el('div', 'cursor');
    this.status = el('div', { class: 'status', role: 'status' });
    const top = peak(this.sums.filter((_, i) => !data.lanes[i].isRest).map(peak));
    this.tracks = data.lanes.map((lane, i) =>
      this.drawTrack(i, lane.isRest ? Math.max(top, peak(this.sums[i])) : top));
    this.lanes = el('div', {
      class: 'lanes', tabindex: 0, role: 'application', 'aria-label': 'Time line', 'data-focus': '',
    }, this.drawAxis(), this.tracks.map((track, i) => el('div', 'lane', this.label(i), track)));
    onKeys(this.lanes, {
      ArrowLeft: () => this.move(0, -1),
      ArrowRight: () => this.move(0, 1),
      PageUp: () => this.move(0, -10),
      PageDown: () => this.move(0, 10),
      Home: () => this.move(0, -data.binCount),
      End: () => this.move(0, data.binCount),
      ArrowUp: () => this.move(-1, 0),
      ArrowDown: () => this.move(1, 0),
    });
    fill(this.status, [el('strong', {}, `${profile.event.name} in bins of ${duration(data.binNs)}`),
      el('span', 'muted', `A full bar is ${amount(profile.event.unit, top)}. Point at one, or use
        the arrow keys, for its functions.`)]);
  }

  /** @param {number[]} cells */
  unpack(cells) {
    const bins = Array.from({ length: this.data.binCount }, () => this.seriesNames.map(() => 0));
    for (let i = 0; i < cells.length; i += 3) bins[cells[i]][cells[i + 1]] = cells[i + 2];
    return bins;
  }

  /** @param {number} series */
  colourOf(series) {
    return series === this.seriesNames.length - 1 ? 'other' : `series${series}`;
  }

  legend() {
    return legend(this.seriesNames.map((name, series) => [this.colourOf(series), name]));
  }

  drawAxis() {
    const step = roundStep(this.length, 10);
    const ticks = Array.from({ length: Math.ceil(this.length / step) }, (_, i) => placed(
      el('span', {}, tick(i * step, this.length)),
      { left: i * step / this.length }));
    return el('div', 'lane axis', el('div'), el('div', 'track', ticks));
  }

  /** @param {number} index */
  label(index) {
    const { name, tid, isRest } = this.data.lanes[index];
    const value = this.sums[index].reduce((sum, part) => sum + part, 0);
    const detail = [!isRest && tid >= 0 && `tid ${tid}`, amount(this.profile.event.unit, value)];
    return el('div', 'status', el('strong', { title: name }, name || 'unnamed'),
      el('span', 'muted', detail.filter(Boolean).join(' · ')));
  }

  /**
   * @param {number} index
   * @param {number} top the value of a full bar
   */
  drawTrack(index, top) {
    const { binCount } = this.data;
    const outlines = this.seriesNames.map(() => '');
    this.values[index].forEach((parts, bin) => {
      let floor = 1;
      parts.forEach((part, series) => {
        if (part <= 0 || !top) return;
        outlines[series] += `M${bin} ${floor}h1v${-part / top}h-1z`;
        floor -= part / top;
      });
    });
    const track = el('div', 'track',
      svg('svg', { viewBox: `0 0 ${binCount} 1`, preserveAspectRatio: 'none' },
        outlines.map((d, series) => d && svg('path', { d, class: this.colourOf(series) }))),
      this.drawSpans(this.data.lanes[index].spans));
    track.addEventListener('mousemove', (event) => {
      const { left, width } = track.getBoundingClientRect();
      this.point(index, Math.floor((event.clientX - left) / width * binCount));
    });
    return track;
  }

  /** @param {SpanData[]} spans */
  drawSpans(spans) {
    const rows = Array.from({ length: SPAN_DEPTHS }, () => el('div', 'spans'));
    for (const [start, length, depth, task] of spans) {
      const name = this.data.tasks[task];
      const width = length / this.length;
      rows[Math.min(depth, SPAN_DEPTHS - 1)].append(placed(el('span', {
        class: `fill${task % 5}`, title: `${name}: ${duration(length)}`,
      }, width > 0.025 && name), { left: start / this.length, width }));
    }
    return rows.filter((row) => row.hasChildNodes());
  }

  /**
   * @param {number} lanes
   * @param {number} bins
   */
  move(lanes, bins) {
    this.point(this.lane + lanes, this.bin + bins);
    this.cursor.scrollIntoView({ block: 'nearest' });
  }

  /**
   * @param {number} lane
   * @param {number} bin
   */
  point(lane, bin) {
    const { binCount, binNs, lanes, tasks } = this.data;
    this.lane = clamp(lane, 0, lanes.length - 1);
    this.bin = clamp(bin, 0, binCount - 1);
    this.tracks[this.lane].append(
      placed(this.cursor, { left: this.bin / binCount, width: 1 / binCount }));
    const from = this.bin * binNs;
    const sum = this.sums[this.lane][this.bin];
    const functions = this.values[this.lane][this.bin].flatMap((part, series) =>
      (part ? `${share(part, sum)} ${this.seriesNames[series]}` : []));
    const running = new Set(lanes[this.lane].spans
      .filter(([start, length]) => start < from + binNs && start + length > from)
      .map((span) => tasks[span[3]]));
    fill(this.status, [
      el('strong', {}, `${lanes[this.lane].name || 'unnamed'}, ${duration(from, this.length)} to ${
        duration(from + binNs, this.length)}: ${amount(this.profile.event.unit, sum)}${
        running.size ? `, in ${[...running].join(', ')}` : ''}`),
      el('span', 'muted', functions.join(' · ') || 'no samples')]);
  }
}

/** @param {Profile} profile */
export function timelineView(profile) {
  const { timelines, omittedTimelines } = profile.report;
  if (!timelines.length) {
    return lacking('This result has no time line', `Its samples are stored as sums: pprof and CSV
      files have no times, and \`rmerge\` drops them. \`rcollect\` keeps them, also with
      \`--repeat\`.`);
  }
  const frame = el('div', 'frame');
  const colours = el('div');
  const remarks = el('div');
  /** @param {number} index */
  function show(index) {
    const data = timelines[index];
    const timeline = new Timeline(profile, data);
    fill(frame, [el('div', 'status-row', timeline.status), timeline.lanes]);
    fill(colours, [timeline.legend()]);
    fill(remarks, [
      data.omittedSpans > 0 && note(`The longest tasks are drawn, which leaves out ${
        grouped(data.omittedSpans)}. \`rreport tasks\` counts all.`),
      omittedTimelines > 0 && note(`This page leaves out ${counted(omittedTimelines, 'run')}.`)]);
  }
  show(0);
  return el('div', 'pane',
    el('div', 'toolbar', timelines.length > 1 &&
      chooser('Run', timelines.map((data) => `Run ${data.number}`), 0, show), colours),
    frame, keyHelp([['← →', 'move in time'], ['↑ ↓', 'change thread']]), remarks);
}
