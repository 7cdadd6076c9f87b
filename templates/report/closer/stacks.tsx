// The ranks' last stacks as one tree, whose branches fold.
import './closer.css';
import { formatDuration } from '../../../aggregator/base/units.ts';
import { counted } from '../../../aggregator/base/words.ts';
import type { PageBranch } from '../../../aggregator/write/html/closer/data.ts';
import type { Focus, Job } from '../job.ts';
import type { Section } from '../parts/page.tsx';

export function stacks(job: Job, { finding, ranks }: Focus): Section | null {
  const tree = job.closer.stacks;
  if (!tree) return null;
  const body = (
    <>
      <Callees branch={tree.main} finding={finding} />
      {tree.others.callees.length > 0 && (
        <details class="other-threads">
          <summary>Other threads</summary>
          <Callees branch={tree.others} finding={finding} />
        </details>
      )}
      {tree.idleThreads > 0 && <p class="small">Not shown: {counted(tree.idleThreads, 'idle helper thread')}.</p>}
    </>
  );
  return {
    ...{ id: 'stacks', tab: 'Stacks', title: 'Their last stacks', body },
    lead: 'The main threads, with callers first. Ranks stay together for as long as their callers are the same.',
    shows:
      ranks.length > 0 ? 'The stacks of its ranks come first, and are marked.' : 'These are the stacks of all ranks.',
  };
}

function Callees({ branch: { callees, leftOut }, finding }: { branch: PageBranch; finding: number | null }) {
  const isBlamed = ({ findings }: PageBranch): boolean => finding !== null && findings.includes(finding);
  const sorted = [...callees].sort((a, b) => Number(isBlamed(b)) - Number(isBlamed(a)));
  return (
    <ul class="branches">
      {sorted.map((callee) => (
        <li key={callee}>
          {callee.callees.length > 0 ? (
            <details open>
              <summary>
                <Frames branch={callee} />
              </summary>
              <Callees branch={callee} finding={finding} />
            </details>
          ) : (
            <div class={isBlamed(callee) ? 'marked' : undefined}>
              <Frames branch={callee} />
            </div>
          )}
        </li>
      ))}
      {leftOut > 0 && (
        <li class="small">
          {counted(leftOut, 'other stack')}; <code>status --stacks --json</code> has them all.
        </li>
      )}
    </ul>
  );
}

function Frames({ branch: { frames, ranks, rankCount, threads, blockedNs } }: { branch: PageBranch }) {
  const remarks = [
    threads > rankCount && counted(threads, 'thread'),
    blockedNs !== null && `blocked for ${formatDuration(blockedNs)}`,
  ].filter(Boolean);
  return (
    <>
      <b>
        {rankCount === 1 ? 'rank' : 'ranks'} {ranks}
      </b>{' '}
      <code>{frames.join(' › ')}</code> {remarks.length > 0 && <span class="small">{remarks.join(', ')}</span>}
    </>
  );
}
