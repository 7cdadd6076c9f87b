// The verdict, and the findings with links to the charts that show them.

import { useMemo } from 'preact/hooks';
import { formatBytes, formatCount, formatDuration, formatPercent } from '../../../aggregator/base/units.ts';
import type { Finding } from '../../../aggregator/model/summary.ts';
import { jobShares } from '../../../aggregator/model/time-shares.ts';
import { type Job, toldFinding } from '../job.ts';
import { Headline, Sentence, ShareBar, ShareLegend } from '../parts/marks.tsx';
import { type Figure, Figures, type Section } from '../parts/page.tsx';
import { usePages } from '../parts/pager.tsx';
import { Evidence, kindName } from './evidence.tsx';

export function Verdict({ job, sections }: { job: Job; sections: Section[] }) {
  const findings = job.findings.rows;
  const told: Finding | undefined = findings[toldFinding(job)];
  const further = useMemo(() => findings.filter((finding) => finding !== told), [job]);
  const [shown, pager] = usePages(further, 5);
  const evidence = (finding: Finding) => (
    <Evidence finding={finding} index={findings.indexOf(finding)} sections={sections} />
  );
  return (
    <section id="verdict" aria-label="Verdict" tabIndex={-1}>
      <div class={job.all_clear ? 'verdict' : 'verdict fault'}>
        <h2>Verdict{told && <Tag finding={told} />}</h2>
        <Headline text={job.verdict} />
        {told && evidence(told)}
      </div>
      <ol class="findings">
        {shown.map((finding) => (
          <li key={finding}>
            <Tag finding={finding} />
            <p>
              <Sentence text={finding.text} />
            </p>
            {evidence(finding)}
          </li>
        ))}
      </ol>
      {further.length > 0 && pager}
      {job.time.elapsed_ns > 0 && <Division job={job} />}
      <KeyFigures job={job} />
      {job.notes.length > 0 && (
        <ul class="notes">
          {job.notes.map((note) => (
            <li key={note}>{note}</li>
          ))}
        </ul>
      )}
    </section>
  );
}

function Division({ job: { time, analysed, usage } }: { job: Job }) {
  const fractions = jobShares(time);
  return (
    <div id="division" class="division">
      <h3>Where {analysed ? "that part's" : "the job's"} time went</h3>
      <ShareBar fractions={fractions} />
      <ShareLegend fractions={fractions} />
      {usage && <p class="small">Usage: {usage}</p>}
    </div>
  );
}

function Tag({ finding }: { finding: Finding }) {
  const { cost_ns, saving_ns } = finding;
  return (
    <span class="tag">
      {kindName(finding)}
      {cost_ns ? ` · costs ${formatDuration(cost_ns)}` : ''}
      {saving_ns && saving_ns !== cost_ns ? ` · the advice saves ${formatDuration(saving_ns)}` : ''}
    </span>
  );
}

function KeyFigures({ job: all }: { job: Job }) {
  const { job, time, waiting, waitingInSteps, efficiency, messages, replay_error, analysed } = all;
  const hours = (value: number | null, unit: string): Figure | false =>
    value !== null &&
    value >= 0.01 && [`${unit}-hours lost`, value < 100 ? value.toFixed(2) : formatCount(value), 'To waiting'];
  const inSteps = waitingInSteps === null ? '' : `; ${formatPercent(waitingInSteps)} of the steps`;
  const over = waitingInSteps === null ? '' : ', in the steps';
  // Ranks that share a GPU are one worker, so this can be more than their useful work.
  const [busy, work] = efficiency?.orchestration == null ? ['rank', 'own time'] : ['GPU', 'time in kernels'];
  return (
    <Figures
      figures={[
        ['Elapsed', formatDuration(job.wall_ns), "From the first rank's start to the last end"],
        analysed && ['Judged', `${formatDuration(analysed.start_ns)} to ${formatDuration(analysed.end_ns)}`],
        waiting && [
          'Waiting',
          formatPercent(jobShares(time).waiting),
          `Of ${analysed ? 'that part' : 'the job'}${inSteps}`,
        ],
        efficiency && [
          'Parallel efficiency',
          formatPercent(efficiency.parallel),
          `Useful work of the mean ${busy}${over}`,
        ],
        efficiency && [
          'Load balance',
          formatPercent(efficiency.load_balance),
          `The mean ${busy}'s ${work} over the greatest${over}`,
        ],
        replay_error !== null && [
          "The replay's error",
          formatPercent(Math.abs(replay_error)),
          'Costs come from a replay. Unchanged, it is this far off',
        ],
        messages.matched > 0 && ['Sent in messages', formatBytes(messages.bytes), 'Without collectives'],
        hours(job.lost_node_hours, 'Node'),
        hours(job.lost_gpu_hours, 'GPU'),
        job.overhead_ns !== null && [
          'Recording cost',
          formatPercent(job.overhead_ns / (job.wall_ns || 1)),
          'An estimate',
        ],
      ]}
    />
  );
}
