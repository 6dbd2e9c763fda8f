// A sortable table or tree. Only the rows in sight exist as elements.
import { button, clamp, el, fill, onKeys } from './dom.js';

const GRID_ROW_HEIGHT = 28;
const SPARE_ROWS = 6;
const FREE_INDENTS = 6;

/**
 * @template T
 * @typedef {object} Column
 * @property {string} title
 * @property {string} [help]
 * @property {number} [width] in pixels; the column without one takes the rest
 * @property {boolean} [isText] left-aligned, and sorted upwards first
 * @property {(item: T) => import('./dom.js').Child | import('./dom.js').Child[]} cell
 * @property {(item: T) => number | string} [key]
 */

/**
 * @template T
 * @typedef {object} GridOptions
 * @property {string} label
 * @property {Column<T>[]} columns
 * @property {number} sortBy a column's index
 * @property {(item: T) => T[]} [childrenOf] must give the same items each time
 * @property {(item: T) => boolean} [leadsOn] whether opening its parent opens it too
 * @property {(item: T) => void} [onSelect]
 * @property {(item: T) => void} [onActivate]
 */

/** @template T */
export class Grid {
  /** @param {GridOptions<T>} options */
  constructor(options) {
    this.options = options;
    /** @type {T[]} */
    this.roots = [];
    /** @type {{item: T, depth: number}[]} */
    this.rows = [];
    /** @type {Set<T>} */
    this.opened = new Set();
    this.position = 0;
    this.sortBy = options.sortBy;
    this.isRising = Boolean(options.columns[options.sortBy].isText);
    this.headers = options.columns.map((column, index) => this.header(column, index));
    this.body = el('tbody');
    this.table = el('table', {
      role: options.childrenOf ? 'treegrid' : 'grid', 'aria-label': options.label, tabindex: 0,
      'data-focus': '',
    }, el('thead', {}, el('tr', {}, this.headers)), this.body);
    this.table.style.minWidth =
      `${options.columns.reduce((sum, column) => sum + (column.width ?? 240), 0)}px`;
    this.element = el('div', 'grid', this.table);
    this.element.addEventListener('scroll', () => this.draw());
    // Focus would scroll the tall table to its top.
    this.body.addEventListener('mousedown', (event) => {
      event.preventDefault();
      this.table.focus({ preventScroll: true });
    });
    new ResizeObserver(() => this.reveal()).observe(this.element);
    this.bindKeys();
  }

  /**
   * @param {Column<T>} column
   * @param {number} index
   */
  header(column, index) {
    const sort = () => {
      this.isRising = index === this.sortBy ? !this.isRising : Boolean(column.isText);
      this.sortBy = index;
      this.show(this.roots);
    };
    const cell = el('th', { class: column.isText ? 'text' : 'figure', title: column.help },
      column.key ? button(column.title, sort) : column.title);
    if (column.width) cell.style.width = `${column.width}px`;
    return cell;
  }

  bindKeys() {
    const page = () => Math.floor(this.element.clientHeight / GRID_ROW_HEIGHT) - 2;
    onKeys(this.table, {
      ArrowDown: () => this.select(this.position + 1),
      ArrowUp: () => this.select(this.position - 1),
      PageDown: () => this.select(this.position + page()),
      PageUp: () => this.select(this.position - page()),
      Home: () => this.select(0),
      End: () => this.select(this.rows.length - 1),
      ArrowRight: () => this.stepIn(),
      ArrowLeft: () => this.stepOut(),
      Enter: () => this.activate(),
    });
  }

  /**
   * @param {T[]} roots
   * @param {T} [wanted] the item to select
   */
  show(roots, wanted) {
    this.roots = roots;
    this.headers.forEach((header, index) => header.setAttribute('aria-sort',
      index !== this.sortBy ? 'none' : this.isRising ? 'ascending' : 'descending'));
    this.flatten();
    this.select(this.rows.findIndex((row) => row.item === wanted));
  }

  /** @param {T} item */
  childrenOf(item) {
    return this.options.childrenOf?.(item) ?? [];
  }

  flatten() {
    const key = this.options.columns[this.sortBy].key ?? (() => 0);
    const direction = this.isRising ? 1 : -1;
    /** @type {{item: T, depth: number}[]} */
    const pending = [];
    /** @type {(items: T[], depth: number) => void} */
    const push = (items, depth) => items
      .map((item) => ({ item, depth, rank: key(item) }))
      .sort((a, b) => direction * (Number(a.rank > b.rank) - Number(a.rank < b.rank)))
      .reverse()
      .forEach((row) => pending.push(row));
    this.rows = [];
    push(this.roots, 0);
    for (let row = pending.pop(); row; row = pending.pop()) {
      this.rows.push(row);
      if (this.opened.has(row.item)) push(this.childrenOf(row.item), row.depth + 1);
    }
    this.table.setAttribute('aria-rowcount', String(this.rows.length + 1));
  }

  /**
   * Opens an item, and goes on along the callers or callees that hold most of it.
   * @param {T | undefined} item
   */
  open(item) {
    for (let steps = 0; item && steps < 16; steps++) {
      this.opened.add(item);
      item = this.childrenOf(item).find((child) => this.options.leadsOn?.(child));
    }
  }

  toggle() {
    const { item } = this.rows[this.position];
    if (!this.opened.delete(item)) this.open(item);
    this.show(this.roots, item);
  }

  stepIn() {
    const row = this.rows[this.position];
    if (!row || !this.childrenOf(row.item).length) return;
    if (this.opened.has(row.item)) this.select(this.position + 1);
    else this.toggle();
  }

  stepOut() {
    const row = this.rows[this.position];
    if (!row) return;
    if (this.opened.has(row.item) && this.childrenOf(row.item).length) this.toggle();
    else if (row.depth) {
      this.select(this.rows.slice(0, this.position).map((above) => above.depth)
        .lastIndexOf(row.depth - 1));
    }
  }

  activate() {
    if (this.rows.length) this.options.onActivate?.(this.rows[this.position].item);
  }

  /** @param {number} position */
  select(position) {
    this.position = clamp(position, 0, this.rows.length - 1);
    this.reveal();
    if (this.rows.length) this.options.onSelect?.(this.rows[this.position].item);
  }

  reveal() {
    const top = this.position * GRID_ROW_HEIGHT;
    const { clientHeight, scrollTop } = this.element;
    this.draw();
    if (!clientHeight) return;
    const lowest = top + 2.5 * GRID_ROW_HEIGHT - clientHeight;
    const isFar = scrollTop < lowest - clientHeight / 4;
    this.element.scrollTop = isFar ? top - clientHeight / 3 : clamp(scrollTop, lowest, top);
    if (this.element.scrollTop !== scrollTop) this.draw();
  }

  draw() {
    const count = Math.ceil(innerHeight / GRID_ROW_HEIGHT) + 2 * SPARE_ROWS;
    const first = clamp(Math.floor(this.element.scrollTop / GRID_ROW_HEIGHT) - SPARE_ROWS, 0,
      this.rows.length - count);
    const rows = this.rows.slice(first, first + count);
    // Far down a deep stack, the indentation starts over so that names stay in sight.
    const outdent = Math.max(0, Math.min(...rows.map((row) => row.depth)) - FREE_INDENTS);
    /** @param {number} rowCount */
    const spacer = (rowCount) => {
      const row = el('tr', { 'aria-hidden': 'true' });
      row.style.height = `${rowCount * GRID_ROW_HEIGHT}px`;
      return row;
    };
    fill(this.body, [
      spacer(first),
      ...rows.map((_, i) => this.drawRow(first + i, outdent)),
      spacer(this.rows.length - first - rows.length),
      !rows.length && el('tr', {}, el('td', 'muted', 'Nothing matches.')),
    ]);
    this.table.setAttribute('aria-activedescendant', `row-${this.position}`);
  }

  /**
   * @param {number} position
   * @param {number} outdent
   */
  drawRow(position, outdent) {
    const { item, depth } = this.rows[position];
    const isTree = Boolean(this.options.childrenOf);
    const cells = this.options.columns.map((column) => {
      const cell = el('td', column.isText ? 'text' : 'figure', column.cell(item));
      if (column.isText) cell.title = cell.textContent ?? '';
      return cell;
    });
    const twisty = el('span', 'twisty');
    twisty.style.marginLeft = `${(depth - outdent) * 10}px`;
    if (isTree) cells[0].prepend(twisty);
    const canOpen = this.childrenOf(item).length > 0;
    const row = el('tr', {
      id: `row-${position}`,
      'aria-rowindex': position + 2,
      'aria-level': isTree ? depth + 1 : undefined,
      'aria-expanded': canOpen ? String(this.opened.has(item)) : undefined,
      'aria-selected': String(position === this.position),
    }, cells);
    row.addEventListener('click', (event) => {
      this.select(position);
      if (event.target === twisty && canOpen) this.toggle();
      else if (event.detail === 2) this.activate();
    });
    return row;
  }
}
