// The timeline's section: buttons that lead to moments, the whole job as a strip, and the lines.
import './closer.css';
import { useMemo, useState } from 'preact/hooks';
import { sum } from '../../../aggregator/base/numbers.ts';
import { formatDuration, formatPercent } from '../../../aggregator/base/units.ts';
import { capitalised, counted } from '../../../aggregator/base/words.ts';
import { nameRanks } from '../../../aggregator/model/rank-list.ts';
import { lengthOf, meets, middleOf } from '../../../aggregator/model/spans.ts';
import type { Finding } from '../../../aggregator/model/summary.ts';
import type { Span } from '../../../aggregator/model/work-table.ts';
import type { Moment, SliceKind, TimelineData } from '../../../aggregator/write/html/closer/data.ts';
import { blame } from '../colours.ts';
import type { Focus, Job } from '../job.ts';
import { Legend } from '../parts/marks.tsx';
import type { Section } from '../parts/page.tsx';
import { kindName } from '../sections/evidence.tsx';
import { heatLegend } from '../sections/heat-map.tsx';
import { sliceKinds } from './draw.ts';
import { Lanes, mostLinesInSight, spanStyle } from './lanes.tsx';
import { linesOf } from './lines.ts';
import { formatMoment, gapsIn, viewAt, viewOf } from './view.ts';

const mostListedSpans = 4;

export function timeline(job: Job, focus: Focus): Section | null {
  const data = job.closer.timeline;
  if (!data) return null;
  const marked = data.ranks.map(({ rank }) => rank).filter((rank) => focus.ranks.includes(rank));
  const moment = momentOf(data, focus);
  const who = marked.length > 0 ? `The first lines are those of ${nameRanks(marked)}. ` : '';
  const title = moment?.title.replace(/^./, (first) => first.toLowerCase());
  const where = moment ? `It opens at ${title ? `${title}, ` : ''}${describeSpan(moment)}.` : '';
  const lack = moment && !data.detail.some((span) => meets(span, moment)) ? ' There is no full detail then.' : '';
  return {
    ...{ id: 'timeline', tab: 'Timeline', title: 'Timeline' },
    lead: 'Drag to move. To zoom, click in it and turn the wheel, or double-click a call.',
    shows: who + where + lack,
    bearsOn: ({ ranks }) => ranks.length === 0 || data.ranks.some(({ rank }) => ranks.includes(rank)),
    body: <Timeline job={job} data={data} focus={focus} />,
  };
}

function momentOf({ moments, momentOfFinding }: TimelineData, { finding, window }: Focus): Moment | undefined {
  const own = finding === null ? undefined : moments[momentOfFinding[finding]];
  return own ?? (window && { title: '', startNs: window.start_ns, endNs: window.end_ns });
}

const titleOf = (finding: Finding): string =>
  capitalised(kindName(finding)) + (finding.ranks.length === 1 ? ` on rank ${finding.ranks[0]}` : '');

function describeSpan(span: Span): string {
  return [span.startNs, span.endNs].map((ns) => formatMoment(ns, lengthOf(span) / 20, span.endNs)).join(' to ');
}

function Timeline({ job, data, focus }: { job: Job; data: TimelineData; focus: Focus }) {
  const jobNs = Math.max(1, job.job.wall_ns);
  const whole = { startNs: 0, endNs: jobNs };
  const [view, setView] = useState(() => viewOf(momentOf(data, focus) ?? whole, jobNs));
  const byRank = useMemo(() => data.ranks.map((rank) => linesOf(rank, job.heatMap)), [data]);
  // Two ranks are to be in sight together.
  const [showsAll, setShowsAll] = useState(byRank.slice(0, 2).flat().length <= mostLinesInSight);
  const lines = useMemo(() => {
    const place = ([{ rank }]: (typeof byRank)[number]): number =>
      rank - (focus.ranks.includes(rank) ? job.job.size : 0);
    const sorted = [...byRank].sort((a, b) => place(a) - place(b));
    return sorted.flat().filter(({ isOptional }) => showsAll || !isOptional);
  }, [byRank, focus, showsAll]);
  const legend = useMemo(() => {
    const used = new Set(data.labels.map(({ kind }) => kind));
    const kinds = (Object.keys(sliceKinds) as SliceKind[]).filter((kind) => used.has(kind));
    return kinds.map((kind): [string, string] => [sliceKinds[kind].name, sliceKinds[kind].wide]);
  }, [data]);
  const sampleNs = lines.find(({ track, grainNs }) => track && grainNs > 0)?.grainNs ?? 0;
  const zoom = (factor: number): void => setView(viewAt(middleOf(view), 0.5, factor * lengthOf(view), jobNs));
  const button = (label: string, onClick: () => void) => (
    <button type="button" onClick={onClick}>
      {label}
    </button>
  );
  const moveTo = ({ currentTarget, clientX, buttons }: PointerEvent): void => {
    const { left, width } = (currentTarget as HTMLElement).getBoundingClientRect();
    if (buttons === 1) setView(viewAt(((clientX - left) / width) * jobNs, 0.5, lengthOf(view), jobNs));
  };
  const marked = focus.window && { startNs: focus.window.start_ns, endNs: focus.window.end_ns };
  return (
    <>
      <div class="tools">
        {button('The whole job', () => setView(whole))}
        {data.moments.map((moment, at) =>
          button(moment.title || titleOf(job.findings.rows[data.momentOfFinding.indexOf(at)]), () =>
            setView(viewOf(moment, jobNs)),
          ),
        )}
        <div>
          {byRank.some((own) => own.some(({ isOptional }) => isOptional)) && (
            <label>
              <input type="checkbox" checked={showsAll} onChange={() => setShowsAll(!showsAll)} /> Ranges, functions and
              other threads
            </label>
          )}
          {button('Zoom in', () => zoom(0.5))}
          {button('Zoom out', () => zoom(2))}
        </div>
      </div>
      <div class="overview">
        <span>{formatDuration(lengthOf(view))} shown</span>
        <div onPointerDown={moveTo} onPointerMove={moveTo} aria-hidden="true">
          {gapsIn(whole, data.detail).map((gap) => (
            <i key={gap.startNs} class="gap" style={spanStyle(whole, gap)} />
          ))}
          <b style={spanStyle(whole, view)} />
        </div>
      </div>
      <Lanes {...{ job, data, lines, view, marked }} ranks={focus.ranks} onView={setView} />
      <Legend entries={marked ? [...legend, ["the finding's moment", blame]] : legend} />
      <p class="small">
        Beside a rank's name is its row of “Ranks over time”. It fades where it is too coarse.
        {sampleNs > 0 &&
          ` So do the functions, which are sampled every ${formatDuration(sampleNs)} and may be off by as much.`}
      </p>
      <Legend entries={heatLegend(job)} />
      <p class="small held">{describeHeld(job, data)}</p>
    </>
  );
}

function describeHeld({ job, ranks: traced }: Job, { ranks, detail, recorded }: TimelineData): string {
  const timeOf = (spans: Span[]): number => sum(spans.map(lengthOf));
  const hasAllRanks = ranks.length === traced.length;
  const who = hasAllRanks ? 'all ranks' : nameRanks(ranks.map(({ rank }) => rank));
  const listed = detail.length > mostListedSpans ? counted(detail.length, 'part') : detail.map(describeSpan).join(', ');
  const when = timeOf(detail) < job.wall_ns ? `${listed} of the job` : 'the whole job';
  const recordedNs = recorded ? timeOf(recorded) : job.wall_ns;
  const leftOut = sum(ranks.map((rank) => rank.leftOut));
  return [
    detail.length > 0 ? `This page has the events of ${who}, for ${when}.` : 'This page has no part in full detail.',
    recorded &&
      `The traces have every event for ${formatPercent(recordedNs / job.wall_ns)} of the job, and only some in the rest.`,
    leftOut > 0 && `The page leaves out ${counted(leftOut, 'event')} that would need further lines.`,
    (!hasAllRanks || timeOf(detail) < recordedNs) &&
      'For another part, run report with --ranks and --time, and open timeline.pftrace.',
  ]
    .filter(Boolean)
    .join(' ');
}
