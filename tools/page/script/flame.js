// A flame graph with its search, its mouse and keys, and the line that describes a frame.
import { parameter, record } from './address.js';
import { button, clamp, el, fill, keyHelp, nameLabel, onKeys, searchBox } from './dom.js';
import { FlameCanvas } from './flame_canvas.js';
import { counted, share } from './format.js';
import { absenceNote, frameAtPath, pathText, pruningNote } from './tree.js';

/** @import { Child } from './dom.js' */
/** @import { Frame } from './tree.js' */

/**
 * @typedef {object} FlameOptions
 * @property {TreeData} tree
 * @property {Frame[]} frames
 * @property {(frame: Frame) => import('./flame_canvas.js').Paint} paintOf
 * @property {(frame: Frame) => string} describe its figures
 * @property {Child[]} tools
 * @property {Named} [wanted] the function to select, if the address names no frame
 * @property {{title: string, open: (frame: Frame) => void}} next where a function leads
 */

export class Flame {
  /** @param {FlameOptions} options */
  constructor(options) {
    this.options = options;
    this.graph = new FlameCanvas(options.frames, options.paintOf, () => this.update());
    /** @type {((name: string) => boolean) | null} */
    this.isWanted = null;
    this.status = el('div', { class: 'status', id: 'flame-status', role: 'status' });
    this.found = el('span', { class: 'muted found', role: 'status' });
    this.reset = button('Reset zoom', () => {
      this.zoom(options.frames[0]);
      this.graph.element.focus();
    });
    this.next = button(options.next.title, () => this.openNext());
    const search = searchBox('Search functions and modules', (isWanted) => {
      this.isWanted = isWanted;
      this.search();
    });
    onKeys(search, { Enter: () => this.selectNextMatch() });
    this.absence = el('div', 'remarks');
    this.element = el('div', 'pane',
      el('div', 'toolbar', search, this.reset, this.found, el('span', 'gap'), options.tools),
      this.absence,
      el('div', 'frame', el('div', 'status-row', this.status, this.next), this.graph.element),
      keyHelp([['↑ ↓ ← →', 'move'], ['Enter', 'or a click zooms'], ['Esc', 'zooms out'],
        ['/', 'search'], ['N', 'next match'], ['O', options.next.title.toLowerCase()]]),
      pruningNote(options.tree));
    this.bindMouse();
    this.bindKeys();
  }

  /**
   * Shows the graph as the address has it.
   * @param {number[]} totals by frame; they give the widths
   */
  show(totals) {
    const { frames, tree, wanted } = this.options;
    /** @param {string} name */
    const named = (name) => {
      const frame = frameAtPath(tree, frames[0], parameter(name));
      return frame && this.byWidth([frame]).at(0);
    };
    this.graph.measure(totals);
    const selected = named('path') ??
      this.byWidth(frames.filter((frame) => frame.symbol === wanted)).at(0);
    const zoomed = named('zoom') ?? frames[0];
    fill(this.absence, [wanted && !selected && absenceNote(wanted, 'has no frame in this graph')]);
    this.graph.zoom(zoomed, selected ?? zoomed);
    this.search();
    this.update();
  }

  /** @param {Frame[]} frames */
  byWidth(frames) {
    const { widths } = this.graph;
    return frames.filter((frame) => widths[frame.index] > 0)
      .sort((a, b) => widths[b.index] - widths[a.index]);
  }

  bindMouse() {
    const { canvas } = this.graph;
    canvas.addEventListener('mousemove', (event) => {
      const frame = this.graph.frameAt(event);
      canvas.style.cursor = frame ? 'pointer' : '';
      this.describe(frame ?? this.graph.selected);
    });
    canvas.addEventListener('mouseleave', () => this.describe(this.graph.selected));
    canvas.addEventListener('click', (event) => this.zoom(this.graph.frameAt(event)));
  }

  bindKeys() {
    const { graph } = this;
    /** @param {number} step */
    const sideways = (step) => {
      const row = graph.rows[graph.selected.depth].map((box) => box.frame);
      this.select(row[clamp(row.indexOf(graph.selected) + step, 0, row.length - 1)]);
    };
    onKeys(graph.element, {
      ArrowUp: () => this.select(graph.selected.parent),
      ArrowDown: () => this.select(this.byWidth(graph.selected.children)[0]),
      ArrowLeft: () => sideways(-1),
      ArrowRight: () => sideways(1),
      Enter: () => this.zoom(graph.selected),
      Escape: () => this.zoom(graph.frames[0]),
      n: () => this.selectNextMatch(),
      o: () => this.openNext(),
    });
  }

  openNext() {
    if (this.graph.selected.depth) this.options.next.open(this.graph.selected);
  }

  /** @param {Frame | undefined} frame */
  zoom(frame) {
    if (!frame) return;
    this.graph.zoom(frame, frame);
    this.takeStep();
  }

  /** @param {Frame | null | undefined} frame */
  select(frame) {
    if (!frame) return;
    this.graph.select(frame);
    this.takeStep('move');
  }

  /** @param {string} [gesture] */
  takeStep(gesture) {
    const { tree } = this.options;
    const { selected, zoomed } = this.graph;
    record({
      symbol: tree.symbol[selected.index],
      path: pathText(tree, selected),
      zoom: pathText(tree, zoomed),
    }, gesture);
    this.update();
  }

  update() {
    const { selected, zoomed } = this.graph;
    this.reset.disabled = !zoomed.depth;
    this.next.disabled = !selected.depth;
    this.describe(selected);
  }

  /** @param {Frame} frame */
  describe(frame) {
    const { name, module } = frame.symbol;
    fill(this.status, [el('strong', { title: name }, nameLabel(name)),
      el('span', 'muted', [module, this.options.describe(frame)].filter(Boolean).join(' · '))]);
  }

  search() {
    const { graph, isWanted } = this;
    const matches = !isWanted ? [] : graph.frames.filter(({ depth, index, symbol }) =>
      depth && graph.widths[index] && [symbol.name, symbol.module].some(isWanted));
    graph.matches = isWanted && new Set(matches);
    graph.draw();
    // A match below another is part of that one's width.
    let covered = 0;
    let outerDepth = Infinity;
    for (const frame of graph.frames) {
      if (frame.depth > outerDepth) continue;
      outerDepth = graph.matches?.has(frame) ? frame.depth : Infinity;
      if (frame.depth === outerDepth) covered += graph.widths[frame.index];
    }
    const bound = this.options.tree.omitted ? 'at least ' : '';
    this.found.textContent = !isWanted ? '' : !matches.length ? 'No frame matches'
      : `${counted(matches.length, 'frame')}, ${bound}${share(covered, graph.widths[0])} of all`;
  }

  selectNextMatch() {
    const matches = this.byWidth([...this.graph.matches ?? []]);
    if (!matches.length) return;
    this.select(matches[(matches.indexOf(this.graph.selected) + 1) % matches.length]);
    this.graph.element.focus();
  }
}
