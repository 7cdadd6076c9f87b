// The verdict, and the findings with links to the charts that show them.

import { useState } from 'preact/hooks';
import { formatBytes, formatCount, formatDuration, formatPercent } from '../../../aggregator/base/units.ts';
import type { Finding } from '../../../aggregator/model/summary.ts';
import { jobShares, shares } from '../../../aggregator/model/time-shares.ts';
import { findingTable } from '../../../tables/findings.ts';
import type { Focus, Job } from '../job.ts';
import { Sentence, ShareBar, ShareLegend } from '../parts/marks.tsx';
import { type Figure, Figures, type Section } from '../parts/page.tsx';
import { More } from '../parts/table.tsx';

interface Props {
  job: Job;
  sections: Section[];
  onFocus: (focus: Focus) => void;
}

export function Verdict({ job, sections, onFocus }: Props) {
  const [count, setCount] = useState(5);
  const findings = job.findings.rows;
  const told = findings.find(({ text }) => job.verdict.includes(text));
  const further = findings.filter((finding) => finding !== told);
  const [, headline, rest] = /^(.{20,}?[.!?])\s+([A-Z].*)$/s.exec(job.verdict) ?? ['', job.verdict, ''];
  const evidence = (finding: Finding) => <Evidence finding={finding} sections={sections} onFocus={onFocus} />;
  return (
    <section id="verdict" aria-label="Verdict">
      <div class={job.all_clear ? 'verdict' : 'verdict fault'}>
        <h2>Verdict{told && <Tag finding={told} />}</h2>
        <p class="headline">
          <Sentence text={headline} />
        </p>
        {rest && (
          <p>
            <Sentence text={rest} />
          </p>
        )}
        {told && evidence(told)}
      </div>
      <ol class="findings">
        {further.slice(0, count).map((finding) => (
          <li key={finding}>
            <Tag finding={finding} />
            <p>
              <Sentence text={finding.text} />
            </p>
            {evidence(finding)}
          </li>
        ))}
      </ol>
      {further.length > 0 && <More shown={count} found={further.length} onMore={setCount} />}
      <Division job={job} />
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
  const parts = jobShares(time);
  return (
    <div id="division" class="division">
      <h3>Where {analysed ? "that part's" : "the job's"} time went</h3>
      <ShareBar parts={parts} whole={1} />
      <ShareLegend shown={shares.filter((share) => parts[share] >= 0.0005)} parts={parts} />
      {usage && <p class="small">Usage: {usage}</p>}
    </div>
  );
}

function Tag({ finding: { kind, cost_ns, saving_ns } }: { finding: Finding }) {
  return (
    <span class="tag">
      {kind.replaceAll('_', ' ')}
      {cost_ns ? ` · costs ${formatDuration(cost_ns)}` : ''}
      {saving_ns && saving_ns !== cost_ns ? ` · the advice saves ${formatDuration(saving_ns)}` : ''}
    </span>
  );
}

function Evidence({ finding, sections, onFocus }: { finding: Finding } & Omit<Props, 'job'>) {
  const wanted = findingTable[finding.kind].evidence;
  const figures = Object.entries(finding.evidence ?? {}).filter(([, value]) => value !== null);
  return (
    <div class="evidence">
      <span>Evidence</span>
      {sections
        .filter(({ id }) => wanted.includes(id))
        .map(({ id, title }) => (
          <a key={id} href={`#${id}`} onClick={() => onFocus(finding)}>
            {title}
          </a>
        ))}
      {figures.length > 0 && (
        <details>
          <summary>Figures</summary>
          {figures.map(([key, value]) => evidenceText(key, value)).join(' · ')}
        </details>
      )}
    </div>
  );
}

function evidenceText(key: string, value: unknown): string {
  const name = key.replace(/_ns$/, '').replaceAll('_', ' ');
  if (typeof value !== 'number') return `${name}: ${value}`;
  if (key.endsWith('_ns')) return `${name}: ${formatDuration(value)}`;
  return `${name}: ${Number.isInteger(value) ? formatCount(value) : Number(value.toPrecision(3))}`;
}

function KeyFigures({
  job: { job, ranks, waiting, efficiency, messages, replay_error, analysed, steps },
}: {
  job: Job;
}) {
  const sumOf = (key: 'waiting' | 'wall_ns'): number => ranks.reduce((sum, rank) => sum + (rank[key] ?? 0), 0);
  const waited = sumOf('waiting') / (sumOf('wall_ns') || 1);
  const hours = (value: number | null, unit: string): Figure | false =>
    value !== null && value >= 0.01 && [`${unit}-hours lost`, value < 100 ? value.toFixed(2) : formatCount(value)];
  return (
    <Figures
      figures={[
        ['Elapsed', formatDuration(job.wall_ns)],
        analysed && ['Judged', `${formatDuration(analysed.start_ns)} to ${formatDuration(analysed.end_ns)}`],
        waiting && [steps ? 'Waiting in steps' : 'Waiting', formatPercent(waited), "Share of all ranks' time"],
        efficiency && ['Parallel efficiency', formatPercent(efficiency.parallel), 'Mean useful time over elapsed time'],
        efficiency && ['Load balance', formatPercent(efficiency.load_balance), 'Mean useful time over the greatest'],
        replay_error !== null && [
          "The replay's error",
          formatPercent(Math.abs(replay_error)),
          'How far the job, replayed unchanged, is from its real length. Costs and savings come from that replay',
        ],
        messages.matched > 0 && ['Sent in messages', formatBytes(messages.bytes)],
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
