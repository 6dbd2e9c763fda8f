// The stacks of the page's samples, and the paths of functions that they stand for. There may be
// a million, so they are columns of numbers. Row 0 is the root, and a parent precedes its children.
import { PackedNumbers } from './packed.js';

/**
 * @typedef {object} CodeFrame
 * @property {number} symbol
 * @property {string} file its base name
 * @property {number} line
 */

/**
 * The rows depth first, and for each row the position after its last descendant.
 * @param {Int32Array} parents
 */
export function depthFirst(parents) {
  const sizes = new Int32Array(parents.length).fill(1);
  for (let id = parents.length - 1; id > 0; id--) sizes[parents[id]] += sizes[id];
  const order = new Int32Array(parents.length);
  // Until all its children have their places, a row's end is the place of the next.
  const ends = new Int32Array(parents.length).fill(1);
  for (let id = 1; id < parents.length; id++) {
    const position = ends[parents[id]];
    ends[parents[id]] += sizes[id];
    order[position] = id;
    ends[id] = position + 1;
  }
  return { order, ends };
}

/**
 * Adds each row's value to those of its ancestors.
 * @param {Int32Array} parents
 * @param {Float64Array} values
 */
export function withDescendants(parents, values) {
  const totals = values.slice();
  for (let id = parents.length - 1; id > 0; id--) totals[parents[id]] += totals[id];
  return totals;
}

/** Stacks that differ only in addresses are one path. */
export class CallPaths {
  /**
   * @param {Stacks} stacks
   * @param {number} symbolCount
   */
  constructor({ parents, locations, frames }, symbolCount) {
    const most = locations.reduce((sum, location) => sum + frames[location].length, 0);
    const slots = new Int32Array(2 ** Math.ceil(Math.log2(2 * most)));
    const callers = new Int32Array(most);
    const symbols = new Int32Array(most).fill(-1);
    let count = 1;
    /** @type {(caller: number, symbol: number) => number} */
    const callee = (caller, symbol) => {
      const hash = Math.imul(caller ^ Math.imul(symbol, 0x9e3779b1), 0x85ebca6b);
      for (let slot = hash ^ (hash >>> 15); ; slot++) {
        const path = slots[slot &= slots.length - 1];
        if (path && callers[path] === caller && symbols[path] === symbol) return path;
        if (path) continue;
        callers[count] = caller;
        symbols[count] = symbol;
        slots[slot] = count;
        return count++;
      }
    };
    this.ofStack = new Int32Array(parents.length);
    for (let stack = 1; stack < parents.length; stack++) {
      let path = this.ofStack[parents[stack]];
      for (const { symbol } of frames[locations[stack]]) path = callee(path, symbol);
      this.ofStack[stack] = path;
    }
    this.parents = callers.subarray(0, count);
    this.symbols = symbols.subarray(0, count);
    this.symbolCount = symbolCount;
    const { order, ends } = depthFirst(this.parents);
    this.order = order;
    this.ends = ends;
    /** A total counts recursion once: only where the function is not among its own callers. */
    this.isOutermost = new Uint8Array(count);
    const coveredUntil = new Int32Array(symbolCount);
    for (let position = 1; position < count; position++) {
      const path = order[position];
      if (position < coveredUntil[symbols[path]]) continue;
      coveredUntil[symbols[path]] = ends[path];
      this.isOutermost[path] = 1;
    }
  }
}

export class Stacks {
  /** @param {StacksData} data */
  constructor(data) {
    const places = new PackedNumbers(data.locations);
    /** @type {CodeFrame[][]} by location: the real function, then those inlined there */
    this.frames = [];
    for (let location = 0; location < data.locationCount; location++) {
      const chain = [];
      for (let left = places.next(); left; left--) {
        chain.push({ symbol: places.next(), file: data.files[places.next()], line: places.next() });
      }
      this.frames.push(chain);
    }
    const steps = new PackedNumbers(data.origins);
    let origin = 0;
    /** By location: its id in the result. */
    this.origins = this.frames.map((_, location) => location && (origin += steps.nextSigned()));
    const links = new PackedNumbers(data.links);
    this.parents = new Int32Array(data.count);
    this.locations = new Int32Array(data.count);
    for (let stack = 1; stack < data.count; stack++) {
      this.parents[stack] = stack - links.next();
      this.locations[stack] = links.next();
    }
    const { order, ends } = depthFirst(this.parents);
    this.order = order;
    this.ends = ends;
  }

  symbolsWithLines() {
    return new Set(this.frames.flat().filter(({ file, line }) => file && line)
      .map(({ symbol }) => symbol));
  }
}
