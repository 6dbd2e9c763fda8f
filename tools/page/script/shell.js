// The frame around the views: heading, tabs, event and theme. The address holds the state, so
// that Back works and a link can point at one function.
import { button, chooser, el, fill } from './dom.js';

/**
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

/** @type {Route} */
let currentRoute = { view: '', event: 0, symbol: -1 };

/** @param {Partial<Route>} change */
export function addressOf(change) {
  const { view, event, symbol } = { ...currentRoute, ...change };
  return `#view=${view}&event=${event}${symbol < 0 ? '' : `&function=${symbol}`}`;
}

/** @param {Partial<Route>} change */
export function go(change) {
  location.hash = addressOf(change);
}

function updateTabs() {
  for (const tab of document.querySelectorAll('nav a')) {
    const view = tab.getAttribute('data-view') ?? '';
    tab.setAttribute('href', addressOf({ view }));
    tab.setAttribute('aria-current', view === currentRoute.view ? 'page' : 'false');
  }
}

let addressTimer = 0;
let shownAddress = '';

// A new address is announced a moment after it is set, and must not be overwritten meanwhile.
function updateAddress() {
  if (location.hash !== shownAddress) return;
  history.replaceState(null, '', addressOf({}));
  shownAddress = location.hash;
}

/**
 * Makes a function the one that other views open at. The address follows after a pause, since
 * browsers refuse to change it as fast as a key repeats.
 * @param {number} symbol
 */
export function rememberSymbol(symbol) {
  currentRoute.symbol = symbol;
  updateTabs();
  clearTimeout(addressTimer);
  addressTimer = setTimeout(updateAddress, 300);
}

/**
 * @param {PageData} page
 * @param {View[]} views
 * @returns {Route}
 */
function readRoute(page, views) {
  const given = new URLSearchParams(location.hash.slice(1));
  /** @type {(key: string, count: number, otherwise: number) => number} */
  const index = (key, count, otherwise) => {
    const text = given.get(key) ?? '';
    return /^\d+$/.test(text) && Number(text) < count ? Number(text) : otherwise;
  };
  return {
    view: (views.find((view) => view.id === given.get('view')) ?? views[0]).id,
    event: index('event', page.events.length, page.firstEvent),
    symbol: index('function', page.symbols.length, -1),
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

  function show() {
    clearTimeout(addressTimer);
    shownAddress = location.hash;
    const hadFocus = main.contains(document.activeElement);
    currentRoute = readRoute(page, views);
    updateTabs();
    if (eventSelect) eventSelect.selectedIndex = currentRoute.event;
    fill(main, [views.find((view) => view.id === currentRoute.view)?.render(currentRoute)]);
    main.dataset.view = currentRoute.view;
    main.scrollTop = 0;
    main.querySelector('[data-reveal]')?.scrollIntoView({ block: 'center' });
    const first = main.querySelector('[data-focus]');
    if (hadFocus) (first instanceof HTMLElement ? first : main).focus({ preventScroll: true });
  }
  addEventListener('hashchange', show);
  addEventListener('keydown', focusSearchOnSlash);
  show();
}
