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
 * Of the whole result, for the hottest lines.
 * @typedef {object} LineMetricsData
 * @property {{title: string, unit: string}[]} columns
 * @property {[symbol: number, file: string, line: number, isDoubtful: boolean,
 *     values: (number | null)[]][]} lines
 */

/**
 * One binary's code for a function. instructions.js unpacks it.
 * @typedef {object} BuildData
 * @property {string} path
 * @property {string} id
 * @property {number[]} runCounts by event
 * @property {number[]} runs their numbers, if the function has several builds
 * @property {string[]} starts the address of each piece
 * @property {number} rowCount
 * @property {string} rows
 */

/**
 * @typedef {object} FunctionCodeData
 * @property {number} symbol
 * @property {string} obstacle why it has no builds, or ''
 * @property {string[]} warnings
 * @property {BuildData[]} builds
 * @property {[location: number, row: number, values: number[]][]} charges rows count on through
 *     the builds; values are by event, and are sums over the runs
 */

/**
 * @typedef {object} CodeData
 * @property {FunctionCodeData[]} functions the hottest, with their inlined helpers
 * @property {string[]} texts
 * @property {[name: number, file: number, line: number, caller: number][]} frames a caller is an
 *     earlier frame plus one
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
 * @property {CallTree} bottomUp
 * @property {FunctionData[]} functions by falling self
 * @property {number} omittedFunctions
 * @property {FunctionData} [gap] in a selection: the frame that stands for those left out
 * @property {ListingData[]} listings
 * @property {number[]} unlisted functions that have lines, but no room for them
 */

/**
 * `task`, `thread` and `process` are indexes into the names of its TasksData.
 * @typedef {[startNs: number, ns: number, depth: number, task: number, tid: number, thread: number,
 *     pid: number, process: number]} SpanData
 */

/**
 * @typedef {object} TasksData
 * @property {number} number its run's
 * @property {SpanData[]} spans the longest
 * @property {number} omitted
 * @property {string[]} names
 */

/**
 * stacks.js unpacks it.
 * @typedef {object} StacksData
 * @property {number} count
 * @property {string} links for each stack: how far back its parent is, and its location
 * @property {number} locationCount
 * @property {string} locations for each: a number of frames, and their symbols, files and lines
 * @property {string} origins the steps from each location's id in the result to the next one's
 * @property {string[]} files
 * @property {number} gap the symbol that stands for frames that are left out
 */

/**
 * What selections are added up from. samples.js unpacks it. Its values are integers, and sums.
 * @typedef {object} SamplesData
 * @property {(RunData & {hasTimeline: boolean})[]} runs
 * @property {boolean} isPooled each of `runs` adds up all that have its host and labels
 * @property {number[][]} weights by event and run: for how many runs it counts
 * @property {number[]} scales by event: how many of a value's digits are decimals
 * @property {boolean} hasIndependentRows a row's mean is over the runs that have it
 * @property {number} budget of the rows' values by run
 * @property {number} tickNs
 * @property {number} firstTick
 * @property {number} tickCount 0 without a time line
 * @property {string[]} labelKeys
 * @property {string[]} texts
 * @property {number} trackCount
 * @property {string} tracks
 * @property {number} cellCount
 * @property {string} cells
 * @property {StacksData} stacks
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
 * @property {LineMetricsData} [lineMetrics]
 * @property {CodeData} code
 * @property {TasksData[]} tasks
 * @property {SamplesData} [samples]
 * @property {boolean} [isTooLargeToSelect]
 * @property {Named[]} symbols
 */
