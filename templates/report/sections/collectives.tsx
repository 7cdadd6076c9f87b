// The collectives with the most waiting, each drawn across its ranks.
import { formatBytes, formatCount, formatDuration } from '../../../aggregator/base/units.ts';
import { counted } from '../../../aggregator/base/words.ts';
import { nameRanks } from '../../../aggregator/model/rank-list.ts';
import { shortNames } from '../../../aggregator/model/short-names.ts';
import { formatSpeed } from '../../../aggregator/write/wording.ts';
import { axisText, css, shareColours } from '../colours.ts';
import { type Focus, isDuring, type Job } from '../job.ts';
import { hinted } from '../parts/hint.tsx';
import { Legend, percent } from '../parts/marks.tsx';
import type { Section } from '../parts/page.tsx';
import { usePages } from '../parts/pager.tsx';

type Instance = Job['worst'][number];

const mostLabelled = 12;
const colours = { queued: axisText, waiting: css(shareColours.waiting), transfer: css(shareColours.transfer) };

export function collectives({ worst }: Job, focus: Focus): Section | null {
  if (worst.length === 0) return null;
  const own = worst.filter((instance) => isOf(focus, instance));
  const why = [focus.ranks.length > 0 && 'waited for a marked rank', focus.window && 'fall in that time'].filter(
    Boolean,
  );
  const lasts = [...new Set(worst.map(({ last_rank }) => last_rank))];
  return {
    id: 'collectives',
    tab: 'Collectives',
    title: 'Worst collectives',
    lead: 'A bar is one rank, from its arrival to its end. The one that starts last kept the others waiting.',
    shows:
      why.length > 0
        ? `${own.length} of these ${worst.length} ${why.join(' and ')}. They come first.`
        : `In these ${worst.length}, the last to come was ${lasts.length > 1 ? 'one of ' : ''}${nameRanks(lasts)}.`,
    bearsOn: (finding) => worst.some((instance) => isOf(finding, instance)),
    body: <Worst worst={[...new Set([...own, ...worst])]} marked={new Set(focus.ranks)} />,
  };
}

function isOf({ ranks, window }: Pick<Focus, 'ranks' | 'window'>, { last_rank, members }: Instance): boolean {
  const isThen = members.some(({ start_ns, end_ns }) => isDuring(window, start_ns, end_ns));
  return isThen && (ranks.length === 0 || ranks.includes(last_rank));
}

function Worst({ worst, marked }: { worst: Instance[]; marked: Set<number> }) {
  const [shown, pager] = usePages(worst, 4);
  const onGpu = worst.some(({ library }) => library === 'rccl');
  const entries = Object.entries(colours).filter(([kind]) => onGpu || kind !== 'queued');
  return (
    <>
      <Legend
        entries={entries.map(([kind, colour]) => [kind === 'queued' ? 'called, kernel not begun' : kind, colour])}
      />
      <div class="columns">
        {shown.map((instance) => (
          <Drawing key={instance} instance={instance} marked={marked} />
        ))}
      </div>
      {pager}
    </>
  );
}

function Drawing({ instance, marked }: { instance: Instance; marked: Set<number> }) {
  const { last_rank: last, size, why_last, busy_with } = instance;
  const members = [...instance.members].sort((a, b) => a.rank - b.rank);
  const firstNs = Math.min(...members.map(({ start_ns }) => start_ns));
  const endNs = Math.max(...members.map(({ end_ns }) => end_ns));
  // A host can call long before its GPU gets there, which would squeeze the rest out of sight.
  const fromNs = Math.max(Math.min(...members.map(({ called_ns }) => called_ns)), firstNs - (endNs - firstNs) / 4);
  const spanNs = endNs - fromNs || 1;
  const lateNs = (members.find(({ rank }) => rank === last)?.start_ns ?? firstNs) - firstNs;
  const part = (kind: keyof typeof colours, from: number, to: number) => {
    const start = Math.max(from, fromNs);
    const place = { left: percent((start - fromNs) / spanNs), width: percent((to - start) / spanNs) };
    return to > start && <i class={kind} style={{ ...place, background: colours[kind] }} />;
  };
  const kernels = [...shortNames(busy_with.slice(0, 2), 50).values()];
  const why =
    why_last === 'gpu'
      ? `: its GPU was still busy${kernels.length > 0 ? ` with ${kernels.join(' and ')}` : ''}`
      : why_last && ': its host called late';
  const isMarked = (rank: number): boolean => marked.has(rank) && (rank === last || marked.size <= mostLabelled);
  const waits = `Waited: ${members.map(({ rank, wait_ns }) => `rank ${rank} ${formatDuration(wait_ns)}`).join(', ')}`;
  const facts = [
    instance.communicator,
    instance.bytes > 0 && formatBytes(instance.bytes),
    instance.transfer_ns && `transfer ${formatSpeed(instance.bytes, instance.transfer_ns, instance.busbw_gbps)}`,
    instance.site,
    members.length < size && `${members.length} of ${counted(size, 'rank')}`,
  ];
  return (
    <figure class="card">
      <h3>
        {instance.library.toUpperCase()} {instance.op} no. {formatCount(instance.sequence)}
        <span>{formatDuration(instance.wait_ns / size)} of waiting a rank</span>
      </h3>
      <p class="small">{facts.filter(Boolean).join(' · ')}</p>
      <div
        class={members.length > mostLabelled ? 'arrivals dense' : 'arrivals'}
        role="img"
        aria-label={waits}
        {...hinted(waits)}
      >
        {members.map(({ rank, called_ns, start_ns, end_ns, wait_ns }) => (
          <div key={rank} class={[rank === last && 'last', isMarked(rank) && 'marked'].filter(Boolean).join(' ')}>
            <span>{(rank === last || isMarked(rank) || members.length <= mostLabelled) && `rank ${rank}`}</span>
            <div>
              {part('queued', called_ns, start_ns)}
              {part('waiting', start_ns, start_ns + wait_ns)}
              {part('transfer', start_ns + wait_ns, end_ns)}
            </div>
          </div>
        ))}
      </div>
      <p class="ends small">
        <span>at {formatDuration(fromNs)}</span>
        <span>+{formatDuration(spanNs)}</span>
      </p>
      <figcaption>
        <b>Rank {last}</b> came {formatDuration(lateNs)} after the first{why}.
      </figcaption>
    </figure>
  );
}
