import { formatCount, formatDuration } from '../../../aggregator/base/units.ts';
import { counted } from '../../../aggregator/base/words.ts';
import { baseName } from '../../../aggregator/model/names.ts';
import type { Job } from '../job.ts';

export function Heading({ job: { job, ranks, nodes } }: { job: Job }) {
  const gpus = new Set(ranks.flatMap(({ node, gpus: used }) => used.map((gpu) => `${node} ${gpu}`))).size;
  const facts = [
    counted(job.size, 'rank') + (ranks.length < job.size ? ` (${formatCount(ranks.length)} traced)` : ''),
    counted(nodes.length, 'node'),
    gpus > 0 && counted(gpus, 'GPU'),
    formatDuration(job.wall_ns),
    job.id && `job ${job.id}`,
    job.slurm?.partition,
    job.slurm?.state,
    job.started && `${job.started.slice(0, 16).replace('T', ' ')} UTC`,
  ];
  return (
    <header>
      <h1>
        {job.command.length > 0 ? baseName(job.command[0]) : (job.slurm?.name ?? `${job.sources.join(' and ')} traces`)}{' '}
        <small>{job.command.slice(1).join(' ')}</small>
      </h1>
      <p>{facts.filter(Boolean).join(' · ')}</p>
    </header>
  );
}
