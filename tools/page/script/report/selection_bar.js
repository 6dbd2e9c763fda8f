// The controls of a selection that every view has: a menu of what can be picked, and a bar that
// says what is selected and clears it.
import { go } from '../address.js';
import { button, el, fill, note } from '../dom.js';
import { amount, counted, grouped, share } from '../format.js';
import { runName } from './profile.js';
import { groupsOf } from './samples.js';
import { NO_SELECTION, runValue, usualName } from './selection.js';

/** @import { Profile } from './profile.js' */
/** @import { Track } from './samples.js' */
/** @import { Condition, Selection } from './selection.js' */

/** @typedef {{title: string, conditions: Condition[]}} MenuGroup */

const CHOICES_IN_A_GROUP = 60;

/** @param {Selection} selection */
function runGroups(selection) {
  const { runs, isPooled } = selection.samples.data;
  const keys = new Set(['host', ...runs.flatMap(({ labels }) => labels.map(([key]) => key))]);
  keys.delete('run');
  /** @type {MenuGroup[]} */
  const groups = [...keys].map((key) => ({
    title: key,
    conditions: [...new Set(runs.map((run) => runValue(run, key)))]
      .sort((a, b) => a.localeCompare(b, 'en', { numeric: true }))
      .map((value) => ({ option: 'where', key, value })),
  }));
  const each = { title: 'run', conditions: runs.map((run) => selection.namingRun(run)) };
  return isPooled ? groups : [...groups, each];
}

/**
 * The heaviest come first.
 * @param {Selection} selection
 * @param {number} event
 * @returns {MenuGroup[]}
 */
function sampleGroups(selection, event) {
  const { samples } = selection;
  const tracks = samples.tracks().filter((track) =>
    track.event === event && selection.meetsWhere[track.run]);
  /**
   * @param {Condition['option']} option
   * @param {string} key
   * @param {(track: Track) => string} valueOf
   */
  const group = (option, key, valueOf) => ({
    title: key || option,
    conditions: [...groupsOf(tracks, valueOf)]
      .map(([value, own]) => ({ option, key, value, weight: Math.abs(samples.sum(own)) }))
      .sort((a, b) => b.weight - a.weight),
  });
  return [
    group('process', '', (track) => selection.naming('process', track).value),
    group('thread', '', (track) => selection.naming('thread', track).value),
    ...samples.data.labelKeys.map((key) => group('label', key, (track) => track.labels[key])),
  ];
}

/**
 * @param {Selection} selection
 * @param {Condition} condition
 * @param {number} event
 */
function choiceText(selection, { option, key, value }, event) {
  const { samples } = selection;
  if (option === 'thread' || option === 'process') {
    const own = samples.tracks().filter((track) => selection.meetsWhere[track.run] &&
      track[option === 'thread' ? 'tid' : 'pid'] === Number(value || NaN));
    const name = usualName(samples, own, option, event);
    return name ? `${name} (${value})` : value || 'unnamed';
  }
  const run = key === 'run' && samples.data.runs.find(({ id }) => id === value);
  return run ? runName(run) : value || 'none';
}

/**
 * @param {Selection} selection
 * @param {number} event
 */
function menuOf(selection, event) {
  const groups = [...runGroups(selection), ...sampleGroups(selection, event)]
    .filter(({ conditions }) => conditions.length > 1);
  return groups.flatMap(({ title, conditions }) => {
    const choices = conditions.filter(({ option, value }) => value || option !== 'label');
    const shown = choices.slice(0, CHOICES_IN_A_GROUP).map((condition) => {
      const choice = button(choiceText(selection, condition, event),
        () => go(selection.toggling(condition)));
      choice.setAttribute('aria-pressed', String(selection.has(condition)));
      return choice;
    });
    return [el('h3', {}, title), el('div', 'choices', shown, choices.length > shown.length &&
      el('span', 'note', `and ${grouped(choices.length - shown.length)} more`))];
  });
}

/**
 * @param {string} title
 * @param {string} text
 * @param {import('../address.js').Change} removal
 */
function selectionChip(title, text, removal) {
  const chip = fill(button('', () => go(removal)),
    [el('span', 'muted', title), ' ', el('span', {}, text)]);
  chip.className = 'chip';
  chip.title = 'Remove from the selection';
  return chip;
}

/**
 * What a selection's figures lack, on a page that had no room for all.
 * @param {Profile} profile
 * @param {Selection} selection
 */
function coarseningNotes({ event: { gap, value } }, selection) {
  const { runs, isPooled } = selection.samples.data;
  const untimed = runs.reduce((sum, run, i) =>
    sum + (selection.meetsWhere[i] && !selection.hasRun[i] ? run.runCount : 0), 0);
  return [
    gap && el('p', 'warning', `⚠ To stay small, this page shortens rare stacks, which hold ${
      share(gap.total, value) || 'some'} of the selection, with [frames left out]. Totals${
      gap.self ? ', and the self of light functions,' : ''} can be too low here.`),
    isPooled && note(`To stay small, this page adds up runs of the same host and labels, so a
      selection lacks their single values and intervals.`),
    untimed > 0 && note(`A stretch leaves out the ${counted(untimed, 'run')} without a time line.`),
  ];
}

/**
 * @param {Profile} profile
 * @param {Selection} selection
 */
function barOf(profile, selection) {
  const { event, whole, index } = profile;
  const { stretch } = selection;
  const figures = [
    `${amount(event.unit, event.value)} of ${event.name}`,
    event.runCount === whole.runCount && share(event.value, whole.value),
    profile.basis()];
  return [
    el('div', 'toolbar', el('strong', {}, 'Selection'),
      stretch && selectionChip('time', selection.describe(stretch), { time: '' }),
      selection.conditions.map((condition) => selectionChip(condition.key || condition.option,
        choiceText(selection, condition, index), selection.toggling(condition))),
      event.runCount > 0 && el('span', 'muted', figures.filter(Boolean).join(' · ')),
      el('span', 'gap'), button('Clear selection', () => go(NO_SELECTION))),
    ...coarseningNotes(profile, selection)];
}

export class SelectionControls {
  constructor() {
    this.bar = el('section', { class: 'selection', 'aria-label': 'Selection' });
    this.menu = el('div', { class: 'card selection-menu', id: 'selection-menu', popover: '' });
    this.opener = el('div', 'selection-opener',
      el('button', { type: 'button', popovertarget: this.menu.id }, 'Select…'), this.menu);
    /** @type {Profile | null} */
    this.profile = null;
    this.menu.addEventListener('beforetoggle', () => this.fillMenu());
  }

  /** @param {Profile} profile */
  show(profile) {
    const { selection } = profile;
    const hadFocus = this.bar.contains(document.activeElement);
    this.profile = profile;
    this.opener.hidden = !selection;
    fill(this.bar, selection && profile.isSelection ? barOf(profile, selection) : []);
    if (hadFocus) (profile.isSelection ? this.bar : this.opener).querySelector('button')?.focus();
    if (this.menu.matches(':popover-open')) this.fillMenu();
  }

  fillMenu() {
    const { profile, menu } = this;
    if (!profile?.selection) return;
    const focused = [...menu.querySelectorAll('button')].findIndex((b) => b.matches(':focus'));
    const groups = menuOf(profile.selection, profile.index);
    fill(menu, [...groups, !groups.length && note('All samples are of one thread and run.'),
      profile.selection.samples.data.tickCount > 0 &&
        note('To select a stretch of time, drag in the time line.')]);
    menu.querySelectorAll('button')[focused]?.focus();
  }
}
