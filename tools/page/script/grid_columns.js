// A grid's columns: their headers, the one that sorts, and how they share the width.
import { button, clamp, el, fill } from './dom.js';

const LEAST_NAME_WIDTH = 120;
const USUAL_NAME_WIDTH = 240;
const AMPLE_NAME_WIDTH = 340;

/**
 * @template T
 * @typedef {object} Column
 * @property {string} title
 * @property {string} [help]
 * @property {number} [width] in pixels; the column without one takes the rest
 * @property {number} [leastWidth] if it gives way to the one that takes the rest
 * @property {boolean} [isText] left-aligned, and sorted upwards first
 * @property {boolean} [isSpare] where the grid must scroll sideways, it comes after the others
 * @property {(item: T) => import('./dom.js').Child | import('./dom.js').Child[]} cell
 * @property {(item: T) => number | string} [key]
 */

/** @template T */
export class GridColumns {
  /**
   * @param {Column<T>[]} all
   * @param {Column<T>} usualSort
   * @param {() => void} onSort
   */
  constructor(all, usualSort, onSort) {
    this.all = all;
    this.shown = all;
    this.usualSort = usualSort;
    this.sortBy = usualSort;
    this.isRising = Boolean(usualSort.isText);
    this.nameWidth = USUAL_NAME_WIDTH;
    this.headers = new Map(all.map((column) => [column, this.header(column, onSort)]));
    this.element = el('tr', {}, [...this.headers.values()]);
  }

  /**
   * @param {Column<T>} column
   * @param {() => void} onSort
   */
  header(column, onSort) {
    const sort = () => {
      this.sort(column, column === this.sortBy ? !this.isRising : Boolean(column.isText));
      onSort();
    };
    return el('th', { class: column.isText ? 'text' : 'figure', title: column.help },
      column.key ? button(column.title, sort) : column.title);
  }

  /**
   * @param {Column<T>} column
   * @param {boolean} isRising
   */
  sort(column, isRising) {
    this.sortBy = column;
    this.isRising = isRising;
    this.headers.forEach((header, other) => header.setAttribute('aria-sort',
      other !== column ? 'none' : isRising ? 'ascending' : 'descending'));
  }

  /** The order as an address has it, or '' for the usual one. */
  order() {
    const isUsual = this.sortBy === this.usualSort && this.isRising === Boolean(this.sortBy.isText);
    return isUsual ? '' : `${this.isRising ? '' : '-'}${this.sortBy.title}`;
  }

  /** @param {string} order */
  setOrder(order) {
    const column = this.all.find(({ title, key }) => key && [title, `-${title}`].includes(order));
    if (column) this.sort(column, order === column.title);
    else this.sort(this.usualSort, Boolean(this.usualSort.isText));
  }

  /** @param {T[]} items */
  sorted(items) {
    const key = this.sortBy.key ?? (() => 0);
    const direction = this.isRising ? 1 : -1;
    return items.map((item) => ({ item, rank: key(item) }))
      .sort((a, b) => direction * (Number(a.rank > b.rank) - Number(a.rank < b.rank)))
      .map(({ item }) => item);
  }

  /**
   * Arranges the columns for a grid of this width.
   * @param {number} room
   * @returns {number} the width that they need
   */
  fit(room) {
    const widths = new Map(this.all.map((column) => [column, column.width ?? 0]));
    /** @param {Column<T>[]} columns */
    const widthOf = (columns) => columns.reduce((sum, one) => sum + (widths.get(one) ?? 0), 0);
    for (const column of this.all) {
      const { width, leastWidth = width ?? 0 } = column;
      if (!width) continue;
      const given = clamp(width + room - widthOf(this.all) - AMPLE_NAME_WIDTH, leastWidth, width);
      widths.set(column, given);
      this.headers.get(column)?.style.setProperty('width', `${given}px`);
    }
    const needed = this.all.filter((column) => !column.isSpare);
    const rest = room - widthOf(this.all);
    const fits = rest >= USUAL_NAME_WIDTH;
    const shown = fits ? this.all : [...needed, ...this.all.filter((column) => column.isSpare)];
    if (shown.some((column, i) => column !== this.shown[i])) {
      fill(this.element, shown.map((column) => this.headers.get(column)));
    }
    this.shown = shown;
    this.nameWidth = fits ? rest
      : clamp(room - widthOf(needed), LEAST_NAME_WIDTH, Math.max(300, room / 3));
    return fits ? 0 : this.nameWidth + widthOf(this.all);
  }
}
