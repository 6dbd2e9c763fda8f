// Builds the page. Strings only ever become text nodes, so no name can turn into markup.
import { parameter, record } from './address.js';
import { splitFolders } from './format.js';

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, string | number | undefined>} Attributes */

/**
 * @template {Element} E
 * @param {E} parent
 * @param {Child[]} children what is false or absent is left out
 */
export function fill(parent, children) {
  const fragment = document.createDocumentFragment();
  for (const child of children) {
    if (child) fragment.append(child);
  }
  parent.replaceChildren(fragment);
  return parent;
}

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes
 */
function withAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined) element.setAttribute(name, String(value));
  }
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {string | Attributes} [attributes] a string is the class
 * @param {...(Child | Child[])} children
 */
export function el(tag, attributes = {}, ...children) {
  const all = typeof attributes === 'string' ? { class: attributes || undefined } : attributes;
  return fill(withAttributes(document.createElement(tag), all), children.flat());
}

/**
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Attributes} attributes
 * @param {Child[]} [children]
 */
export function svg(tag, attributes, children = []) {
  const element = document.createElementNS('http://www.w3.org/2000/svg', tag);
  return fill(withAttributes(element, attributes), children);
}

/**
 * @param {string} text
 * @param {() => void} act
 */
export function button(text, act) {
  const element = el('button', { type: 'button' }, text);
  element.addEventListener('click', act);
  return element;
}

/**
 * @param {string} label
 * @param {string[]} options
 * @param {number} chosen
 * @param {(index: number) => void} choose
 */
export function chooser(label, options, chosen, choose) {
  const select = el('select', { name: label }, options.map((text) => el('option', {}, text)));
  select.selectedIndex = chosen;
  select.addEventListener('change', () => choose(select.selectedIndex));
  return el('label', 'chooser', label, select);
}

/**
 * A box whose text is kept in the address.
 * @param {string} label
 * @param {(matches: ((text: string) => boolean) | null) => import('./address.js').Change | void}
 *     search gets null when the box is empty, and may return what else it has changed
 */
export function searchBox(label, search) {
  const input = el('input', {
    type: 'search', name: 'search', placeholder: label, 'aria-label': label, spellcheck: 'false',
    autocomplete: 'off', value: parameter('search'),
  });
  function apply() {
    const wanted = input.value.trim().toLowerCase();
    return search(wanted ? (text) => text.toLowerCase().includes(wanted) : null) ?? {};
  }
  let searches = 0;
  input.addEventListener('input', () =>
    record({ ...apply(), search: input.value }, `search ${searches}`));
  input.addEventListener('change', () => searches++);
  if (input.value) apply();
  return input;
}

/**
 * The width of a table's column that has room for these texts.
 * @param {string[]} texts
 * @param {number} most
 */
export function columnWidth(texts, most) {
  const pen = el('canvas').getContext('2d');
  if (!pen) return most;
  pen.font = `13px ${getComputedStyle(document.body).fontFamily}`;
  const widest = [...new Set(texts)]
    .reduce((width, text) => Math.max(width, pen.measureText(text).width), 0);
  return clamp(Math.ceil(widest) + 18, 84, most);
}

/**
 * A name for a table's cell, which keeps its most telling part when room is short.
 * @param {string} name
 * @param {string} [module]
 */
export function nameLabel(name, module) {
  const [folders, rest] = splitFolders(name);
  return el('span', 'name', folders && el('span', 'folders', folders), el('span', {}, rest),
    module && el('span', 'muted', ` ${module}`));
}

/** @param {string} text */
export function warning(text) {
  return el('p', 'warning', `⚠ ${text}`);
}

/**
 * A remark, in which `backticks` mark commands. Its text must be our own.
 * @param {string} text
 */
export function note(text) {
  return el('p', 'note', text.split('`').map((part, i) => (i % 2 ? el('code', {}, part) : part)));
}

/**
 * Stands in for a view that the result cannot fill.
 * @param {string} what
 * @param {string} remedy
 */
export function lacking(what, remedy) {
  return el('div', 'lacking', el('h2', {}, what), note(remedy));
}

/**
 * @param {string} title
 * @param {...(Child | Child[])} children
 */
export function card(title, ...children) {
  return el('section', 'card', el('h2', {}, title), ...children);
}

/**
 * @param {string} label
 * @param {string} value
 * @param {Child} [detail]
 */
export function tile(label, value, detail) {
  return el('div', 'tile', el('span', 'muted', label), el('strong', {}, value),
    el('span', 'muted', detail));
}

/** @param {[Child, Child][]} pairs */
export function definitions(pairs) {
  return el('dl', {}, pairs.flatMap(([term, value]) => [el('dt', {}, term), el('dd', {}, value)]));
}

/** @param {[string, string][]} entries a colour's class and its meaning */
export function legend(entries) {
  return el('ul', 'legend', entries.map(([colour, meaning]) =>
    el('li', { title: meaning }, el('i', colour), el('span', {}, meaning))));
}

/** @param {[string, string][]} entries a key and what it does */
export function keyHelp(entries) {
  return el('ul', 'legend keys', entries.map(([key, effect]) =>
    el('li', {}, el('kbd', {}, key), effect)));
}

/**
 * @param {number} value
 * @param {number} least
 * @param {number} most
 */
export function clamp(value, least, most) {
  return Math.max(least, Math.min(most, value));
}

/**
 * @template {HTMLElement} E
 * @param {E} element
 * @param {Partial<Record<'left' | 'width' | 'height' | 'bottom', number>>} fractions of its parent
 */
export function placed(element, fractions) {
  for (const [property, fraction] of Object.entries(fractions)) {
    element.style.setProperty(property, `${100 * clamp(fraction || 0, 0, 1)}%`);
  }
  return element;
}

/** @param {[string, number][]} parts a colour's class and its fraction of the full width */
export function bar(parts) {
  return el('span', { class: 'bar', 'aria-hidden': 'true' },
    parts.map(([colour, width]) => placed(el('i', colour), { width: Math.abs(width) })));
}

/**
 * @param {HTMLElement} element
 * @param {Record<string, () => void>} actions by the name of their key
 */
export function onKeys(element, actions) {
  element.addEventListener('keydown', (event) => {
    const isPlain = !event.altKey && !event.ctrlKey && !event.metaKey;
    if (event.target !== element || !isPlain || !Object.hasOwn(actions, event.key)) return;
    event.preventDefault();
    actions[event.key]();
  });
}
