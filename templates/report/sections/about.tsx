import { formatBytes, formatCount } from '../../../aggregator/base/units.ts';
import { counted } from '../../../aggregator/base/words.ts';
import type { Job } from '../job.ts';
import { Facts, type Section } from '../parts/page.tsx';

export function about({ job, release, skipped, otherRuns, missingRanks }: Job): Section {
  const lists: [string, [string, string | null][]][] = [
    ['Skipped files', skipped.rows.map(({ file, reason }) => [file, reason])],
    [
      'Other runs',
      otherRuns.rows.map(({ name, ranks, command }) => [name, `${counted(ranks, 'rank')}: ${command.join(' ')}`]),
    ],
    ['Options', Object.entries(job.configuration)],
    ['Environment', Object.entries(job.environment)],
    ['Libraries', job.libraries.map(({ path, build_id }) => [path, build_id ?? 'no build id'])],
  ];
  const body = (
    <>
      <Facts
        facts={[
          ['Command', job.command.join(' ')],
          ['Run', job.run],
          ['Job name', job.slurm?.name],
          ['Node list', job.slurm?.node_list],
          ['Time limit', job.slurm?.time_limit],
          ...Object.entries(job.versions),
          [
            'Recorded',
            `${formatCount(job.events)} events in ${formatBytes(job.trace_bytes)}, by ${job.sources.join(' and ')}`,
          ],
          ['Ranks without a trace', missingRanks],
          ['Merged by', `rocprof-hpc ${release}`],
          ['Timeline', 'timeline.pftrace, beside this page, opens in ui.perfetto.dev'],
        ]}
      />
      {lists.map(
        ([title, facts]) =>
          facts.length > 0 && (
            <details class="list" open={title === 'Skipped files' && facts.length <= 10}>
              <summary>
                {title} ({formatCount(facts.length)})
              </summary>
              <Facts facts={facts} />
            </details>
          ),
      )}
    </>
  );
  const lacks = [
    missingRanks && `Ranks ${missingRanks} have no trace.`,
    skipped.of > 0 && `${counted(skipped.of, 'file')} skipped.`,
  ];
  const shows = lacks.filter(Boolean).join(' ');
  return { id: 'about', tab: 'Run', title: 'About this run', shows, bearsOn: () => shows !== '', body };
}
