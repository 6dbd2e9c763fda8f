// The address holds the page's state as named parameters, so that Back undoes a step and a copied
// address opens the same view. A view reads them when it is drawn, and changes them with `go`, or
// with `record` if it has already shown the change itself.

/**
 * New values of parameters. The others stay, and null or '' removes one. `symbol` is the function
 * that views open at, or -1 for none.
 * @typedef {{symbol?: number} & Record<string, string | number | null | undefined>} Change
 */

// These belong to one view, and end when another is named. All others follow the user.
const VIEW_PARAMETERS = /^(search|zoom|widths|(\w+-)?(sort|open)|\w+-path)$/;
// Browsers refuse to change the address as fast as a key repeats.
const ADDRESS_PAUSE_MS = 200;

let currentParameters = new URLSearchParams();
let shownAddress = '';
let lastGesture = '';
let addressTimer = 0;
let isDrawing = false;
let addressWatcher = { draw() {}, updateLinks() {} };

/**
 * A parameter's text, or ''. Anyone can edit an address, so check it before use.
 * @param {string} name
 */
export function parameter(name) {
  return currentParameters.get(name) ?? '';
}

/**
 * A parameter that picks one of `count` things.
 * @param {string} name
 * @param {number} count
 * @param {number} otherwise
 */
export function indexParameter(name, count, otherwise) {
  const text = parameter(name);
  return /^\d+$/.test(text) && Number(text) < count ? Number(text) : otherwise;
}

/** @param {Change} change */
function parametersAfter({ symbol, ...change }) {
  const next = new URLSearchParams(currentParameters);
  for (const name of change.view ? currentParameters.keys() : []) {
    if (VIEW_PARAMETERS.test(name)) next.delete(name);
  }
  // A path is one call site of the function, so it cannot outlive it.
  const named = symbol === undefined ? {} : { function: symbol < 0 ? '' : symbol, path: '' };
  for (const [name, value] of Object.entries({ ...named, ...change })) {
    if (value === null || value === '') next.delete(name);
    else if (value !== undefined) next.set(name, String(value));
  }
  return next;
}

/**
 * Where a link leads.
 * @param {Change} change
 */
export function addressOf(change) {
  return `#${String(parametersAfter(change)).replace(/%2C|%3A/g, decodeURIComponent)}`;
}

/** @param {'pushState' | 'replaceState'} method */
function writeAddress(method) {
  // A new address is announced a moment after it is set, and must not be overwritten meanwhile.
  if (location.hash !== shownAddress || addressOf({}) === (shownAddress || '#')) return;
  history[method](null, '', addressOf({}));
  shownAddress = location.hash;
}

function endPause() {
  clearTimeout(addressTimer);
  addressTimer = 0;
  writeAddress('replaceState');
}

function drawAddress() {
  isDrawing = true;
  try {
    addressWatcher.draw();
  } finally {
    isDrawing = false;
  }
}

/**
 * Takes a step that the view has already shown. What a view chooses while it is drawn is no step.
 * @param {Change} change
 * @param {string} [gesture] steps in a row with the same one, as in typing or dragging, share an
 *     entry of the history
 */
export function record(change, gesture = '') {
  if (isDrawing || addressOf(change) === addressOf({})) return;
  const goesOn = gesture !== '' && gesture === lastGesture;
  if (!goesOn) endPause();
  currentParameters = parametersAfter(change);
  lastGesture = gesture;
  if (!addressTimer) writeAddress(goesOn ? 'replaceState' : 'pushState');
  if (goesOn) addressTimer ||= setTimeout(endPause, ADDRESS_PAUSE_MS);
  addressWatcher.updateLinks();
}

/**
 * Takes a step, and draws the view anew.
 * @param {Change} change
 * @param {string} [gesture] as for `record`
 */
export function go(change, gesture) {
  record(change, gesture);
  drawAddress();
}

/**
 * Draws the view now, and again whenever the user goes to another address.
 * @param {typeof addressWatcher} watcher
 */
export function followAddress(watcher) {
  function read() {
    shownAddress = location.hash;
    currentParameters = new URLSearchParams(shownAddress.slice(1));
    lastGesture = '';
    watcher.updateLinks();
    drawAddress();
  }
  addressWatcher = watcher;
  addEventListener('hashchange', read);
  // The entry that a link leaves behind must be complete.
  addEventListener('click', endPause, { capture: true });
  read();
}
