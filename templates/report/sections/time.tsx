// Where each rank's time went: a bar a rank while they fit, and a chart across the ranks beyond that.
import { useMemo } from 'preact/hooks';
import uPlot from 'uplot';
import { largest } from '../../../aggregator/base/numbers.ts';
import { formatCount, formatDuration, formatPercent } from '../../../aggregator/base/units.ts';
import { formatRankList } from '../../../aggregator/model/rank-list.ts';
import { meanShares, type Share, shareNames, shares } from '../../../aggregator/model/time-shares.ts';
import type { PageRank } from '../../../aggregator/write/html/report-data.ts';
import { blame, css, shareColours } from '../colours.ts';
import type { Focus, Job } from '../job.ts';
import { describeShares, Meter, ShareBar, ShareLegend } from '../parts/marks.tsx';
import type { Section } from '../parts/page.tsx';
import { axis, type Chart, Plot } from '../parts/plot.tsx';
import { type Column, figure, Table, text } from '../parts/table.tsx';

const mostBars = 32;
const mostGroups = 400;

export function time(job: Job, focus: Focus): Section {
  const { ranksOver, waiting } = job;
  const ofJob = ranksOver === 'the job' ? '' : ' The last two columns are of the whole job.';
  return {
    id: 'time',
    tab: 'Time',
    title: ranksOver === 'the job' ? "Each rank's time" : `Each rank's time in ${ranksOver}`,
    lead: waiting
      ? `A rank that holds the others up waits least itself, and causes the most waiting.${ofJob}`
      : undefined,
    shows: <Contrast job={job} focus={focus} />,
    body: <Time job={job} focus={focus} />,
  };
}

const Contrast = ({ job, focus }: { job: Job; focus: Focus }) => useMemo(() => contrast(job, focus), [job, focus]);

/** The two shares in which the finding's ranks differ most from the rest. */
function contrast({ ranks }: Job, focus: Focus): string {
  const marked = new Set(focus.ranks);
  const [own, others] = [true, false].map((wanted) => ranks.filter(({ rank }) => marked.has(rank) === wanted));
  if (marked.size > 0 && own.length === 0) return 'Those ranks have no trace.';
  if (own.length * others.length === 0) return `The mean rank: ${describeShares(meanShares(ranks))}.`;
  const [here, there] = [own, others].map(meanShares);
  const gap = (share: Share): number => Math.abs(here[share] - there[share]);
  const [first, second] = shares.toSorted((a, b) => gap(b) - gap(a));
  const told = (gap(second) >= 0.01 ? [first, second] : [first]).map(
    (share) => `${shareNames[share]} ${formatPercent(here[share])} against ${formatPercent(there[share])}`,
  );
  return `Beside the other ranks: ${told.join(', ')}.`;
}

function Time({ job, focus }: { job: Job; focus: Focus }) {
  const fractions = useMemo(() => meanShares(job.ranks), [job]);
  const isLarge = job.ranks.length > mostBars;
  const rows = useMemo(
    () => (isLarge ? job.ranks.toSorted((a, b) => b.caused_wait_ns - a.caused_wait_ns) : job.ranks),
    [job],
  );
  const marked = new Set(focus.ranks);
  const shown = shares.filter((share) => fractions[share] > 0);
  const charts = useMemo(() => (isLarge ? chartsOf(job, shown, marked) : []), [job, focus]);
  return (
    <>
      <ShareLegend fractions={fractions} />
      {charts.map(([label, chart]) => (
        <Plot key={label} label={label} chart={chart} quiet />
      ))}
      <Table
        label="Ranks"
        rows={rows}
        first={isLarge ? 6 : mostBars}
        isMarked={({ rank }) => marked.has(rank)}
        columns={rankColumns(job)}
      />
      {job.missingRanks && <p class="small">No trace of ranks {job.missingRanks}.</p>}
    </>
  );
}

function rankColumns({ ranks, nodes, waiting }: Job): (Column<PageRank> | false)[] {
  const longest = largest(ranks.map(({ wall_ns }) => wall_ns)) || 1;
  const mostCaused = largest(ranks.map(({ caused_wait_ns }) => caused_wait_ns));
  const caused = (ns: number) => <Meter share={ns / mostCaused} colour={blame} text={formatDuration(ns)} />;
  const share = (title: string, key: Share | 'hidden_ns') =>
    figure<PageRank>(title, (row) => row[key] / (row.wall_ns || 1), formatPercent);
  return [
    {
      title: 'Rank',
      kind: 'text',
      value: ({ rank }) => rank,
      cell: ({ rank, complete }) => `${rank}${complete ? '' : '\u00a0(incomplete)'}`,
      holdsRank: (row, rank) => row.rank === rank,
    },
    text('Node', ({ node }) => nodes[node].host),
    {
      title: 'Time',
      kind: 'wide',
      value: (row) => row.wall_ns,
      cell: (row) => (
        <div class="timed">
          <span>{formatDuration(row.wall_ns)}</span>
          <div>
            <ShareBar fractions={meanShares([row])} length={row.wall_ns / longest} />
          </div>
        </div>
      ),
    },
    share('Useful work', 'compute'),
    ranks.some(({ hidden_ns }) => hidden_ns > 0) && share('Overlapped', 'hidden_ns'),
    waiting !== null && share('Waiting', 'waiting'),
    waiting !== null && figure('On critical path', (row) => row.critical_path_ns, formatDuration),
    waiting !== null && figure('Made others wait, in all', (row) => row.caused_wait_ns, caused),
  ];
}

/** Neighbouring ranks are drawn as one: their mean time, and the most waiting that one of them caused. */
function chartsOf({ ranks, waiting }: Job, shown: Share[], marked: Set<number>): [string, Chart][] {
  const size = Math.ceil(ranks.length / mostGroups);
  const groups = Array.from({ length: Math.ceil(ranks.length / size) }, (_, at) =>
    ranks.slice(at * size, (at + 1) * size),
  );
  const firsts = groups.map(([{ rank }]) => rank);
  const means = groups.map(meanShares);
  const worst = groups.map((group) => group.reduce((a, b) => (b.caused_wait_ns > a.caused_wait_ns ? b : a)));
  const told =
    (say: (group: number) => string): uPlot.Series['value'] =>
    (_, __, ___, group) =>
      group === null ? '' : say(group);
  const across: uPlot.Series = {
    label: size > 1 ? 'ranks' : 'rank',
    value: told((at) => (size > 1 ? `${firsts[at]}-${groups[at][groups[at].length - 1].rank}` : `${firsts[at]}`)),
  };
  const gap = Math.max(1, (firsts[firsts.length - 1] - firsts[0]) / (firsts.length - 1));
  const x: uPlot.Scale = { time: false, range: [firsts[0] - gap / 2, firsts[firsts.length - 1] + gap / 2] };
  const cursor: uPlot.Cursor = { y: false, points: { show: false }, drag: { x: false }, sync: { key: 'ranks' } };
  const tops = shown.map((_, top) =>
    means.map((mean) => shown.slice(0, top + 1).reduce((sum, share) => sum + mean[share], 0)),
  );
  const stacked = shown.map((share, layer): uPlot.Series => {
    const y0 = { unit: 1, values: () => tops[layer - 1] ?? firsts.map(() => 0) } as const;
    const y1 = { unit: 1, values: () => tops[layer] } as const;
    return {
      label: shareNames[share],
      fill: css(shareColours[share]),
      width: 0,
      points: { show: false },
      paths: uPlot.paths.bars?.({ size: [1, Number.POSITIVE_INFINITY], disp: { y0, y1 } }),
      value: told((at) => formatPercent(means[at][share])),
    };
  });
  const markedIn = groups.map((group) => group.flatMap(({ rank }) => (marked.has(rank) ? rank : [])));
  const marks: uPlot.Series = {
    label: 'marked',
    paths: () => null,
    points: { show: true, size: 9, fill: blame, stroke: blame },
    value: told((at) => formatRankList(markedIn[at], 3)),
  };
  const spent: Chart = {
    data: [firsts, ...tops, markedIn.map(({ length }) => (length > 0 ? 1 : null))],
    options: {
      height: 210,
      cursor,
      scales: { x, y: { range: [0, 1] } },
      axes: [
        axis('', formatCount, { size: 28, space: 90, grid: { show: false } }),
        axis('share of time', formatPercent, { size: 64 }),
      ],
      series: [across, ...stacked, marks],
    },
  };
  const caused: Chart = {
    data: [firsts, worst.map(({ caused_wait_ns }) => caused_wait_ns)],
    options: {
      height: 170,
      cursor,
      scales: { x, y: { range: (_, __, most) => [0, 1.1 * most || 1] } },
      axes: [
        axis('rank', formatCount, { size: 28, space: 90, grid: { show: false } }),
        axis('made others wait', formatDuration, { size: 64 }),
      ],
      series: [
        across,
        {
          label: 'made others wait',
          fill: blame,
          width: 0,
          points: { show: false },
          paths: uPlot.paths.bars?.({ size: [1, Number.POSITIVE_INFINITY, 3] }),
          value: told((at) => `${formatDuration(worst[at].caused_wait_ns)} (rank ${worst[at].rank})`),
        },
      ],
    },
  };
  const charts: [string, Chart][] = [
    ['Time by rank', spent],
    ['Waiting caused by rank', caused],
  ];
  return waiting ? charts : charts.slice(0, 1);
}
