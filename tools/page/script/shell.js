// The frame around the views: heading, tabs, event and theme.
import { addressOf, followAddress, go, indexParameter, parameter, record } from './address.js';
import { button, chooser, el, fill } from './dom.js';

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
 * Makes a function the one that other views open at.
 * @param {number} symbol
 */
export function rememberSymbol(symbol) {
  record({ symbol }, 'move');
}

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

function themeButton() {
  const prefersDark = matchMedia('(prefers-color-scheme: dark)');
  const root = document.documentElement;
  const toggle = button('', () => apply(root.dataset.theme !== 'dark'));
  /** @param {boolean} isDark */
  function apply(isDark) {
    root.dataset.theme = isDark ? 'dark' : 'light';
    toggle.textContent = isDark ? 'Light theme' : 'Dark theme';
    document.querySelector('canvas')?.dispatchEvent(new Event('repaint'));
  }
  prefersDark.addEventListener('change', () => apply(prefersDark.matches));
  apply(prefersDark.matches);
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
 * @param {{title: string, subtitle: string}} heading
 * @param {View[]} views
 */
export function startPage(page, { title, subtitle }, views) {
  const main = el('main', { tabindex: -1 });
  const events = page.events.length > 1 &&
    chooser('Event', page.events.map((event) => event.name), 0, (event) => go({ event }));
  const eventSelect = events && events.querySelector('select');
  document.title = title;
  document.body.prepend(el('header', {},
    el('div', 'heading', el('h1', { title }, title), el('p', 'muted', subtitle)),
    el('div', 'controls', events, themeButton()),
    el('nav', { 'aria-label': 'Views' },
      views.map((view) => el('a', { 'data-view': view.id }, view.title)))), main);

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
