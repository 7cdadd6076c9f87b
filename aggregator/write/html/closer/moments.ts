// The moments that the page's timeline leads to: each finding's, a typical step, and the longest.
import { faultKinds } from '../../../../tables/findings.ts';
import { largest, median, smallest } from '../../../base/numbers.ts';
import type { Merge } from '../../../model/merge.ts';
import { lengthOf, overlap } from '../../../model/spans.ts';
import type { Finding, Summary } from '../../../model/summary.ts';
import { type Span, spanOver, stepsIn, type WorkTable } from '../../../model/work-table.ts';
import { stepTimesIn } from '../../../steps/pace.ts';
import type { Moment, TimelineData } from './data.ts';

const mostFindings = 5;
/** A step is worth a look of its own when it is so many times the median. */
const longFactor = 1.5;
/** Of more steps in one cell only the mean is known, so all of them are shown. */
const fewSteps = 4;
/** Their cause strikes now and then, so a typical step does not show it. */
const occasional: Finding['kind'][] = ['io', 'pauses', 'noise'];

/** `recorded` is where the traces have every event. */
export function momentsOf(
  { summary, work }: Merge,
  recorded: Span[],
): Pick<TimelineData, 'moments' | 'momentOfFinding'> {
  const jobNs = summary.job.wall_ns;
  const { typical, longest } = stepMoments(work, recorded);
  const worst = collectiveMoment(summary.worst_collectives[0]);
  const usual = typical ?? worst ?? { title: 'The middle', startNs: 0, endNs: jobNs };
  const end = summary.states.length > 0 ? { title: 'The end', startNs: 0.99 * jobNs, endNs: jobNs } : undefined;
  const ofFindings = summary.findings.slice(0, mostFindings).map(({ kind, window, ranks }): Moment => {
    if (window) return { title: '', startNs: window.start_ns, endNs: window.end_ns };
    if (end && faultKinds.includes(kind)) return end;
    if (occasional.includes(kind)) return longest ?? usual;
    return typical ?? collectiveMoment(summary.worst_collectives.find((one) => ranks.includes(one.last_rank))) ?? usual;
  });
  const moments = [...new Set([...ofFindings, usual, longest, end])].filter((moment) => moment !== undefined);
  return {
    moments: moments.map((moment) => ({ ...moment, ...recordedPart(moment, recorded) })),
    momentOfFinding: ofFindings.map((moment) => moments.indexOf(moment)),
  };
}

/** The longest part of it in which the traces have every event. Without any, all of it. */
function recordedPart(moment: Span, recorded: Span[]): Span {
  const parts = recorded.map((span) => overlap(span, moment)).filter((part) => lengthOf(part) >= 0);
  return parts.sort((a, b) => lengthOf(b) - lengthOf(a))[0] ?? moment;
}

function stepMoments(work: WorkTable, recorded: Span[]): { typical?: Moment; longest?: Moment } {
  if (!work.steps) return {};
  const { from } = work.steps;
  const timesNs = stepTimesIn(work, work.steps);
  const medianNs = median(timesNs);
  const cells = Array.from(timesNs, (stepNs, at) => {
    const cell = { from: from + at, to: from + at + 1 };
    const part = recordedPart(spanOver(work, cell), recorded);
    const isRecorded = recorded.some((span) => lengthOf(overlap(span, part)) >= 0.99 * stepNs);
    return { ...part, stepNs, isRecorded, steps: stepsIn(work, cell) };
  });
  const choice = cells.some(({ isRecorded }) => isRecorded) ? cells.filter(({ isRecorded }) => isRecorded) : cells;
  // Of like steps, one from the middle of the run is taken.
  const middleNs = (cells[0].startNs + cells[cells.length - 1].endNs) / 2;
  const oddness = ({ stepNs, startNs }: (typeof cells)[number]): number =>
    Math.abs(stepNs / medianNs - 1) + 0.01 * Math.abs(startNs / middleNs - 1);
  const usual = choice.reduce((a, b) => (oddness(b) < oddness(a) ? b : a));
  const slowest = choice.reduce((a, b) => (b.stepNs > a.stepNs ? b : a));
  const title = slowest.steps > 1 ? 'The longest steps' : 'The longest step';
  return {
    typical:
      usual.steps > fewSteps
        ? { title: 'Typical steps', startNs: usual.startNs, endNs: usual.endNs }
        : { title: 'A typical step', startNs: usual.startNs, endNs: usual.startNs + usual.stepNs },
    longest:
      slowest.stepNs >= longFactor * medianNs ? { title, startNs: slowest.startNs, endNs: slowest.endNs } : undefined,
  };
}

function collectiveMoment(collective: Summary['worst_collectives'][number] | undefined): Moment | undefined {
  return (
    collective && {
      title: `A long wait in ${collective.op}`,
      startNs: smallest(collective.members.map(({ called_ns }) => called_ns)),
      endNs: largest(collective.members.map(({ end_ns }) => end_ns)),
    }
  );
}
