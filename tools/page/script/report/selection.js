// What the user has selected. The address holds it, in parameters that have the names and the
// meaning of rreport's filters. Values of one key are alternatives, and all keys must be met.
import { parameter } from '../address.js';

/** @import { Samples, Stretch, Track } from './samples.js' */

/**
 * @typedef {object} Condition
 * @property {'where' | 'process' | 'thread' | 'label'} option
 * @property {string} key of `where` and `label`, else ''
 * @property {string} value
 */

/** @typedef {Pick<Track, 'thread' | 'process' | 'tid' | 'pid' | 'labels'>} Owner */

/** @type {Condition['option'][]} */
const SELECTION_OPTIONS = ['where', 'process', 'thread', 'label'];

/** The change of address that selects everything. */
export const NO_SELECTION = { time: '', where: '', process: '', thread: '', label: '' };

// A parameter is a list with commas. In its items %, and = are escaped, and a lone % is no text.
/** @param {string} text */
const escapeItem = (text) => text.replace(/[%,=]/g, encodeURIComponent) || '%';
/** @param {string} text */
const unescapeItem = (text) =>
  (text === '%' ? '' : text.replace(/%25|%2C|%3D/g, decodeURIComponent));

/**
 * @param {RunData} run
 * @param {string} key
 */
export function runValue(run, key) {
  const own = key === 'run' ? run.id : key === 'host' ? run.host : '';
  return run.labels.find(([name]) => name === key)?.[1] ?? own;
}

/**
 * @param {RunData} run
 * @param {Condition} condition
 */
function runMeets(run, { key, value }) {
  const own = runValue(run, key);
  return own === run.id && value ? own.startsWith(value) : own === value;
}

/**
 * @param {Owner} track
 * @param {Condition} condition
 */
function trackMeets(track, { option, key, value }) {
  if (option === 'label') return value !== '' && track.labels[key] === value;
  const [name, id] = option === 'thread' ? [track.thread, track.tid] : [track.process, track.pid];
  return name === value || (id >= 0 && String(id) === value);
}

/**
 * @template T
 * @param {T} subject
 * @param {Condition[]} conditions
 * @param {(subject: T, condition: Condition) => boolean} meets
 */
function meetsAll(subject, conditions, meets) {
  return conditions.every(({ option, key }) => conditions.some((other) =>
    other.option === option && other.key === key && meets(subject, other)));
}

/** @type {(a: Condition, b: Condition) => boolean} */
const isSameCondition = (a, b) => a.option === b.option && a.key === b.key && a.value === b.value;

export class Selection {
  /** @param {Samples} samples */
  constructor(samples) {
    this.samples = samples;
    this.stretch = this.readStretch('time');
    /** @type {Condition[]} */
    this.conditions = SELECTION_OPTIONS.flatMap((option) =>
      parameter(option).split(',').filter(Boolean).map((item) => {
        const [value, key = ''] = item.split('=').map(unescapeItem).reverse();
        return { option, key: ['where', 'label'].includes(option) ? key : '', value };
      }));
    this.isEmpty = !this.stretch && !this.conditions.length;
    this.picksSamples = Boolean(this.stretch) || this.of('process', 'thread', 'label').length > 0;
    const { runs, isPooled } = samples.data;
    const where = this.of('where');
    // Pooled runs have the id of their first, which picks none of them.
    const asksForOne = isPooled && where.some(({ key }) => key === 'run');
    /** By run. */
    this.meetsWhere = runs.map((run) => !asksForOne && meetsAll(run, where, runMeets));
    this.hasRun = runs.map((run, i) => this.meetsWhere[i] && (run.hasTimeline || !this.stretch));
    /** As in a table, threads and processes of several runs go by their names. */
    this.usesIds = !isPooled && this.meetsWhere.filter(Boolean).length === 1;
  }

  /** @param {...Condition['option']} options */
  of(...options) {
    return this.conditions.filter(({ option }) => options.includes(option));
  }

  /**
   * A parameter FROM:TO in seconds, moved to the nearest ticks.
   * @param {string} name
   * @returns {Stretch | null}
   */
  readStretch(name) {
    const { tickNs, firstTick, tickCount } = this.samples.data;
    const ends = /^(\d*\.?\d*):(\d*\.?\d*)$/.exec(parameter(name));
    if (!ends || !tickCount) return null;
    const [from, to] = ends.slice(1).map((text) => Math.round(Number(text) * 1e9 / tickNs));
    const stretch = { from, to: ends[2] ? to : firstTick + tickCount };
    return stretch.from < stretch.to && Number.isFinite(stretch.to) ? stretch : null;
  }

  /** @param {number} tick */
  seconds(tick) {
    const { tickNs } = this.samples.data;
    const decimals = Math.max(1, Math.round(9 - Math.log10(tickNs)));
    return (tick * tickNs / 1e9).toFixed(decimals).replace(/\.?0*$/, '');
  }

  /** @param {Stretch} stretch */
  spell({ from, to }) {
    return `${this.seconds(from)}:${this.seconds(to)}`;
  }

  /** @param {Stretch} stretch */
  describe({ from, to }) {
    return `${this.seconds(from)} to ${this.seconds(to)} s`;
  }

  /**
   * @param {Owner} track
   * @param {Condition[]} conditions none of them about runs
   */
  allows(track, conditions) {
    return meetsAll(track, conditions, trackMeets);
  }

  /**
   * An event's selected tracks, cut to the stretch. None is empty.
   * @param {number} event
   */
  tracks(event) {
    const { samples, stretch } = this;
    const conditions = this.of('process', 'thread', 'label');
    const whole = samples.tracks().filter((track) => track.event === event &&
      this.hasRun[track.run] && (track.isTimed || !stretch) && this.allows(track, conditions));
    return whole.map((track) => (stretch ? samples.cut(track, stretch) : track))
      .filter(({ first, end }) => first < end);
  }

  /**
   * The selected runs that have the event.
   * @param {number} event
   */
  runs(event) {
    return this.samples.data.weights[event]
      .flatMap((weight, run) => (weight && this.hasRun[run] ? run : []));
  }

  /**
   * The condition that picks a track's thread or process.
   * @param {'thread' | 'process'} option
   * @param {Omit<Owner, 'labels'>} track
   * @returns {Condition}
   */
  naming(option, track) {
    const id = option === 'thread' ? track.tid : track.pid;
    return { option, key: '', value: this.usesIds && id >= 0 ? String(id) : track[option] };
  }

  /**
   * @param {RunData} run
   * @returns {Condition}
   */
  namingRun(run) {
    return { option: 'where', key: 'run', value: runValue(run, 'run') };
  }

  /** @param {Condition} condition */
  has(condition) {
    return this.conditions.some((other) => isSameCondition(other, condition));
  }

  /**
   * The change of address that gives an option these conditions.
   * @param {Condition['option']} option
   * @param {Condition[]} conditions
   */
  replacing(option, conditions) {
    const items = conditions.map(({ key, value }) =>
      (key ? `${escapeItem(key)}=${escapeItem(value)}` : escapeItem(value)));
    return { [option]: items.join(',') };
  }

  /**
   * The change of address that adds a condition, or takes it away.
   * @param {Condition} condition
   */
  toggling(condition) {
    const others = this.of(condition.option).filter((other) => !isSameCondition(other, condition));
    return this.replacing(condition.option, this.has(condition) ? others : [...others, condition]);
  }

  /** The options that give the same on a command line, or '' if it cannot say this. */
  commandLine() {
    /** @param {string} word */
    const quoted = (word) =>
      (/^[\w./:=@+,-]+$/.test(word) ? word : `'${word.replaceAll('\'', '\'\\\'\'')}'`);
    const lacksTimeline = this.hasRun.some((has, run) => has !== this.meetsWhere[run]);
    if (this.of('thread').length > 1 || this.of('process').length > 1 || lacksTimeline) return '';
    return [
      ...this.conditions.map(({ option, key, value }) =>
        `--${option} ${quoted(key ? `${key}=${value}` : value)}`),
      ...(this.stretch ? [`--time ${this.spell(this.stretch)}`] : [])].join(' ');
  }
}

/**
 * The name under which some tracks of one thread or process have most of an event. It has several
 * if it was renamed or called exec.
 * @param {Samples} samples
 * @param {Track[]} tracks
 * @param {'thread' | 'process'} field
 * @param {number} event
 */
export function usualName(samples, tracks, field, event) {
  const names = [...new Set(tracks.map((track) => track[field]))];
  if (names.length < 2) return names[0] ?? '';
  const rated = names.map((name) => {
    const own = tracks.filter((track) => track[field] === name);
    return { name, value: Math.abs(samples.sum(own.filter((track) => track.event === event))),
      count: samples.sum(own, 'counts') };
  });
  return rated.sort((a, b) => b.value - a.value || b.count - a.count)[0].name;
}
