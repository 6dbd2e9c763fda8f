// The page of `rreport html`.
import { readData, startPage } from '../shell.js';
import { assemblyView } from './assembly.js';
import { bottomUpView, topDownView } from './calls.js';
import { flameView } from './flame_view.js';
import { functionView } from './function_view.js';
import { Profile, samplesOf, selectedNow } from './profile.js';
import { runsView } from './runs.js';
import { runValue } from './selection.js';
import { SelectionControls } from './selection_bar.js';
import { sourceView } from './source.js';
import { factsOf, summaryView } from './summary.js';
import { timelineView } from './timeline.js';

/** @typedef {(profile: Profile, symbol: number) => HTMLElement} ProfileView */

/** @param {ReportData} report */
function mixesSides(report) {
  const selection = selectedNow(report)?.selection;
  return report.mixesSides && ['base', 'new'].every((side) => selection?.samples.data.runs
    .some((run, i) => selection.hasRun[i] && runValue(run, 'side') === side) ?? true);
}

/** @param {ReportData} report */
function headingOf(report) {
  /** @type {(group: string, wanted: string) => string | undefined} */
  const fact = (group, wanted) => factsOf(report, group).find(({ key }) => key === wanted)?.text;
  const command = fact('collection', 'command');
  const details = [command && report.name, new Profile(report, report.firstEvent).basis(),
    report.isFiltered && 'filtered samples', fact('collection', 'start')];
  return {
    title: command ?? report.name,
    subtitle: details.filter(Boolean).join(' · '),
    warningOf: () => mixesSides(report) &&
      'The figures mix side=base and side=new. Select one, or compare them with rdiff.',
  };
}

/** @param {ReportData} report */
function startReport(report) {
  const controls = new SelectionControls();
  /** @type {(id: string, title: string, show: ProfileView) => import('../shell.js').View} */
  const view = (id, title, show) => ({ id, title, render: ({ event, symbol }) => {
    const profile = new Profile(report, event);
    controls.show(profile);
    return show(profile, symbol);
  } });
  /** @type {(show: ProfileView) => ProfileView} */
  const ifSampled = (show) => (profile, symbol) => profile.excuse() ?? show(profile, symbol);
  const hasCode = report.code.functions.length > 0;
  const isMerged = report.events.some((event) => event.runCount > 1);
  startPage(report, headingOf(report), [
    view('summary', 'Summary', summaryView),
    view('flame', 'Flame graph', ifSampled(flameView)),
    view('bottom-up', 'Bottom-up', ifSampled(bottomUpView)),
    view('top-down', 'Top-down', ifSampled(topDownView)),
    view('calls', 'Calls', ifSampled(functionView)),
    view('timeline', 'Time line', timelineView),
    view('source', 'Source', ifSampled(sourceView)),
    ...(hasCode ? [view('assembly', 'Assembly', ifSampled(assemblyView))] : []),
    ...(isMerged ? [view('runs', 'Runs', runsView)] : []),
  ], controls);
  samplesOf(report)?.unpackWhenIdle();
}

startReport(readData());
