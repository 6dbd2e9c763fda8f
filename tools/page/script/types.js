// The data that every page holds. Values are in their event's unit, and are means per run unless
// the user asked for sums. Functions are referred to by their index in `symbols`.

/**
 * @typedef {object} Unit
 * @property {string} name
 * @property {'time' | 'bytes' | 'other'} dimension
 * @property {number} size one unit in nanoseconds or bytes
 */

/**
 * @typedef {object} Named
 * @property {string} name
 * @property {string} module
 * @property {string} file
 * @property {number} line where it starts, or 0
 */

/**
 * A column for each property of the nodes, which come depth first.
 * @typedef {object} TreeData
 * @property {number[]} depth
 * @property {number[]} symbol -1 for the root
 * @property {number} omitted the branches that were pruned
 * @property {number} maxDepth
 */

/**
 * @typedef {object} PageData
 * @property {{name: string, unit: Unit}[]} events
 * @property {number} firstEvent
 * @property {Named[]} symbols
 */
