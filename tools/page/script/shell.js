// The frame around the views: heading, tabs, event and theme.
import { addressOf, followAddress, go, indexParameter, parameter } from './address.js';
import { button, chooser, el, fill, warning } from './dom.js';
import { splitFolders } from './format.js';

/**
 * What every view needs of the address. A view reads the rest with `parameter`.
 * @typedef {object} Route
 * @property {string} view
 * @property {number} event
 * @property {number} symbol -1 for none
 */

/**
 * @typedef {object} View
 * @property {string} id
 * @property {string} title
 * @property {(route: Route) => HTMLElement} render
 */

/**
 * @typedef {object} Heading
 * @property {string} title
 * @property {string} [newTitle] what the title is compared with
 * @property {string} subtitle
 * @property {(route: Route) => string | false} [warningOf] what a reader of the view must know
 */

const THEME_KEY = 'libresult-theme';

/**
 * @param {PageData} page
 * @param {View[]} views
 * @returns {Route}
 */
function readRoute(page, views) {
  return {
    view: (views.find((view) => view.id === parameter('view')) ?? views[0]).id,
    event: indexParameter('event', page.events.length, page.firstEvent),
    symbol: indexParameter('function', page.symbols.length, -1),
  };
}

/** A browser may refuse its storage, as in a sandbox. A theme then lasts until the next load. */
function themeStorage() {
  try {
    return localStorage;
  } catch {
    return null;
  }
}

function themeButton() {
  const prefersDark = matchMedia('(prefers-color-scheme: dark)');
  const systemTheme = () => (prefersDark.matches ? 'dark' : 'light');
  const restore = () => apply(themeStorage()?.getItem(THEME_KEY) ?? systemTheme());
  const root = document.documentElement;
  const toggle = button('', () => {
    const theme = root.dataset.theme === 'dark' ? 'light' : 'dark';
    apply(theme);
    if (theme === systemTheme()) themeStorage()?.removeItem(THEME_KEY);
    else themeStorage()?.setItem(THEME_KEY, theme);
  });
  /** @param {string} theme */
  function apply(theme) {
    root.dataset.theme = theme;
    toggle.textContent = theme === 'dark' ? 'Light theme' : 'Dark theme';
    document.querySelector('canvas')?.dispatchEvent(new Event('repaint'));
  }
  prefersDark.addEventListener('change', restore);
  restore();
  return toggle;
}

/** @param {KeyboardEvent} event */
function focusSearchOnSlash(event) {
  const search = document.querySelector('input');
  if (event.key !== '/' || !search || event.target === search) return;
  event.preventDefault();
  search.select();
}

/** The data that the tool wrote into the page. */
export function readData() {
  return JSON.parse(document.getElementById('data')?.textContent ?? '');
}

/**
 * @param {PageData} page
 * @param {Heading} heading
 * @param {View[]} views
 * @param {{opener: HTMLElement, bar: HTMLElement}} [selector] beside the tabs, and below them
 */
export function startPage(page, { title, newTitle, subtitle, warningOf }, views, selector) {
  const main = el('main', { tabindex: -1 });
  const events = page.events.length > 1 &&
    chooser('Event', page.events.map((event) => event.name), 0, (event) => go({ event }));
  const eventSelect = events && events.querySelector('select');
  const titles = newTitle ? [title, ' → ', newTitle] : [title];
  // On a phone, a program's folders would leave no room for its name. Two commands may differ in
  // nothing else.
  const [folders, command] = splitFolders(title);
  const heading = newTitle ? titles.map((text) => el('span', {}, text))
    : el('span', {}, el('span', 'optional', folders), command);
  const remarks = el('div', 'remarks');
  document.title = titles.join('');
  document.body.prepend(el('header', {},
    el('div', 'heading',
      el('h1', { title: document.title }, heading),
      el('p', { class: 'muted', title: subtitle }, subtitle)),
    el('div', 'controls', events, themeButton()),
    el('nav', { 'aria-label': 'Views' },
      views.map((view) => el('a', { 'data-view': view.id }, view.title)),
      selector?.opener)), selector?.bar ?? '', remarks, main);

  function updateLinks() {
    const shown = readRoute(page, views).view;
    for (const tab of document.querySelectorAll('nav a')) {
      const view = tab.getAttribute('data-view') ?? '';
      tab.setAttribute('href', addressOf(view === shown ? {} : { view }));
      tab.setAttribute('aria-current', view === shown ? 'page' : 'false');
    }
  }
  function draw() {
    const hadFocus = main.contains(document.activeElement);
    const route = readRoute(page, views);
    const warningText = warningOf?.(route);
    fill(remarks, [warningText && warning(warningText)]);
    if (eventSelect) eventSelect.selectedIndex = route.event;
    fill(main, [views.find((view) => view.id === route.view)?.render(route)]);
    main.dataset.view = route.view;
    main.scrollTop = 0;
    main.querySelector('[data-reveal]')?.scrollIntoView({ block: 'center' });
    const first = main.querySelector('[data-focus]');
    if (hadFocus) (first instanceof HTMLElement ? first : main).focus({ preventScroll: true });
  }
  addEventListener('keydown', focusSearchOnSlash);
  followAddress({ draw, updateLinks });
}
