// What a comparison of many groups adds to the changes: a row's group, and its chart.
import { columnWidth, el, svg } from '../dom.js';
import { grouped } from '../format.js';

const LOWEST_BAR = 12;

/**
 * @param {GroupsData} groups
 * @param {ChangeData} change
 * @param {(value: number) => string} figure
 */
function groupChart({ names }, { chart, group, verdict }, figure) {
  if (!chart) return null;
  const height = 100 + LOWEST_BAR;
  const bars = chart.means.map((mean, i) => {
    const name = names[chart.groups[i]];
    const tall = LOWEST_BAR + (chart.heights[i] ?? 0);
    return mean !== null && svg('rect', {
      x: i, y: height - tall, width: 0.85, height: tall,
      class: name === group ? 'named' : undefined,
    }, [svg('title', {}, [`${name}: ${figure(mean)}`])]);
  });
  return el('span', `group-chart ${verdict}`, svg('svg', {
    viewBox: `0 0 ${bars.length} ${height}`, preserveAspectRatio: 'none', role: 'img',
    'aria-label': `Mean in each of ${grouped(names.length)} groups`,
  }, bars));
}

/**
 * @param {GroupsData} groups
 * @param {(value: number) => string} figure
 * @returns {import('../grid.js').Column<ChangeData>[]}
 */
export function groupColumns(groups, figure) {
  return [
    { title: groups.chartTitle, width: 170, isText: true, isSpare: true,
      help: 'The mean in each group; bars do not start at 0',
      cell: (row) => groupChart(groups, row, figure) },
    { title: groups.groupTitle, width: Math.max(110, columnWidth(groups.names, 240)), isText: true,
      isSpare: true, cell: (row) => row.group,
      key: (row) => (row.group ? groups.names.indexOf(row.group) : groups.names.length) },
  ];
}
