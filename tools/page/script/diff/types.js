// The data of a comparison's page, beyond what ../types.js describes.

/**
 * @typedef {object} ChangeData
 * @property {string} name
 * @property {string} module
 * @property {string} file
 * @property {number} line
 * @property {number} symbol -1 if the row is no function
 * @property {number} base
 * @property {number} new
 * @property {number | null} ci half the width of the 95% interval of the difference
 * @property {number | null} percent
 * @property {number | null} percentCi
 * @property {number | null} p adjusted
 * @property {'slower' | 'faster' | 'same' | 'inconclusive' | 'untested' | 'withheld'} verdict
 * @property {'appeared' | 'vanished' | 'both'} presence
 * @property {boolean} failsGate
 * @property {string} [group] at which it steps or that stands out, or ''
 * @property {ChartData} [chart]
 */

/**
 * A bar for each group, or for the most unusual of each stretch of them.
 * @typedef {object} ChartData
 * @property {number[]} groups
 * @property {(number | null)[]} means
 * @property {(number | null)[]} heights from 0 to 100
 */

/**
 * @typedef {object} GroupsData
 * @property {string} key
 * @property {boolean} isSeries
 * @property {string} baseTitle
 * @property {string} newTitle
 * @property {string} groupTitle
 * @property {string} chartTitle
 * @property {string[]} names
 */

/**
 * @typedef {object} ComparisonData
 * @property {string} name
 * @property {Unit} unit
 * @property {number} baseRuns
 * @property {number} newRuns
 * @property {boolean} isMeasure it was measured exactly, for the whole program
 * @property {boolean} isNormalized
 * @property {string} whyUntested a clause, or ''
 * @property {ChangeData[]} changes the whole program, then by falling size of difference
 * @property {number} omittedChanges
 * @property {TreeData & {base: number[], new: number[]}} tree
 */

/**
 * @typedef {object} DiffData
 * @property {string} baseName
 * @property {string} newName
 * @property {[string, string]} commands of base and new; '' unless a side's runs have the same
 * @property {GroupsData} [groups] if there are more than two
 * @property {string} key what the rows are
 * @property {boolean} comparesTotals
 * @property {number | null} failAbove
 * @property {number} samePercent
 * @property {string[]} notes
 * @property {string[]} caveats about the first event's verdicts
 * @property {number} failedRows of any event
 * @property {number} doubtfulRows they pass the gate, but their intervals reach past it
 * @property {ComparisonData[]} events
 * @property {number} firstEvent
 * @property {Named[]} symbols
 */
