// A function's instructions and their figures, by the rules of assembly.c.
import { PackedNumbers } from './packed.js';

/** @import { Profile } from './profile.js' */

/**
 * @typedef {object} Instruction
 * @property {string} address in hex; '' for samples whose code is missing
 * @property {number} position in its build
 * @property {string} text
 * @property {string} mark its arrow
 * @property {boolean} startsPiece
 * @property {{name: string, file: string, line: number}[]} chain innermost first
 * @property {Instruction} [target] of a jump within the function
 * @property {Instruction} [loop] the jump that closes its innermost loop
 * @property {number[]} values by event
 */

/**
 * @typedef {object} BuildListing
 * @property {FunctionCodeData} code
 * @property {BuildData} build
 * @property {Instruction[]} rows
 * @property {number} runCount
 * @property {boolean} isSum the page cannot tell over how many runs
 */

/**
 * The function's own code, and that of the functions which it may be inlined into.
 * @param {ReportData} report
 * @param {number} symbol
 */
export function hostsOf({ code, symbols }, symbol) {
  const { name, module } = symbols[symbol];
  const hostNames = new Set(code.frames.flatMap(([text, , , caller]) =>
    (caller && code.texts[text] === name ? inlineChain(code, caller).at(-1)?.name : [])));
  // A clone's name goes on after that of its function.
  return code.functions.filter((host) => host.builds.length && (host.symbol === symbol ||
    (symbols[host.symbol].module === module &&
      [...hostNames].some((clone) => clone?.startsWith(symbols[host.symbol].name)))));
}

/**
 * @param {CodeData} code
 * @param {number} frame its index plus one
 * @returns {Instruction['chain']}
 */
function inlineChain({ frames, texts }, frame) {
  const chain = [];
  for (let at = frame; at; at = frames[at - 1][3]) {
    const [name, file, line] = frames[at - 1];
    chain.push({ name: texts[name], file: texts[file], line });
  }
  return chain;
}

/**
 * The other half of add_rows in html_code.c.
 * @param {CodeData} code
 * @param {BuildData} build
 */
function unpackInstructions(code, build) {
  const [STARTS_PIECE, HAS_NO_CODE, KINDS] = [1, 2, 3];
  const numbers = new PackedNumbers(build.rows);
  const starts = build.starts.values();
  const rows = Array.from({ length: build.rowCount }, () => /** @type {Instruction} */ ({}));
  let address = 0n;
  rows.forEach((row, i) => {
    const head = numbers.next();
    const link = (step = numbers.nextSigned()) => (step ? rows[i + (step - 1) / 2] : undefined);
    if (head % KINDS === STARTS_PIECE) address = BigInt(starts.next().value ?? 0);
    Object.assign(row, {
      address: head % KINDS === HAS_NO_CODE ? '' : address.toString(16),
      position: i,
      startsPiece: head % KINDS === STARTS_PIECE,
      text: code.texts[numbers.next()],
      mark: code.texts[numbers.next()],
      chain: inlineChain(code, numbers.next()),
      target: link(),
      loop: link(),
      values: [],
    });
    address += BigInt(Math.floor(head / KINDS));
  });
  return rows;
}

/**
 * An event's selected self values, by location of the result.
 * @param {import('./selection.js').Selection} selection
 * @param {number} event
 */
function selectedByLocation(selection, event) {
  const { samples } = selection;
  const { locations, origins } = samples.stacks();
  const sums = new Float64Array(origins.length);
  samples.byStack(selection.tracks(event)).forEach((sum, stack) => {
    sums[locations[stack]] += sum / 10 ** samples.data.scales[event];
  });
  /** @type {Map<number, number>} */
  const byOrigin = new Map();
  sums.forEach((sum, location) => sum && byOrigin.set(origins[location], sum));
  return byOrigin;
}

/**
 * The functions whose own code has selected samples, the hottest first.
 * @param {Profile} profile
 */
export function hottestCode({ report, index, selection, isSelection }) {
  const selected = isSelection && selection ? selectedByLocation(selection, index) : null;
  return report.code.functions.filter(({ builds }) => builds.length)
    .map(({ symbol, charges }) => ({ symbol, heat: charges.reduce((sum, [location, , values]) =>
      sum + (selected ? selected.get(location) ?? 0 : values[index]), 0) }))
    .filter(({ heat }) => heat).sort((a, b) => b.heat - a.heat).map(({ symbol }) => symbol);
}

/**
 * What a build's means divide by; 0 if the page has pooled runs that may be of different builds.
 * @param {Profile} profile
 * @param {BuildData} build
 * @param {number} event
 */
function runsOfBuild({ isSelection, selection }, build, event) {
  if (!isSelection || !selection) return build.runCounts[event];
  const { runs, weights, isPooled } = selection.samples.data;
  const own = new Set(build.runs);
  if (own.size && isPooled) return 0;
  return selection.runs(event).filter((run) => !own.size || own.has(runs[run].number))
    .reduce((sum, run) => sum + weights[event][run], 0);
}

/**
 * Lists these functions, with the selection's figures for these events.
 * @param {Profile} profile
 * @param {FunctionCodeData[]} functions
 * @param {number[]} events
 * @returns {BuildListing[]}
 */
export function buildListings(profile, functions, events) {
  const { report, selection, isSelection } = profile;
  const selected = events.map((event) =>
    (isSelection && selection ? selectedByLocation(selection, event) : null));
  return functions.flatMap((code) => {
    const listings = code.builds.map((build) => {
      const runCount = runsOfBuild(profile, build, profile.index);
      const isPooled = isSelection && selection?.samples.data.isPooled === true;
      const isSum = isPooled && build.runs.length > 0;
      return { code, build, runCount, isSum, rows: unpackInstructions(report.code, build) };
    });
    const rows = listings.flatMap((listing) => listing.rows);
    for (const [location, row, values] of code.charges) {
      events.forEach((event, i) => {
        const value = selected[i] ? selected[i]?.get(location) ?? 0 : values[event];
        rows[row].values[event] = (rows[row].values[event] ?? 0) + value;
      });
    }
    for (const { build, rows: own } of listings) {
      for (const event of events) {
        const divisor = (!report.sumsRuns && runsOfBuild(profile, build, event)) || 1;
        for (const row of own) row.values[event] = (row.values[event] ?? 0) / divisor;
      }
    }
    return listings.filter(({ runCount, isSum }) => runCount || isSum);
  });
}

/**
 * The rows of the loop that holds the most outside of its inner loops.
 * @param {Instruction[]} rows
 * @param {number} event
 */
export function hottestLoop(rows, event) {
  const listed = new Set(rows);
  /** @type {Map<Instruction, number>} */
  const sums = new Map();
  for (const { loop, values } of rows) {
    if (loop?.target && listed.has(loop) && listed.has(loop.target)) {
      sums.set(loop, (sums.get(loop) ?? 0) + values[event]);
    }
  }
  const [last] = rows.filter((row) => (sums.get(row) ?? 0) > 0)
    .sort((a, b) => (sums.get(b) ?? 0) - (sums.get(a) ?? 0));
  return last?.target ? rows.slice(rows.indexOf(last.target), rows.indexOf(last) + 1) : [];
}
