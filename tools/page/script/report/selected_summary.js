// What the summary says of a selection, in the place of the whole result's facts.
import { card, definitions, el, tile } from '../dom.js';
import { amount, counted, duration, grouped, share } from '../format.js';
import { groupsOf } from './samples.js';

/** @import { Profile } from './profile.js' */
/** @import { Selection } from './selection.js' */

const LISTED_LABELS = 8;

/**
 * @param {Profile} profile
 * @param {Selection} selection
 */
function elapsedTile({ report }, { samples, stretch, hasRun }) {
  const runs = samples.data.runs.filter((run, i) => hasRun[i] && run.elapsed);
  const { from, to } = stretch ?? { from: 0, to: Infinity };
  const { tickNs } = samples.data;
  const count = runs.reduce((sum, run) => sum + run.runCount, 0);
  const ns = runs.reduce((sum, { elapsed, runCount }) =>
    sum + runCount * Math.max(0, Math.min(elapsed, to * tickNs) - from * tickNs), 0);
  return count > 0 && tile('Elapsed time', duration(report.sumsRuns ? ns : ns / count));
}

/**
 * @param {Profile} profile
 * @param {Selection} selection
 */
export function selectedTiles(profile, selection) {
  const { name, unit, value, samples, runCount } = profile.event;
  const threads = new Set(selection.tracks(profile.index).filter(({ tid }) => tid >= 0)
    .map(({ run, tid }) => `${run} ${tid}`));
  const perRun = threads.size / runCount;
  return el('div', 'tiles', elapsedTile(profile, selection),
    runCount > 0 && tile(name, amount(unit, value),
      samples !== null && `${counted(samples, 'sample')}${runCount > 1 ? ' in all' : ''}`),
    threads.size > 0 && tile('Threads', grouped(perRun, Number.isInteger(perRun) ? 0 : 1),
      runCount > 1 ? 'with samples, per run' : 'with samples'),
    profile.whole.runCount > 1 && tile('Runs', grouped(runCount),
      `of ${grouped(profile.whole.runCount)}`));
}

/**
 * The selection by thread, and by each label that it has, such as the state and the system call
 * of wall-clock time.
 * @param {Profile} profile
 * @param {Selection} selection
 */
export function selectedShares(profile, selection) {
  const { samples } = selection;
  const { name, unit, value } = profile.event;
  const tracks = selection.tracks(profile.index);
  const cards = [...samples.data.labelKeys, 'thread'].map((key) => {
    const rows = [...groupsOf(tracks, (track) => track.labels[key] ?? track.thread)]
      .filter(([text]) => text)
      .map(([text, own]) => ({ text, part: profile.valueOfSum(samples.sum(own)) }))
      .sort((a, b) => b.part - a.part).slice(0, LISTED_LABELS);
    return rows.length > 0 && card(`${name} by ${key === 'thread' ? 'thread name' : key}`,
      definitions(rows.map(({ text, part }) =>
        [text, `${amount(unit, part)}${value ? ` (${share(part, value)})` : ''}`])));
  });
  return cards.some(Boolean) && el('div', 'stack', cards);
}
