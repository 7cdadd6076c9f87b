import { formatDuration } from '../../../aggregator/base/units.ts';
import type { Job } from '../job.ts';
import type { Section } from '../parts/page.tsx';
import { figure, Table, text } from '../parts/table.tsx';

export function states({ states: listed }: Job): Section | null {
  if (listed.rows.length === 0) return null;
  const body = (
    <Table<Job['states']['rows'][number]>
      label="States"
      {...listed}
      columns={[
        text('Ranks', (row) => row.ranks),
        text('Where', (row) => row.state),
        figure('For', (row) => row.for_ns, formatDuration),
        text('Awaiting', (row) => row.awaits),
      ]}
    />
  );
  return { id: 'states', tab: 'States', title: 'Where the ranks were last', body };
}
