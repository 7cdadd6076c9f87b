import { sum } from '../../../aggregator/base/numbers.ts';
import { formatDuration, formatPercent } from '../../../aggregator/base/units.ts';
import { describeSite } from '../../../aggregator/model/names.ts';
import type { PageRank } from '../../../aggregator/write/html/report-data.ts';
import { css, seriesColours, shareColours } from '../colours.ts';
import type { Focus, Job } from '../job.ts';
import { Meter } from '../parts/marks.tsx';
import type { Section } from '../parts/page.tsx';
import { figure, name, oneRank, placed, Table, text } from '../parts/table.tsx';

const activityKinds = { kernel: 'in kernel', range: 'in range', call: 'in call', host: 'before' };

export function criticalPath(job: Job, focus: Focus): Section | null {
  const { criticalPath: path, waiting } = job;
  if (!path || path.activities.length === 0) return null;
  const waits = Object.entries({
    'for a late sender': waiting?.late_sender_ns ?? 0,
    'for a late receiver': waiting?.late_receiver_ns ?? 0,
    'at collectives': waiting?.collective_ns ?? 0,
    'in one-sided calls': waiting?.one_sided_ns ?? 0,
    'in calls that never ended': waiting?.unended_ns ?? 0,
  }).filter(([, ns]) => ns > 0);
  const waited = waits.reduce((sum, [, ns]) => sum + ns, 0);
  const meter = (whole: number, colour: string) => (ns: number) => (
    <Meter share={ns / whole} colour={colour} text={`${formatDuration(ns)} · ${formatPercent(ns / (whole || 1))}`} />
  );
  const marked = new Set(focus.ranks);
  const onPath = job.ranks
    .filter(({ rank, critical_path_ns }) => critical_path_ns > 0 || marked.has(rank))
    .sort((a, b) => b.critical_path_ns - a.critical_path_ns);
  const body = (
    <div class="columns uneven">
      <Table<(typeof path.activities)[number]>
        label="Critical path"
        rows={path.activities}
        first={6}
        columns={[
          text('Spent', ({ kind }) => activityKinds[kind]),
          name('Name', (row) => row.name),
          figure('Time on the path', (row) => row.time_ns, meter(path.length_ns, seriesColours[0])),
        ]}
      />
      <div>
        <Table<PageRank>
          label="Ranks on the path"
          rows={onPath}
          first={4}
          isMarked={({ rank }) => marked.has(rank)}
          columns={[
            { ...oneRank<PageRank>('Rank', ({ rank }) => rank), kind: 'text' },
            figure('Time on the path', (row) => row.critical_path_ns, meter(path.length_ns, seriesColours[0])),
          ]}
        />
        {waited > 0 && (
          <Table<[string, number]>
            label="Kinds of waiting"
            rows={waits}
            columns={[
              text('Waiting', ([kind]) => kind),
              figure('Summed over all ranks', ([, ns]) => ns, meter(waited, css(shareColours.waiting))),
            ]}
          />
        )}
        {!!waiting?.unblamed_ns && (
          <p class="small">
            {formatDuration(waiting.unblamed_ns)} is blamed on no rank: it is within the clocks' error, ranks are
            missing, or the call never ended.
          </p>
        )}
      </div>
    </div>
  );
  const byFunction = path.functions.length > 0 && (
    <Table<(typeof path.functions)[number]>
      label="Functions on the critical path"
      rows={path.functions}
      first={6}
      columns={[
        placed('Between calls, in', (row) => ({
          name: row.name,
          place: describeSite('', { ...row, function: null }),
          path: row.file,
        })),
        figure('Time on the path', (row) => row.time_ns, meter(path.length_ns, seriesColours[0])),
      ]}
    />
  );
  const lead =
    'The chain of work that set the elapsed time: only what is on it can shorten the job. Ranges overlap other rows.';
  const shows = describePart(focus, onPath, path.length_ns);
  return { id: 'critical-path', tab: 'Critical path', title: 'Critical path', lead, shows, body: [body, byFunction] };
}

function describePart({ ranks, window, onPathNs }: Focus, onPath: PageRank[], lengthNs: number): string {
  if (ranks.length === 0) {
    const [most] = onPath;
    return most
      ? `Over the whole job, the path is longest on rank ${most.rank}: ${formatPercent(most.critical_path_ns / (lengthNs || 1))}.`
      : '';
  }
  const marked = new Set(ranks);
  const ownNs = sum(onPath.map(({ rank, critical_path_ns }) => (marked.has(rank) ? critical_path_ns : 0)));
  const then =
    window && `${formatPercent((onPathNs ?? 0) / (window.end_ns - window.start_ns || 1))} of that time, and `;
  return `The path is on ${ranks.length > 1 ? 'these ranks' : 'this rank'} for ${then ?? ''}${formatPercent(ownNs / (lengthNs || 1))} of the job.`;
}
