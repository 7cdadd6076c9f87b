import { formatDuration } from '../../../aggregator/base/units.ts';
import { isAmong } from '../../../aggregator/model/rank-runs.ts';
import type { Focus, Job } from '../job.ts';
import type { Section } from '../parts/page.tsx';
import { figure, rankList, Table, text } from '../parts/table.tsx';

export function states({ states: listed }: Job, { ranks }: Focus): Section | null {
  if (listed.rows.length === 0) return null;
  const body = (
    <Table<Job['states']['rows'][number]>
      label="States"
      {...listed}
      isMarked={({ runs }) => ranks.some((rank) => isAmong(runs, rank))}
      columns={[
        rankList(),
        text('Where', (row) => row.state),
        figure('For', (row) => row.for_ns, formatDuration),
        text('Awaiting', (row) => row.awaits),
      ]}
    />
  );
  const shows = ranks.length > 0 && 'Its ranks are marked, and come first.';
  return { id: 'states', tab: 'States', title: 'Where the ranks were last', shows, body };
}
