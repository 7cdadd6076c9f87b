// How long each step took, and which ranks do what.
import { useMemo } from 'preact/hooks';
import uPlot from 'uplot';
import { median } from '../../../aggregator/base/numbers.ts';
import { formatCount, formatDuration, formatPercent } from '../../../aggregator/base/units.ts';
import { isAmong } from '../../../aggregator/model/rank-runs.ts';
import { shading } from '../closer/shading.ts';
import { seriesColours } from '../colours.ts';
import { type Focus, isDuring, type Job } from '../job.ts';
import { Meter } from '../parts/marks.tsx';
import { Figures, type Section } from '../parts/page.tsx';
import { axis, type Chart, Plot } from '../parts/plot.tsx';
import { figure, rankList, Table, text } from '../parts/table.tsx';

export function steps(job: Job, focus: Focus): Section | null {
  const hasRoles = job.roles.of > 1;
  if (!job.steps && !hasRoles) return null;
  const title = [job.steps && 'Steps', hasRoles && (job.steps ? 'roles' : 'Roles')].filter(Boolean).join(' and ');
  const body = [
    job.steps && <Pace job={job} steps={job.steps} focus={focus} />,
    hasRoles && job.steps && <h3>Roles</h3>,
    hasRoles && <Roles job={job} focus={focus} />,
  ];
  return { id: 'steps', tab: job.steps ? 'Steps' : 'Roles', title, shows: describeSteps(job, focus), body };
}

function describeSteps({ steps: found, pace }: Job, { window }: Focus): string {
  if (!found) return 'The table says how busy each role is.';
  const usual = `The median step takes ${formatDuration(found.median_ns)}.`;
  const during = pace.filter(({ atNs }) => window && isDuring(window, atNs, atNs));
  if (during.length === 0) return window ? `${usual} Its moment is shaded, if it is among the steps.` : usual;
  return `The shaded steps take ${formatDuration(median(during.map(({ ns }) => ns)))}. ${usual}`;
}

type Steps = NonNullable<Job['steps']>;

function Pace({ job, steps: found, focus }: { job: Job; steps: Steps; focus: Focus }) {
  const chart = useMemo(() => paceChart(job.pace, found, focus), [job, focus]);
  return (
    <>
      <Figures
        figures={[
          ['Steps', formatCount(found.count)],
          ['Median step', formatDuration(found.median_ns)],
          ['Before them', formatDuration(found.start_ns)],
          ['After them', formatDuration(Math.max(0, job.job.wall_ns - found.end_ns))],
        ]}
      />
      <h3>Time of a step</h3>
      <Plot label="Time of a step over the run" chart={chart} />
      {found.changes.length > 0 && <h3>Changes of pace</h3>}
      {found.changes.length > 0 && (
        <Table<Steps['changes'][number]>
          label="Changes of pace"
          rows={found.changes}
          columns={[
            figure('From step', (row) => row.step),
            figure('At', (row) => row.at_ns, formatDuration),
            figure('Median before', (row) => row.before_ns, formatDuration),
            figure('Median after', (row) => row.after_ns, formatDuration),
          ]}
        />
      )}
    </>
  );
}

function paceChart(pace: Job['pace'], { changes, median_ns, start_ns, end_ns }: Steps, { window }: Focus): Chart {
  const value: uPlot.Series['value'] = (_, ns) => (ns === null ? '' : formatDuration(ns));
  const medianAt = (step: number): number =>
    changes.findLast((change) => change.step <= step)?.after_ns ?? changes[0]?.before_ns ?? median_ns;
  const stepAt = (ns: number): number => (pace.find(({ atNs }) => atNs >= ns) ?? pace[pace.length - 1]).step;
  return {
    data: [pace.map(({ step }) => step), pace.map(({ ns }) => ns), pace.map(({ step }) => medianAt(step))],
    options: {
      height: 220,
      padding: [10, 26, 0, 0],
      cursor: { y: false },
      scales: { x: { time: false }, y: { range: (_, __, most) => [0, most * 1.05] } },
      axes: [
        axis('step', (step) => (Number.isInteger(step) ? formatCount(step) : ''), { size: 28 }),
        axis('', formatDuration, { size: 74 }),
      ],
      series: [
        { label: 'step', value: (_, step) => (step === null ? '' : formatCount(step)) },
        { label: 'took', stroke: seriesColours[0], width: 2, value },
        {
          ...{ label: changes.length > 0 ? 'median between the changes of pace' : 'median', value },
          ...{ stroke: seriesColours[1], width: 1.5, dash: [6, 4], points: { show: false } },
          paths: uPlot.paths.stepped?.({ align: 1 }),
        },
      ],
      hooks: shading(
        window && isDuring(window, start_ns, end_ns)
          ? [stepAt(window.start_ns) - 0.5, stepAt(window.end_ns) - 0.5]
          : undefined,
      ),
    },
  };
}

function Roles({ job: { roles }, focus }: { job: Job; focus: Focus }) {
  const meter = (busy: number) => <Meter share={busy} colour={seriesColours[0]} text={formatPercent(busy)} />;
  return (
    <Table<Job['roles']['rows'][number]>
      label="Roles"
      {...roles}
      isMarked={({ runs }) => focus.ranks.some((rank) => isAmong(runs, rank))}
      columns={[
        text('Role', (row) => row.name),
        rankList(),
        figure("A rank's own work", (row) => row.work_ns, formatDuration),
        figure('Share of the time', (row) => row.busy, meter),
      ]}
    />
  );
}
