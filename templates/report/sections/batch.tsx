// A batch job's steps, above the report of the longest.
import { formatCount, formatDuration } from '../../../aggregator/base/units.ts';
import { describeBatch, stepVerdict } from '../../../aggregator/write/wording.ts';
import type { Job } from '../job.ts';
import { percent, Sentence } from '../parts/marks.tsx';
import { figure, Table, text } from '../parts/table.tsx';

type Batch = NonNullable<Job['batch']>;
type Step = Batch['steps'][number];

export function BatchSteps({ batch, run }: { batch: Batch; run: string }) {
  const when = ({ start_ns, wall_ns }: Step) => (
    <div class="span" role="img" aria-label={`from ${formatDuration(start_ns)}`}>
      <i style={{ left: percent(start_ns / batch.elapsed_ns), width: percent(wall_ns / batch.elapsed_ns) }} />
    </div>
  );
  const verdict = (step: Step) => (step.run === run ? <b>In detail below</b> : <Sentence text={stepVerdict(step)} />);
  return (
    <section id="batch" aria-label="The job's steps">
      <h2>The job's steps</h2>
      <p class="lead">{describeBatch(batch)}</p>
      <Table<Step>
        label="Job steps"
        rows={batch.steps}
        columns={[
          text('Step', (step) => step.run),
          text('Program', (step) => step.program ?? ''),
          figure('Ranks', (step) => step.ranks, formatCount),
          figure('Time', (step) => step.wall_ns, formatDuration),
          { ...figure<Step>('When', (step) => step.start_ns, formatDuration), cell: when },
          { ...text('Verdict', stepVerdict), cell: verdict },
        ]}
      />
    </section>
  );
}
