// The samples behind selections. A track is what a user can select apart from time: one event of
// one thread, with its labels. A cell holds the samples of one track, tick of time and stack.
import { PackedNumbers } from './packed.js';
import { CallPaths, Stacks } from './stacks.js';

/**
 * @typedef {object} Track
 * @property {number} event
 * @property {number} run an index into the samples' `runs`
 * @property {boolean} isTimed if not, it counts only while no stretch is selected
 * @property {boolean} isFiller it has the means of independent rows that its run did not measure
 * @property {number} pid -1 if unknown
 * @property {number} tid
 * @property {string} process
 * @property {string} thread
 * @property {Record<string, string>} labels '' for one that it lacks
 * @property {number} first its cells, which come by tick
 * @property {number} end
 */

/** @typedef {{from: number, to: number}} Stretch in ticks; `to` is left out */

const IDLE_MS = 300;

/**
 * @template T
 * @param {() => T} make
 * @returns {() => T}
 */
export function once(make) {
  /** @type {T | undefined} */
  let made;
  return () => (made ??= make());
}

/** @param {SamplesData} data */
function unpackTracks({ tracks, trackCount, texts, labelKeys }) {
  const numbers = new PackedNumbers(tracks);
  let end = 0;
  return Array.from({ length: trackCount }, () => {
    const [event, run, kind] = [numbers.next(), numbers.next(), numbers.next()];
    return {
      event, run, isTimed: kind === 0, isFiller: kind === 2,
      pid: numbers.next() - 1,
      tid: numbers.next() - 1,
      process: texts[numbers.next()],
      thread: texts[numbers.next()],
      labels: Object.fromEntries(labelKeys.map((key) => [key, texts[numbers.next()]])),
      first: end,
      end: (end += numbers.next()),
    };
  });
}

/**
 * The other half of pack_cell in html_cells.c.
 * @param {SamplesData} data
 * @param {Track[]} tracks
 */
function unpackCells({ cells, cellCount, firstTick }, tracks) {
  const [MANY_PERIODS, NEW_PERIOD, ANY_VALUE, FORMS] = [1, 2, 3, 4];
  const numbers = new PackedNumbers(cells);
  const ticks = new Float64Array(cellCount);
  const stacks = new Int32Array(cellCount);
  const counts = new Float64Array(cellCount);
  const values = new Float64Array(cellCount);
  let period = 0;
  for (const { first, end } of tracks) {
    for (let cell = first, tick = firstTick; cell < end; cell++) {
      const head = numbers.next();
      const form = head & (FORMS - 1);
      ticks[cell] = tick += (head - form) / FORMS;
      stacks[cell] = numbers.next();
      const count = form === MANY_PERIODS || form === ANY_VALUE ? numbers.nextSigned() : 1;
      if (form === NEW_PERIOD) period += numbers.nextSigned();
      counts[cell] = count;
      values[cell] = form === ANY_VALUE ? numbers.nextSigned() : period * count;
      if (form === ANY_VALUE && count > 0) period = Math.trunc(values[cell] / count);
    }
  }
  return { ticks, stacks, counts, values };
}

/**
 * Each symbol's place in the order of names, which decides between equal values.
 * @param {Named[]} symbols
 */
function rankNames(symbols) {
  const ranks = new Int32Array(symbols.length);
  symbols.map(({ name }, symbol) => ({ name, symbol }))
    .sort((a, b) => (a.name < b.name ? -1 : Number(a.name > b.name)))
    .forEach(({ symbol }, rank) => (ranks[symbol] = rank));
  return ranks;
}

/** Each part is unpacked when it is first needed, so that a large page opens quickly. */
export class Samples {
  /**
   * @param {SamplesData} data
   * @param {Named[]} symbols
   */
  constructor(data, symbols) {
    this.data = data;
    this.nameRanks = once(() => rankNames(symbols));
    /** @type {() => Track[]} */
    this.tracks = once(() => unpackTracks(data));
    this.cells = once(() => unpackCells(data, this.tracks()));
    this.stacks = once(() => new Stacks(data.stacks));
    this.paths = once(() => new CallPaths(this.stacks(), symbols.length));
    /** By cell: its path and that path's last function, which are slow to look up each time. */
    this.cellEnds = once(() => {
      const { ofStack, symbols: lasts } = this.paths();
      const paths = this.cells().stacks.map((stack) => ofStack[stack]);
      return { paths, leaves: paths.map((path) => lasts[path]) };
    });
  }

  /** Spares the first selection the wait. */
  unpackWhenIdle() {
    for (const unpack of [this.cells, this.stacks, this.paths, this.cellEnds, this.nameRanks]) {
      setTimeout(unpack, IDLE_MS);
    }
  }

  /**
   * A track's first cell from this tick on.
   * @param {Track} track
   * @param {number} tick
   */
  cellAt({ first, end }, tick) {
    const { ticks } = this.cells();
    let [low, high] = [first, end];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (ticks[middle] < tick) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  /**
   * A track with only the cells of a stretch.
   * @param {Track} track
   * @param {Stretch} stretch
   * @returns {Track}
   */
  cut(track, { from, to }) {
    return { ...track, first: this.cellAt(track, from), end: this.cellAt(track, to) };
  }

  /**
   * The sum of the tracks' values, in the steps of their event's scale, or of their counts.
   * @param {Track[]} tracks
   * @param {'values' | 'counts'} [column]
   */
  sum(tracks, column = 'values') {
    const numbers = this.cells()[column];
    let sum = 0;
    for (const { first, end } of tracks) {
      for (let cell = first; cell < end; cell++) sum += numbers[cell];
    }
    return sum;
  }

  /**
   * The tracks' values by stack.
   * @param {Track[]} tracks
   */
  byStack(tracks) {
    const { stacks, values } = this.cells();
    const sums = new Float64Array(this.data.stacks.count);
    for (const { first, end } of tracks) {
      for (let cell = first; cell < end; cell++) sums[stacks[cell]] += values[cell];
    }
    return sums;
  }
}

/**
 * @template T, K
 * @param {T[]} items
 * @param {(item: T) => K} keyOf
 */
export function groupsOf(items, keyOf) {
  /** @type {Map<K, T[]>} */
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}
