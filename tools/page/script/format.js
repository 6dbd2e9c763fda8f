// Figures in the units that people read, as the terminal reports spell them.

/** @type {Record<string, [string, number][]>} */
const LADDERS = {
  time: [['s', 1e9], ['ms', 1e6], ['µs', 1e3], ['ns', 1]],
  bytes: [['TiB', 2 ** 40], ['GiB', 2 ** 30], ['MiB', 2 ** 20], ['KiB', 2 ** 10], ['B', 1]],
};

const NUMBER_FORMATS = [0, 1, 2, 3].map((digits) =>
  new Intl.NumberFormat('en-US', { minimumFractionDigits: digits, maximumFractionDigits: digits }));

/**
 * @param {number} number
 * @param {number} [decimals] up to 3
 */
export function grouped(number, decimals = 0) {
  const digits = NUMBER_FORMATS[decimals].format(Math.abs(number));
  return number < 0 && /[1-9]/.test(digits) ? `−${digits}` : digits;
}

/**
 * Enough decimals for four digits.
 * @param {number} number
 */
function decimalsFor(number) {
  return [1000, 100, 10].filter((limit) => Math.abs(number) < limit).length;
}

/**
 * The step of a ladder that suits a value in nanoseconds or bytes, and the decimals for it.
 * @param {[string, number][]} ladder
 * @param {number} magnitude
 */
function stepFor(ladder, magnitude) {
  const [name, size] = ladder.find((step) => magnitude >= step[1]) ?? ladder[ladder.length - 1];
  const isWhole = Math.abs(magnitude - Math.round(magnitude)) <= 1e-4;
  const hasFraction = size > 1 || (name === 'ns' && !isWhole);
  return { name, size, decimals: hasFraction ? decimalsFor(magnitude / size) : 0 };
}

/**
 * @param {Unit} unit
 * @param {number} value
 * @param {number} [largest] picks the unit, so that a column of figures lines up. A value that
 *     would keep fewer than two digits there gets a unit of its own.
 */
export function amount(unit, value, largest = value) {
  const ladder = LADDERS[unit.dimension];
  if (!ladder) {
    const decimals = decimalsFor((Math.abs(value) < 1 ? value : largest) * 10);
    const digits = grouped(value, Number.isInteger(value) ? 0 : decimals);
    return unit.name === 'count' ? digits : `${digits} ${unit.name}`;
  }
  if (value === 0) return '0';
  const magnitude = Math.abs(value) * unit.size;
  let step = stepFor(ladder, Math.abs(largest) * unit.size);
  if (magnitude > 1e-4 && magnitude / step.size * 10 ** step.decimals < 10) {
    step = stepFor(ladder, magnitude);
    step.decimals = Math.max(0, step.decimals - 2);
  }
  return `${grouped(value * unit.size / step.size, step.decimals)} ${step.name}`;
}

/**
 * @param {number} ns
 * @param {number} [largest]
 */
export function duration(ns, largest = ns) {
  return amount({ name: 'nanoseconds', dimension: 'time', size: 1 }, ns, largest);
}

/**
 * @param {Unit} unit
 * @param {number | null} halfWidth
 * @param {number} largest
 */
export function margin(unit, halfWidth, largest) {
  return halfWidth === null ? '' : `±${amount(unit, halfWidth, largest)}`;
}

/**
 * Only nothing is 0.0%.
 * @param {number} part
 * @param {number} whole
 */
export function share(part, whole) {
  if (!whole) return '';
  const percent = 100 * part / whole;
  if (percent === 0 || Math.abs(percent) >= 0.05) return `${grouped(percent, 1)}%`;
  return percent > 0 ? '<0.1%' : '>−0.1%';
}

/**
 * Parts a name from the path of its package or file, as in `net/http.Get`. Where a name must be
 * cut, the path goes first.
 * @param {string} name
 */
export function splitFolders(name) {
  const folders = /^[\w.@~/-]*\/(?=\w)/.exec(name)?.[0] ?? '';
  return [folders, name.slice(folders.length)];
}

/** @param {string} figure */
export function signed(figure) {
  return /^[0.,]*[1-9]/.test(figure) ? `+${figure}` : figure;
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${grouped(count)} ${noun}${count === 1 ? '' : 's'}`;
}

/**
 * The greatest magnitude, or 0.
 * @param {number[]} values
 */
export function peak(values) {
  return values.reduce((most, value) => Math.max(most, Math.abs(value)), 0);
}

/**
 * A step of 1, 2 or 5 times a power of ten that divides `range` into at most `count` parts.
 * @param {number} range
 * @param {number} count
 */
export function roundStep(range, count) {
  const power = 10 ** Math.floor(Math.log10(range / count));
  return power * ([1, 2, 5].find((factor) => factor * power * count >= range) ?? 10);
}

/**
 * A round time on an axis.
 * @param {number} ns
 * @param {number} largest
 */
export function tick(ns, largest) {
  return duration(ns, largest).replace(/\.0+ |(\.\d*[1-9])0* /, '$1 ');
}
