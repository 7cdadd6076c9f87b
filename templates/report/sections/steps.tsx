// How long each step took, and which ranks do what.
import { useMemo } from 'preact/hooks';
import type uPlot from 'uplot';
import { formatCount, formatDuration, formatPercent } from '../../../aggregator/base/units.ts';
import { blame, seriesColours } from '../colours.ts';
import type { Focus, Job } from '../job.ts';
import { Meter } from '../parts/marks.tsx';
import { Figures, type Section } from '../parts/page.tsx';
import { axis, type Chart, Plot } from '../parts/plot.tsx';
import { figure, Table, text } from '../parts/table.tsx';

export function steps(job: Job, focus: Focus): Section | null {
  const hasRoles = job.roles.of > 1;
  if (!job.steps && !hasRoles) return null;
  const title = [job.steps && 'Steps', hasRoles && (job.steps ? 'roles' : 'Roles')].filter(Boolean).join(' and ');
  const body = [
    job.steps && <Pace job={job} steps={job.steps} focus={focus} />,
    hasRoles && job.steps && <h3>Roles</h3>,
    hasRoles && <Roles job={job} />,
  ];
  return { id: 'steps', tab: job.steps ? 'Steps' : 'Roles', title, body };
}

type Steps = NonNullable<Job['steps']>;

function Pace({ job, steps: found, focus }: { job: Job; steps: Steps; focus: Focus }) {
  const chart = useMemo(() => paceChart(job.pace, focus), [job, focus]);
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

function paceChart(pace: Job['pace'], { window }: Focus): Chart {
  const line = (label: string, stroke: string): uPlot.Series => ({
    label,
    stroke,
    width: 2,
    value: (_, ns) => (ns === null ? '' : formatDuration(ns)),
  });
  const marked = window && pace.map(({ atNs, ns }) => (atNs >= window.start_ns && atNs <= window.end_ns ? ns : null));
  return {
    data: [pace.map(({ step }) => step), pace.map(({ ns }) => ns), ...(marked ? [marked] : [])],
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
        line('took', seriesColours[0]),
        ...(marked ? [line("in the finding's stretch", blame)] : []),
      ],
    },
  };
}

function Roles({ job: { roles } }: { job: Job }) {
  const meter = (busy: number) => <Meter share={busy} colour={seriesColours[0]} text={formatPercent(busy)} />;
  return (
    <Table<Job['roles']['rows'][number]>
      label="Roles"
      {...roles}
      columns={[
        text('Role', (row) => row.name),
        text('Ranks', (row) => row.ranks),
        figure("A rank's own work", (row) => row.work_ns, formatDuration),
        figure('Share of the time', (row) => row.busy, meter),
      ]}
    />
  );
}
