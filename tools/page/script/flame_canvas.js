// Draws the part of a flame graph that is in sight, callers above their callees.
import { el } from './dom.js';
import { splitFolders } from './format.js';
import { pathTo } from './tree.js';

/** @import { Frame } from './tree.js' */

const FLAME_ROW_HEIGHT = 20;
const LEAST_PIXELS = 0.4;
const LABEL_PADDING = 5;
const CALLERS_IN_SIGHT = 2; // above a frame that was zoomed to

/**
 * @typedef {object} Paint
 * @property {string} colour the name of a CSS variable
 * @property {number} strength from 0 to 1; the rest is the neutral colour
 */

export class FlameCanvas {
  /**
   * @param {Frame[]} frames
   * @param {(frame: Frame) => Paint} paintOf
   * @param {() => void} onResize which may have changed the zoom
   */
  constructor(frames, paintOf, onResize) {
    this.frames = frames;
    this.paintOf = paintOf;
    this.lefts = new Float64Array(frames.length);
    this.widths = new Float64Array(frames.length);
    this.zoomed = frames[0];
    this.selected = frames[0];
    /** @type {Set<Frame> | null} */
    this.matches = null;
    /** @type {{frame: Frame, x: number, width: number}[][]} by depth */
    this.rows = [];
    this.canvas = el('canvas');
    this.sheet = el('div', {}, this.canvas);
    this.element = el('div', {
      class: 'flame', tabindex: 0, role: 'application', 'aria-label': 'Flame graph',
      'aria-describedby': 'flame-status', 'data-focus': '',
    }, this.sheet);
    this.element.addEventListener('scroll', () => this.draw());
    this.canvas.addEventListener('repaint', () => this.draw());
    new ResizeObserver(() => {
      this.select(this.selected, true);
      onResize();
    }).observe(this.element);
  }

  /**
   * Widths add up magnitudes, so that negative values do not cancel their neighbours.
   * @param {number[]} totals by frame
   */
  measure(totals) {
    for (const frame of [...this.frames].reverse()) {
      const rest = frame.children.reduce((left, child) => left - totals[child.index],
        totals[frame.index]);
      this.widths[frame.index] = frame.children.reduce(
        (sum, child) => sum + this.widths[child.index], Math.abs(rest));
    }
    for (const frame of this.frames) {
      let left = this.lefts[frame.index];
      for (const child of frame.children) {
        this.lefts[child.index] = left;
        left += this.widths[child.index];
      }
    }
  }

  /**
   * @param {Frame} frame
   * @param {Frame} selected
   */
  zoom(frame, selected) {
    this.zoomed = frame;
    this.select(selected, true);
  }

  /**
   * Selects a frame and brings it into sight, zooming if it must.
   * @param {Frame} frame
   * @param {boolean} [isStale] the zoom or the size has changed
   */
  select(frame, isStale = false) {
    this.selected = frame;
    if (!this.element.clientWidth) return;
    if (isStale) this.arrange();
    if (!this.boxOf(frame)) {
      const pixels = this.widths[frame.index] * this.element.clientWidth;
      this.zoomed = pathTo(frame).find((above) => pixels / this.widths[above.index] > 8) ?? frame;
      this.arrange();
    }
    const { scrollTop, clientHeight } = this.element;
    const top = frame.depth * FLAME_ROW_HEIGHT;
    if (top < scrollTop) this.element.scrollTop = top;
    else if (top + FLAME_ROW_HEIGHT > scrollTop + clientHeight) {
      this.element.scrollTop = top - clientHeight / 2;
    }
    this.draw();
  }

  /** @param {Frame} frame */
  boxOf(frame) {
    return this.rows[frame.depth]?.find((box) => box.frame === frame);
  }

  arrange() {
    const full = this.element.clientWidth;
    const scale = full / this.widths[this.zoomed.index];
    const origin = this.lefts[this.zoomed.index];
    this.rows = pathTo(this.zoomed).map((frame) => [{ frame, x: 0, width: full }]);
    for (;;) {
      const row = this.rows[this.rows.length - 1]
        .flatMap((box) => box.frame.children)
        .filter((frame) => this.widths[frame.index] * scale >= LEAST_PIXELS)
        .map((frame) => ({
          frame,
          x: (this.lefts[frame.index] - origin) * scale,
          width: this.widths[frame.index] * scale,
        }));
      if (!row.length) break;
      this.rows.push(row);
    }
    this.sheet.style.height = `${this.rows.length * FLAME_ROW_HEIGHT}px`;
    this.element.scrollTop = (this.zoomed.depth - CALLERS_IN_SIGHT) * FLAME_ROW_HEIGHT;
  }

  /** @param {MouseEvent} event */
  frameAt(event) {
    const row = this.rows[Math.floor((event.offsetY + this.element.scrollTop) / FLAME_ROW_HEIGHT)];
    return row?.find(({ x, width }) => event.offsetX >= x && event.offsetX < x + width)?.frame;
  }

  draw() {
    const { clientWidth, clientHeight, scrollTop } = this.element;
    const pen = this.canvas.getContext('2d');
    if (!pen || !clientWidth) return;
    const height = Math.min(clientHeight, this.rows.length * FLAME_ROW_HEIGHT);
    this.canvas.width = clientWidth * devicePixelRatio;
    this.canvas.height = height * devicePixelRatio;
    this.canvas.style.height = `${height}px`;
    const style = getComputedStyle(this.canvas);
    /** @type {Record<string, string>} */
    const colours = {};
    /** @param {string} name */
    const colour = (name) => (colours[name] ??= style.getPropertyValue(`--${name}`));
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.translate(0, -scrollTop);
    pen.font = `12px ${style.fontFamily}`;
    const first = Math.floor(scrollTop / FLAME_ROW_HEIGHT);
    for (const row of this.rows.slice(first, first + Math.ceil(height / FLAME_ROW_HEIGHT) + 1)) {
      for (const box of row) this.drawBox(pen, box, colour);
    }
    const marked = this.boxOf(this.selected);
    if (!marked || !this.selected.depth) return;
    pen.strokeStyle = colour('ink');
    pen.lineWidth = 2;
    pen.strokeRect(marked.x + 1, this.selected.depth * FLAME_ROW_HEIGHT + 1,
      Math.max(1, marked.width - 3), FLAME_ROW_HEIGHT - 3);
  }

  /**
   * @param {CanvasRenderingContext2D} pen
   * @param {{frame: Frame, x: number, width: number}} box
   * @param {(name: string) => string} colour
   */
  drawBox(pen, { frame, x, width }, colour) {
    const y = frame.depth * FLAME_ROW_HEIGHT;
    const isMatch = this.matches?.has(frame);
    const isFaded = this.matches ? !isMatch : frame.depth < this.zoomed.depth;
    const paint = isMatch ? { colour: 'accent', strength: 1 } : this.paintOf(frame);
    const inner = width - Math.min(1, width / 4);
    pen.fillStyle = colour('neutral');
    pen.fillRect(x, y, inner, FLAME_ROW_HEIGHT - 1);
    pen.globalAlpha = paint.strength * (isFaded ? 0.25 : 1);
    pen.fillStyle = colour(paint.colour);
    pen.fillRect(x, y, inner, FLAME_ROW_HEIGHT - 1);
    pen.globalAlpha = 1;
    if (width < 28) return;
    pen.fillStyle = colour(isMatch ? 'paper' : isFaded ? 'muted' : 'ink');
    pen.fillText(fitted(pen, frame.symbol.name, width - 2 * LABEL_PADDING), x + LABEL_PADDING,
      y + FLAME_ROW_HEIGHT - 6);
  }
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {string} name
 * @param {number} room in pixels
 */
function fitted(pen, name, room) {
  let text = name.slice(0, room / 2);
  let width = pen.measureText(text).width;
  if (text === name && width <= room) return name;
  const [folders, rest] = splitFolders(name);
  if (folders) return fitted(pen, rest, room);
  let letters = [...text];
  do {
    letters = letters.slice(0, Math.min(letters.length - 1, letters.length * room / width));
    text = `${letters.join('')}…`;
    width = pen.measureText(text).width;
  } while (letters.length && width > room);
  return text;
}
