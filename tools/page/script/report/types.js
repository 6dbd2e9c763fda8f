// The data of a report's page, beyond what ../types.js describes.

/**
 * @typedef {object} Fact
 * @property {string} key
 * @property {string} name
 * @property {string} text
 * @property {boolean} isWarning
 */

/**
 * @typedef {object} HistogramData
 * @property {string} basis where it comes from, or why there is none
 * @property {number} average
 * @property {{ns: number, grade: string}[]} bars by the number of CPUs busy
 */

/**
 * @typedef {object} RunData
 * @property {number} number from 1, in the order of the result
 * @property {number} runCount more than 1 if it is collapsed; its values are then means
 * @property {string} id
 * @property {string} host
 * @property {number} elapsed in nanoseconds, or 0
 * @property {[string, string][]} labels
 */

/**
 * @typedef {object} OutlierData
 * @property {number} number its run's
 * @property {string} host
 * @property {number | null} percent off the median
 */

/**
 * @typedef {object} FunctionData
 * @property {number} symbol
 * @property {number} self
 * @property {number} total
 * @property {number | null} ci half the width of the 95% interval of self
 * @property {number | null} totalCi
 * @property {number} samples
 * @property {number[]} [use] self, split by poor, ok and ideal CPU utilization
 * @property {{self: number[], total: number[]}} [runs] in the order of the event's runs
 */

/** @typedef {TreeData & {total: number[], self: number[]}} CallTree bottom-up, self is empty */

/** @typedef {[number: number, self: number, total: number, text: string]} LineData */

/**
 * @typedef {object} ListingData
 * @property {number} symbol
 * @property {string} file
 * @property {string} obstacle why the lines have no text, or ''
 * @property {string} warning
 * @property {number} hottest a line's number, or 0
 * @property {LineData[]} lines
 * @property {LineData[]} strays code of other files or of no line; their text is the file
 */

/**
 * @typedef {object} EventData
 * @property {string} name
 * @property {Unit} unit
 * @property {boolean} isCountedOnly
 * @property {number} value
 * @property {number | null} ci
 * @property {number | null} samples
 * @property {number} runCount
 * @property {RunData[]} runs
 * @property {number[]} runValues
 * @property {number} omittedRuns
 * @property {{runs: OutlierData[], judged: number, fewest: number}} outliers
 * @property {CallTree} topDown
 * @property {CallTree} [bottomUp]
 * @property {string} [whyNoBottomUp]
 * @property {FunctionData[]} functions by falling self
 * @property {number} omittedFunctions
 * @property {number[]} series the functions that time lines tell apart
 * @property {ListingData[]} listings
 * @property {number[]} unlisted functions that have lines, but no room for them
 */

/** @typedef {[startNs: number, ns: number, depth: number, task: number]} SpanData */

/**
 * @typedef {object} LaneData
 * @property {string} name
 * @property {number} tid -1 if unknown
 * @property {boolean} isRest it adds up the threads that have no lane
 * @property {number[][]} events for each, triples of a bin, a series and a value
 * @property {SpanData[]} spans
 */

/**
 * @typedef {object} TimelineData
 * @property {number} number its run's
 * @property {number} binNs
 * @property {number} binCount
 * @property {LaneData[]} lanes
 * @property {string[]} tasks
 * @property {number} omittedSpans
 */

/**
 * @typedef {object} ReportData
 * @property {string} name
 * @property {boolean} sumsRuns
 * @property {boolean} isFiltered
 * @property {boolean} mixesSides it has runs of side=base and of side=new
 * @property {boolean} readsSource
 * @property {{key: string, title: string, items: Fact[]}[]} facts
 * @property {HistogramData} histogram
 * @property {EventData[]} events
 * @property {number} firstEvent
 * @property {TimelineData[]} timelines
 * @property {number} omittedTimelines
 * @property {Named[]} symbols
 */
