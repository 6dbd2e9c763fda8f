// A sortable table or tree. Only the rows in sight exist as elements. The address keeps its order,
// its selected row and its open ones.
import { parameter, record } from './address.js';
import { clamp, el, fill, onKeys, searchBox } from './dom.js';
import { GridColumns } from './grid_columns.js';

const GRID_ROW_HEIGHT = 28;
const SPARE_ROWS = 6;
const INDENT = 10;
const INDENTED_SHARE = 0.3; // of the names' column, at most

/**
 * @template T
 * @typedef {import('./grid_columns.js').Column<T>} Column
 */

/**
 * @template T
 * @typedef {object} GridOptions
 * @property {string} label
 * @property {string} [name] sets its parameters in the address apart from those of other grids
 * @property {Column<T>[]} columns
 * @property {number} sortBy a column's index
 * @property {(item: T) => number} [idOf] tells an item from its siblings, in the address
 * @property {(item: T) => number} [symbolOf] the function that other views then open at
 * @property {(item: T) => T[]} [childrenOf] must give the same items each time
 * @property {(item: T) => boolean} [leadsOn] whether opening its parent opens it too
 * @property {(item: T | undefined) => void} [onSelect]
 * @property {(item: T) => void} [onActivate]
 */

/** @template T */
export class Grid {
  /** @param {GridOptions<T>} options */
  constructor(options) {
    this.options = options;
    /** @type {T[]} */
    this.roots = [];
    /** @type {(root: T) => boolean} */
    this.passes = () => true;
    /** @type {{item: T, depth: number}[]} */
    this.rows = [];
    /** @type {Set<T>} */
    this.opened = new Set();
    /**
     * What the user selected. Until then the first row stands in, whichever that is.
     * @type {T | null | undefined}
     */
    this.chosen = undefined;
    this.position = -1;
    this.columns = new GridColumns(options.columns, options.columns[options.sortBy], () => {
      this.refresh();
      record({ [this.nameOf('sort')]: this.columns.order() });
    });
    this.body = el('tbody');
    this.table = el('table', {
      role: options.childrenOf ? 'treegrid' : 'grid', 'aria-label': options.label, tabindex: 0,
      'data-focus': '',
    }, el('thead', {}, this.columns.element), this.body);
    this.element = el('div', 'grid', this.table);
    this.element.addEventListener('scroll', () => this.draw());
    // Focus would scroll the tall table to its top.
    this.body.addEventListener('mousedown', (event) => {
      event.preventDefault();
      this.table.focus({ preventScroll: true });
    });
    new ResizeObserver(() => {
      this.table.style.minWidth = `${this.columns.fit(this.element.clientWidth)}px`;
      this.reveal();
    }).observe(this.element, { box: 'border-box' });
    this.bindKeys();
  }

  bindKeys() {
    const page = () => Math.floor(this.element.clientHeight / GRID_ROW_HEIGHT) - 2;
    onKeys(this.table, {
      ArrowDown: () => this.move(this.position + 1),
      ArrowUp: () => this.move(this.position - 1),
      PageDown: () => this.move(this.position + page()),
      PageUp: () => this.move(this.position - page()),
      Home: () => this.move(0),
      End: () => this.move(this.rows.length - 1),
      ArrowRight: () => this.stepIn(),
      ArrowLeft: () => this.stepOut(),
      Enter: () => this.activate(),
    });
  }

  /**
   * Shows items as the address has them.
   * @param {T[]} roots
   * @param {T | null} [wanted] the item to select if the address names none; null for no row
   */
  show(roots, wanted) {
    this.roots = roots;
    this.columns.setOrder(parameter(this.nameOf('sort')));
    this.chosen = this.readRows() ?? wanted;
    this.refresh();
  }

  /**
   * A box that filters the roots. Make it before `show`.
   * @param {string} label
   * @param {(root: T) => string[]} textsOf
   */
  filterBox(label, textsOf) {
    return searchBox(label, (isWanted) => {
      this.passes = (root) => !isWanted || textsOf(root).some(isWanted);
      this.refresh();
      return this.chosen ? {} : this.rowParameters();
    });
  }

  // ---- The address ----

  /** @param {'sort' | 'path' | 'open' | 'row'} kind */
  nameOf(kind) {
    return this.options.name ? `${this.options.name}-${kind}` : kind;
  }

  /**
   * The items that ids lead through. Each id goes down to a child, and an empty one back up.
   * @param {string} ids
   */
  follow(ids) {
    /** @type {(T | undefined)[]} */
    const path = [];
    return ids.split('.').flatMap((id) => {
      if (!id) {
        path.pop();
        return [];
      }
      const above = path.at(-1);
      const items = !path.length ? this.roots : above ? this.childrenOf(above) : [];
      path.push(items.find((item) => String(this.options.idOf?.(item)) === id));
      return path.slice(-1);
    });
  }

  /** Opens the rows that the address names, and returns the one that it selects. */
  readRows() {
    const path = this.follow(parameter(this.nameOf('path')));
    const item = path.pop();
    if (!item) return undefined;
    const opened = [...path, ...this.follow(parameter(this.nameOf('open')))];
    this.opened = new Set(opened.filter((other) => other !== undefined));
    return item;
  }

  /** @returns {import('./address.js').Change} */
  rowParameters() {
    const { idOf, symbolOf } = this.options;
    if (!idOf) return {};
    /** @type {number[]} */
    const path = [];
    for (const { item, depth } of this.chosen ? this.rows.slice(0, this.position + 1) : []) {
      path.splice(depth, Infinity, idOf(item));
    }
    const opened = this.rows.filter(({ item }) => this.isOpen(item));
    const ids = opened.map(({ item, depth }, i) =>
      '.'.repeat(i && opened[i - 1].depth + 1 - depth) + idOf(item));
    return {
      symbol: symbolOf && (this.chosen ? symbolOf(this.chosen) : -1),
      [this.nameOf('path')]: path.join('.'),
      [this.nameOf('open')]: this.chosen && opened.length >= path.length ? ids.join('.') : '',
    };
  }

  // ---- Rows ----

  /** @param {T} item */
  childrenOf(item) {
    return this.options.childrenOf?.(item) ?? [];
  }

  /** @param {T} item */
  isOpen(item) {
    return this.opened.has(item) && this.childrenOf(item).length > 0;
  }

  refresh() {
    /** @type {{item: T, depth: number}[]} */
    const pending = [];
    /** @type {(items: T[], depth: number) => void} */
    const push = (items, depth) =>
      this.columns.sorted(items).reverse().forEach((item) => pending.push({ item, depth }));
    this.rows = [];
    push(this.roots.filter(this.passes), 0);
    for (let row = pending.pop(); row; row = pending.pop()) {
      this.rows.push(row);
      if (this.opened.has(row.item)) push(this.childrenOf(row.item), row.depth + 1);
    }
    this.table.setAttribute('aria-rowcount', String(this.rows.length + 1));
    const position = this.rows.findIndex((row) => row.item === this.chosen);
    if (this.chosen && position < 0) this.chosen = undefined;
    this.highlight(this.chosen === undefined ? 0 : position);
  }

  /**
   * Opens an item, and goes on along the callers or callees that hold most of it.
   * @param {T | null | undefined} item
   */
  open(item) {
    for (let steps = 0; item && steps < 16; steps++) {
      this.opened.add(item);
      item = this.childrenOf(item).find((child) => this.options.leadsOn?.(child));
    }
  }

  /** @param {number} position */
  toggle(position) {
    this.chosen = this.rows[position].item;
    if (!this.opened.delete(this.chosen)) this.open(this.chosen);
    this.refresh();
    record(this.rowParameters());
  }

  stepIn() {
    const row = this.rows[this.position];
    if (!row || !this.childrenOf(row.item).length) return;
    if (this.opened.has(row.item)) this.move(this.position + 1);
    else this.toggle(this.position);
  }

  stepOut() {
    const row = this.rows[this.position];
    if (!row) return;
    if (this.isOpen(row.item)) this.toggle(this.position);
    else if (row.depth) {
      this.move(this.rows.slice(0, this.position).map((above) => above.depth)
        .lastIndexOf(row.depth - 1));
    }
  }

  activate() {
    const row = this.rows[this.position];
    if (row) this.options.onActivate?.(row.item);
  }

  /** @param {number} position */
  move(position) {
    if (this.rows.length) this.select(clamp(position, 0, this.rows.length - 1), 'move');
  }

  /**
   * @param {number} position
   * @param {string} [gesture]
   */
  select(position, gesture) {
    this.chosen = this.rows[position].item;
    this.position = position;
    record(this.rowParameters(), gesture);
    this.highlight(position);
  }

  /** @param {number} position */
  highlight(position) {
    this.position = position;
    this.reveal();
    this.options.onSelect?.(this.rows[position]?.item);
  }

  // ---- Drawing ----

  reveal() {
    const top = this.position * GRID_ROW_HEIGHT;
    const { clientHeight, scrollTop } = this.element;
    this.draw();
    if (!clientHeight) return;
    const lowest = top + 2.5 * GRID_ROW_HEIGHT - clientHeight;
    const isFar = scrollTop < lowest - clientHeight / 4 || scrollTop > top + clientHeight;
    this.element.scrollTop = isFar ? top - clientHeight / 3 : clamp(scrollTop, lowest, top);
    if (this.element.scrollTop !== scrollTop) this.draw();
  }

  /**
   * The indentation of a depth. Far down a deep stack, only the depths in sight take room, and
   * less of it, so that the names can be read.
   * @returns {(depth: number) => number}
   */
  indentation() {
    const { scrollTop, clientHeight } = this.element;
    const inSight = this.rows.slice(Math.floor(scrollTop / GRID_ROW_HEIGHT),
      Math.ceil((scrollTop + clientHeight) / GRID_ROW_HEIGHT));
    const depths = [...new Set(inSight.map((row) => row.depth))];
    const room = INDENTED_SHARE * this.columns.nameWidth;
    if (Math.max(...depths) * INDENT <= room) return (depth) => Math.min(room, depth * INDENT);
    const step = Math.min(INDENT, room / depths.length);
    return (depth) => step * depths.filter((other) => other < depth).length;
  }

  draw() {
    const count = Math.ceil(innerHeight / GRID_ROW_HEIGHT) + 2 * SPARE_ROWS;
    const first = clamp(Math.floor(this.element.scrollTop / GRID_ROW_HEIGHT) - SPARE_ROWS, 0,
      this.rows.length - count);
    const rows = this.rows.slice(first, first + count);
    const indentOf = this.indentation();
    /** @param {number} rowCount */
    const spacer = (rowCount) => {
      const row = el('tr', { 'aria-hidden': 'true' });
      row.style.height = `${rowCount * GRID_ROW_HEIGHT}px`;
      return row;
    };
    fill(this.body, [
      spacer(first),
      ...rows.map((row, i) => this.drawRow(first + i, indentOf(row.depth))),
      spacer(this.rows.length - first - rows.length),
      !rows.length && el('tr', {}, el('td', 'muted', 'Nothing matches.')),
    ]);
    this.table.setAttribute('aria-activedescendant', `${this.nameOf('row')}-${this.position}`);
  }

  /**
   * @param {number} position
   * @param {number} indent in pixels
   */
  drawRow(position, indent) {
    const { item, depth } = this.rows[position];
    const isTree = Boolean(this.options.childrenOf);
    const cells = this.columns.shown.map((column) => {
      const cell = el('td', column.isText ? 'text' : 'figure', column.cell(item));
      if (column.isText) cell.title = cell.textContent ?? '';
      return cell;
    });
    const twisty = el('span', 'twisty');
    twisty.style.marginLeft = `${indent}px`;
    if (isTree) cells[0].prepend(twisty);
    const canOpen = this.childrenOf(item).length > 0;
    const row = el('tr', {
      id: `${this.nameOf('row')}-${position}`,
      'aria-rowindex': position + 2,
      'aria-level': isTree ? depth + 1 : undefined,
      'aria-expanded': canOpen ? String(this.opened.has(item)) : undefined,
      'aria-selected': String(position === this.position),
    }, cells);
    row.addEventListener('click', (event) => {
      if (event.target === twisty && canOpen) this.toggle(position);
      else if (event.detail === 2) this.activate();
      else this.select(position);
    });
    return row;
  }
}
