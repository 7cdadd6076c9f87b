// Each node with its processors, their links, and the ranks placed on them.
import { useMemo, useState } from 'preact/hooks';
import { formatBytes } from '../../../aggregator/base/units.ts';
import { gpuModels } from '../../../aggregator/model/names.ts';
import { formatRankList, nameRanks } from '../../../aggregator/model/rank-list.ts';
import { meanShares } from '../../../aggregator/model/time-shares.ts';
import type { Hardware, PageAgent, PageNode, PageRank } from '../../../aggregator/write/html/report-data.ts';
import { clockQuality } from '../../../aggregator/write/wording.ts';
import type { Focus, Job } from '../job.ts';
import { ShareBar } from '../parts/marks.tsx';
import { Facts, type Section } from '../parts/page.tsx';
import { usePages } from '../parts/pager.tsx';
import { found, Search } from '../parts/search.tsx';

const firstShown = 4;
const mostPlacements = 16;

export function nodes(job: Job, focus: Focus): Section {
  const shows = (focus.ranks.length > 0 || focus.hosts) && 'Its nodes are marked, and come first.';
  return { id: 'nodes', tab: 'Nodes', title: 'Nodes', shows, body: <Nodes job={job} focus={focus} /> };
}

type Placed = { node: PageNode; ranks: PageRank[]; isMarked: boolean };

function Nodes({ job, focus }: { job: Job; focus: Focus }) {
  const [search, setSearch] = useState('');
  const marked = new Set(focus.ranks);
  const all = useMemo(() => {
    const hosts = new Set(focus.hosts);
    const placed = job.nodes.map((node): Placed => ({ node, ranks: [], isMarked: hosts.has(node.host) }));
    for (const rank of job.ranks) {
      placed[rank.node].ranks.push(rank);
      placed[rank.node].isMarked ||= marked.has(rank.rank);
    }
    return placed.sort((a, b) => Number(b.isMarked) - Number(a.isMarked));
  }, [job, focus]);
  const matching = useMemo(
    () =>
      found(all, search, {
        textOf: ({ node }) => node.host,
        holdsRank: ({ ranks }, wanted) => ranks.some(({ rank }) => rank === wanted),
      }),
    [all, search],
  );
  const [shown, pager] = usePages(matching, firstShown);
  return (
    <div class="table">
      {all.length > firstShown && <Search label="hosts or ranks" onSearch={setSearch} />}
      <div class="columns">
        {shown.map((placed) => (
          <Node key={placed.node.host} {...placed} hardware={job.hardware[placed.node.hardware]} marked={marked} />
        ))}
      </div>
      {pager}
    </div>
  );
}

function Node({ node, hardware, ranks, isMarked, marked }: Placed & { hardware: Hardware; marked: Set<number> }) {
  const { agents } = hardware;
  const isPinned = new Set(ranks.map(({ cpus }) => cpus)).size > 1;
  const placements = ranks.slice(0, mostPlacements).map(({ rank, cpus }) => `${rank} on ${cpus}`);
  const cores = isPinned
    ? `rank ${placements.join(' · ')}${ranks.length > mostPlacements ? ' …' : ''}`
    : ranks[0]?.cpus && `${ranks[0].cpus}${ranks.length > 1 ? ', shared by all' : ''}`;
  return (
    <article class="card">
      <h3>
        <b class={isMarked ? 'blamed marked' : undefined}>{node.host}</b>
        <span>{nameRanks(ranks.map(({ rank }) => rank))}</span>
      </h3>
      <ShareBar fractions={meanShares(ranks)} />
      <Facts
        facts={[
          ['CPU', hardware.cpuModel],
          ['Cores', cores],
          ['GPUs', gpuModels(agents)],
          ['Linux', hardware.kernel],
          ['Clock', clockQuality(node.clock)],
        ]}
      />
      <ul class="gpus">
        {agents
          .filter(({ type }) => type === 'GPU')
          .map((gpu) => {
            const users = ranks.filter(({ gpus }) => gpus.includes(gpu.id)).map(({ rank }) => rank);
            return (
              <li
                key={gpu.id}
                class={users.some((rank) => marked.has(rank)) ? 'marked' : users.length > 0 ? 'used' : undefined}
              >
                <b>{gpu.label}</b> {users.length > 0 ? nameRanks(users) : 'unused'}
                {gpu.memoryBytes > 0 && <span>{formatBytes(gpu.memoryBytes)}</span>}
                {Object.entries(gpu.links).map(([kind, ids]) => (
                  <span key={kind}>
                    {kind} to {reached(agents, ids)}
                  </span>
                ))}
              </li>
            );
          })}
      </ul>
    </article>
  );
}

/** Such as `CPU 0, GPU 1-7`. */
function reached(agents: PageAgent[], ids: number[]): string {
  const lists = ['CPU', 'GPU'].map((type) => {
    const peers = agents.filter((agent) => agent.type === type && ids.includes(agent.id));
    return peers.length > 0 && `${type} ${formatRankList(peers.map(({ label }) => Number(label.slice(4))))}`;
  });
  return lists.filter(Boolean).join(', ') || 'a hidden device';
}
