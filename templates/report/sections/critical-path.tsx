import { formatDuration, formatPercent } from '../../../aggregator/base/units.ts';
import { describeSite } from '../../../aggregator/model/names.ts';
import { css, seriesColours, shareColours } from '../colours.ts';
import type { Job } from '../job.ts';
import { Meter } from '../parts/marks.tsx';
import type { Section } from '../parts/page.tsx';
import { figure, name, placed, Table, text } from '../parts/table.tsx';

const activityKinds = { kernel: 'in kernel', range: 'in range', call: 'in call', host: 'before' };

export function criticalPath({ criticalPath: path, waiting }: Job): Section | null {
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
  const body = (
    <div class="columns uneven">
      <Table<(typeof path.activities)[number]>
        label="Critical path"
        rows={[...path.activities].sort((a, b) => b.time_ns - a.time_ns)}
        first={6}
        columns={[
          text('Spent', ({ kind }) => activityKinds[kind]),
          name('Name', (row) => row.name),
          figure('Time on the path', (row) => row.time_ns, meter(path.length_ns, seriesColours[0])),
        ]}
      />
      {waited > 0 && (
        <div>
          <Table<[string, number]>
            label="Kinds of waiting"
            rows={waits}
            columns={[
              text('Waiting', ([kind]) => kind),
              figure('Over all ranks', ([, ns]) => ns, meter(waited, css(shareColours.waiting))),
            ]}
          />
          {!!waiting?.unblamed_ns && (
            <p class="small">
              {formatDuration(waiting.unblamed_ns)} is blamed on no rank: it is within the clocks' error, or ranks are
              missing.
            </p>
          )}
        </div>
      )}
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
  return { id: 'critical-path', tab: 'Critical path', title: 'Critical path', lead, body: [body, byFunction] };
}
