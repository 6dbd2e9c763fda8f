// What each thread did over time. Here the user selects a stretch, threads and processes.
import { addressOf, go, parameter } from '../address.js';
import {
  button, chooser, clamp, el, fill, keyHelp, lacking, legend, note, onKeys, placed,
} from '../dom.js';
import { amount, duration, grouped, share } from '../format.js';
import { LaneChart } from './lane_chart.js';
import {
  allLanes, binsFor, fewerLanes, leafValues, selectedTasks, THREAD_STATES,
} from './lanes.js';
import { runName } from './profile.js';
import { NO_SELECTION } from './selection.js';

/** @import { Lane } from './lanes.js' */
/** @import { Profile } from './profile.js' */
/** @import { Stretch } from './samples.js' */
/** @import { Selection } from './selection.js' */

const DRAG_PIXELS = 4;
const FUNCTIONS_OF_A_BIN = 5;
const FUNCTIONS_BESIDE = 12;
const CHOOSABLE_RUNS = 200;

/** Each step draws the view anew, and the user's place in it stays. */
const timelinePlace = { lane: 0, tick: 0, isShown: false, anchor: NaN, scrollTop: 0 };

class Timeline {
  /**
   * @param {Profile} profile
   * @param {Selection} selection
   * @param {'thread' | 'process'} kind
   */
  constructor(profile, selection, kind) {
    const { samples } = selection;
    const { firstTick, tickCount } = samples.data;
    this.profile = profile;
    this.selection = selection;
    this.kind = kind;
    this.tasks = selectedTasks(profile.report, selection);
    this.zoom = selection.readStretch('zoom');
    const all = allLanes(selection, profile.index, kind, this.tasks);
    const wanted = parameter('search').trim().toLowerCase();
    const found = all.filter(({ name, condition }) =>
      name.toLowerCase().includes(wanted) || condition?.value === wanted);
    this.lanes = fewerLanes(found, (lane) => this.isPicked(lane),
      kind === 'thread' ? 'threads' : 'processes');
    this.hidesLanes = wanted !== '' || this.lanes.length < all.length;
    this.bins =
      binsFor(samples, this.lanes, this.zoom ?? { from: firstTick, to: firstTick + tickCount });
    this.chart = new LaneChart(profile, samples, this.lanes, this.bins);
    this.cursor = el('div', 'cursor');
    this.status = el('div', { class: 'status', role: 'status' });
    this.tracks = this.lanes.map((lane, i) => el('div', 'track',
      this.chart.drawBars(i), this.chart.drawSpans(lane.spans, this.tasks?.names ?? [])));
    this.axis = el('div', 'track', this.chart.drawAxis());
    const isAnyPicked = selection.of(kind).length > 0;
    this.element = el('div', {
      class: 'lanes', tabindex: 0, role: 'application', 'aria-label': 'Time line', 'data-focus': '',
    }, el('div', 'lane axis', el('div'), this.axis), this.lanes.map((lane, i) =>
      el('div', isAnyPicked && !this.isPicked(lane) ? 'lane left-out' : 'lane',
        this.label(i), this.tracks[i])));
    this.element.style.setProperty('--lanes', String(this.lanes.length));
    this.shade(selection.stretch);
    this.listenToPointer();
    this.listenToKeys();
    this.restorePlace();
  }

  /** @param {Lane} lane */
  isPicked({ condition, tracks }) {
    const picks = this.selection.of(this.kind);
    return condition !== null && picks.length > 0 && (this.selection.has(condition) ||
      tracks.some((track) => this.selection.allows(track, picks)));
  }

  /** @param {number} sum */
  spell(sum) {
    return amount(this.profile.event.unit, this.profile.valueOfSum(sum));
  }

  /**
   * @param {Lane} lane
   * @param {Stretch | null} stretch
   */
  tracksOf({ tracks }, stretch) {
    return stretch ? tracks.map((track) => this.selection.samples.cut(track, stretch)) : tracks;
  }

  /** @param {number} index */
  label(index) {
    const lane = this.lanes[index];
    const { name, condition } = lane;
    const id = condition && condition.value !== name &&
      `${this.kind === 'thread' ? 'tid' : 'pid'} ${condition.value}`;
    const sum = this.selection.samples.sum(this.tracksOf(lane, this.selection.stretch));
    const texts = el('span', 'status', el('strong', { title: name }, name || 'unnamed'),
      el('span', 'muted', [id, this.spell(sum)].filter(Boolean).join(' · ')));
    if (!condition) return texts;
    const box = el('input', { type: 'checkbox', tabindex: -1 });
    box.checked = this.isPicked(lane);
    box.addEventListener('change', () => this.pick(index));
    return el('label', {}, box, texts);
  }

  restorePlace() {
    const { top, showsStates, tickNs } = this.chart;
    const { name } = this.profile.event;
    const isFinest = this.bins.ticks === 1 ? ', the shortest that this page keeps' : '';
    fill(this.status, [
      el('strong', {}, `${name} in bins of ${duration(this.bins.ticks * tickNs)}${isFinest}`),
      el('span', 'muted', `Drag to select a stretch, and tick a ${this.kind} to pick it.${
        showsStates ? '' : ` A full bar is ${this.spell(top)}.`}`)]);
    if (timelinePlace.isShown) this.point(timelinePlace.lane, this.bin());
    queueMicrotask(() => this.element.scrollTo(0, timelinePlace.scrollTop));
  }

  /** The bin under the cursor. */
  bin() {
    const { from, ticks, count } = this.bins;
    return clamp(Math.floor((timelinePlace.tick - from) / ticks), 0, count - 1);
  }

  /**
   * From one bin to another, with both.
   * @param {number} one
   * @param {number} other
   */
  stretchOf(one, other) {
    const { from, ticks } = this.bins;
    const [first, last] = [Math.min(one, other), Math.max(one, other)];
    return { from: from + first * ticks, to: from + (last + 1) * ticks };
  }

  /** @param {Stretch | null} stretch what lies outside it is dimmed */
  shade(stretch) {
    const { left, width } = this.chart.placeOf(stretch ?? this.bins);
    this.element.classList.toggle('has-stretch', stretch !== null);
    this.element.style.setProperty('--from', `${100 * left}%`);
    this.element.style.setProperty('--to', `${100 * (left + width)}%`);
  }

  /**
   * @param {import('../address.js').Change} change
   * @param {string} [gesture]
   */
  step(change, gesture) {
    timelinePlace.scrollTop = this.element.scrollTop;
    this.element.focus({ preventScroll: true });
    go(change, gesture);
  }

  /** @param {number} index */
  pick(index) {
    const lane = this.lanes[index];
    if (!lane?.condition) return;
    timelinePlace.lane = index;
    // It may have been picked by its name, and not by its id.
    const [own = lane.condition] = this.selection.of(this.kind).filter((condition) =>
      lane.tracks.some((track) => this.selection.allows(track, [condition])));
    this.step(this.selection.toggling(own));
  }

  listenToPointer() {
    /** @type {{bin: number, x: number, hasMoved: boolean} | null} */
    let drag = null;
    /** @param {PointerEvent} event */
    const binAt = ({ clientX }) => {
      const { left, width } = this.axis.getBoundingClientRect();
      return clamp(Math.floor((clientX - left) / width * this.bins.count), 0, this.bins.count - 1);
    };
    [this.axis, ...this.tracks].forEach((track, i) => {
      track.addEventListener('pointerdown', (event) => {
        if (event.button !== 0) return;
        timelinePlace.anchor = NaN;
        drag = { bin: binAt(event), x: event.clientX, hasMoved: false };
        track.setPointerCapture(event.pointerId);
        this.point(i - 1, drag.bin);
      });
      track.addEventListener('pointermove', (event) => {
        if (drag) drag.hasMoved ||= Math.abs(event.clientX - drag.x) >= DRAG_PIXELS;
        if (!drag?.hasMoved) return this.point(i - 1, binAt(event));
        const stretch = this.stretchOf(drag.bin, binAt(event));
        this.shade(stretch);
        return fill(this.status, [el('strong', {}, this.selection.describe(stretch))]);
      });
      track.addEventListener('pointerup', (event) => {
        const stretch = drag?.hasMoved && this.stretchOf(drag.bin, binAt(event));
        drag = null;
        if (stretch) this.step({ time: this.selection.spell(stretch) });
      });
      // The browser has taken a touch for scrolling.
      track.addEventListener('pointercancel', () => {
        drag = null;
        this.shade(this.selection.stretch);
      });
    });
    this.element.addEventListener('pointerleave', () => (timelinePlace.isShown = false));
  }

  listenToKeys() {
    let extendsStretch = false;
    /** @type {(lanes: number, bins: number) => () => void} */
    const move = (lanes, bins) => () => {
      const isExtending = extendsStretch && bins !== 0;
      const isNew = Number.isNaN(timelinePlace.anchor);
      timelinePlace.anchor = !isExtending ? NaN : isNew ? this.bin() : timelinePlace.anchor;
      this.point(timelinePlace.lane + lanes, this.bin() + bins);
      this.cursor.scrollIntoView({ block: 'nearest' });
      if (!isExtending) return;
      const stretch = this.stretchOf(timelinePlace.anchor, this.bin());
      this.step({ time: this.selection.spell(stretch) }, `stretch ${timelinePlace.anchor}`);
    };
    const pick = () => this.pick(timelinePlace.lane);
    /** @type {(change: import('../address.js').Change) => () => void} */
    const leave = (change) => () => {
      timelinePlace.anchor = NaN;
      this.step(change);
    };
    this.element.addEventListener('keydown', (event) => (extendsStretch = event.shiftKey));
    onKeys(this.element, {
      ArrowLeft: move(0, -1),
      ArrowRight: move(0, 1),
      PageUp: move(0, -10),
      PageDown: move(0, 10),
      Home: move(0, -this.bins.count),
      End: move(0, this.bins.count),
      ArrowUp: move(-1, 0),
      ArrowDown: move(1, 0),
      ' ': pick,
      Enter: pick,
      '+': leave({ zoom: parameter('time') || parameter('zoom') }),
      '-': leave({ zoom: '' }),
      Escape: leave({ ...NO_SELECTION, where: parameter('where') }),
    });
  }

  /**
   * @param {number} index
   * @param {number} wanted a bin
   */
  point(index, wanted) {
    if (!this.lanes.length) return;
    const bin = clamp(wanted, 0, this.bins.count - 1);
    const stretch = this.stretchOf(bin, bin);
    Object.assign(timelinePlace,
      { lane: clamp(index, 0, this.lanes.length - 1), tick: stretch.from, isShown: true });
    const lane = this.lanes[timelinePlace.lane];
    this.tracks[timelinePlace.lane].append(placed(this.cursor, this.chart.placeOf(stretch)));
    const sum = this.chart.sumAt(timelinePlace.lane, bin);
    const parts = this.chart.showsStates
      ? THREAD_STATES.map((state, i) => [state, this.chart.partsAt(timelinePlace.lane, bin)[i]])
      : leafValues(this.selection.samples, this.tracksOf(lane, stretch))
        .slice(0, FUNCTIONS_OF_A_BIN)
        .map(([symbol, value]) => [this.profile.report.symbols[symbol].name, value]);
    const { tickNs } = this.chart;
    const tasks = new Set(lane.spans
      .filter(([start, ns]) => start < stretch.to * tickNs && start + ns > stretch.from * tickNs)
      .map((span) => this.tasks?.names[span[3]]));
    fill(this.status, [
      el('strong', {}, `${lane.name || 'unnamed'}, ${this.selection.describe(stretch)}${
        this.chart.showsStates ? '' : `: ${this.spell(sum)}`}${
        tasks.size ? `, in ${[...tasks].join(', ')}` : ''}`),
      el('span', 'muted', parts.flatMap(([name, value]) =>
        (value ? `${share(Number(value), sum)} ${name}` : [])).join(' · ') || 'no samples')]);
  }

  filterBox() {
    const label = `Find a ${this.kind} by name or id`;
    const input = el('input', {
      type: 'search', name: 'search', placeholder: label, 'aria-label': label, spellcheck: 'false',
      value: parameter('search'),
    });
    onKeys(input, { Enter: () => this.step({ search: input.value }) });
    input.addEventListener('input', () => input.value || this.step({ search: '' }));
    return input;
  }

  zoomButtons() {
    const { stretch } = this.selection;
    const zoomIn = button('Zoom in', () => this.step({ zoom: parameter('time') }));
    const zoomOut = button('Zoom out', () => this.step({ zoom: '' }));
    zoomIn.disabled = !stretch || parameter('time') === parameter('zoom');
    zoomIn.title = 'Fills the time line with the selected stretch';
    zoomOut.disabled = !this.zoom;
    return [zoomIn, zoomOut];
  }
}

/**
 * @param {Profile} profile
 * @param {LaneChart} chart
 */
function hottestCard(profile, { symbols }) {
  const { functions, value } = profile.event;
  const rows = functions.slice(0, FUNCTIONS_BESIDE).filter((row) => row.self);
  return el('aside', 'card',
    el('h2', {}, profile.isSelection ? 'Hottest in the selection' : 'Hottest functions'),
    !rows.length ? note('No samples.') : el('div', 'hottest-functions', rows.flatMap((row) => [
      el('i', symbols.includes(row.symbol) ? `series${symbols.indexOf(row.symbol)}`
        : symbols.length ? 'other' : ''),
      profile.link(row.symbol, 'bottom-up'),
      el('span', 'figure', profile.figure(row.self)),
      el('span', 'figure muted', share(row.self, value))])),
    el('div', 'toolbar',
      el('a', { class: 'button primary', href: addressOf({ view: 'flame', symbol: -1 }) },
        'Show its flame graph')));
}

/** @param {Selection} selection */
function runChooser(selection) {
  const { runs, isPooled } = selection.samples.data;
  const timed = runs.filter((run) => run.hasTimeline).slice(0, CHOOSABLE_RUNS);
  if (runs.length < 2 || isPooled) return null;
  const shown = selection.usesIds ? timed.indexOf(runs[selection.meetsWhere.indexOf(true)]) : -1;
  const others = selection.of('where').filter(({ key }) => key !== 'run');
  return chooser('Run', ['All, by name', ...timed.map(runName)], shown + 1, (index) => go({
    ...selection.replacing('where', index ? [selection.namingRun(timed[index - 1])] : others),
    thread: '', process: '',
  }));
}

/** @param {Profile} profile */
export function timelineView(profile) {
  const { selection, report } = profile;
  if (report.isTooLargeToSelect) {
    return lacking('This result has too many threads or runs for a time line',
      '`rreport html` picks some with `--where`, `--process` or `--thread`.');
  }
  if (!selection?.samples.data.tickCount) {
    return lacking('This result has no time line', `Its samples are stored as sums: pprof and CSV
      files have no times, and \`rmerge\` drops them. \`rcollect\` keeps them, also with
      \`--repeat\`.`);
  }
  const byProcess = parameter('lanes') === 'process';
  const timeline = new Timeline(profile, selection, byProcess ? 'process' : 'thread');
  const { chart, tasks } = timeline;
  return el('div', 'pane',
    el('div', 'toolbar', runChooser(selection),
      chooser('Lanes', ['Threads', 'Processes'], Number(byProcess),
        (index) => go({ lanes: index ? 'process' : '' })),
      timeline.zoomButtons(), timeline.hidesLanes && timeline.filterBox(), el('span', 'gap'),
      chart.showsStates && legend(THREAD_STATES.map((state) => [state, state]))),
    el('div', 'split',
      el('div', 'frame', el('div', 'status-row', timeline.status), timeline.element),
      hottestCard(profile, chart)),
    keyHelp([['← → ↑ ↓', 'move'], ['Shift ← →', 'select a stretch'], ['Space', 'pick the lane'],
      ['+ −', 'zoom'], ['Esc', 'clear']]),
    chart.showsStates && selection.stretch && note(`A wait counts in the stretch in which it ends,
      as with \`--time\`. A long one is cut into parts of about 0.1 s.`),
    !selection.usesIds && report.tasks.length > 0 && note('Choose a run to see its tasks.'),
    Boolean(tasks?.omitted) && note(`The longest tasks are drawn, which leaves out ${
      grouped(tasks?.omitted ?? 0)}. \`rreport tasks\` counts all.`));
}
