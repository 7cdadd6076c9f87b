// Flame graphs, with the callers on top: of the job, a role or a rank, or of a rank against its peers.
import './closer.css';
import { useMemo, useRef, useState } from 'preact/hooks';
import { formatChange, formatCount, formatDuration, formatPercent } from '../../../aggregator/base/units.ts';
import { counted } from '../../../aggregator/base/words.ts';
import { functionName } from '../../../aggregator/model/names.ts';
import type { FlameData, FlameKind, FlameView } from '../../../aggregator/write/html/closer/data.ts';
import { type Colour, shareColours } from '../colours.ts';
import type { Focus, Job } from '../job.ts';
import { Legend, percent } from '../parts/marks.tsx';
import type { Section } from '../parts/page.tsx';
import { ink, linePixels, pale } from './draw.ts';

interface Choice {
  title: string;
  view: FlameView;
  peers?: FlameView;
  rank?: number;
}

interface Box {
  node: number;
  depth: number;
  left: number;
  width: number;
}

const kinds: Record<FlameKind, [name: string, colour: string]> = {
  own: ["the app's function", pale(shareColours.compute, 0.5)],
  library: ["a library's", pale(shareColours.collecting, 0.7)],
  call: ['MPI or RCCL', pale(shareColours.transfer)],
  io: ['I/O', pale(shareColours.io)],
  blocked: ['sleep or blocking', pale(shareColours.blocked, 0.5)],
  thread: ['threads', pale(shareColours.blocked, 0.8)],
};
const [longer, shorter]: Colour[] = [shareColours.starved, shareColours.transfer];
const alike = pale(shareColours.blocked, 0.8);
const leastWidth = 0.001;
const help = 'Point at a function, or use the arrow keys. A click or Enter widens it, and Escape shows all again.';

export function flame(job: Job, focus: Focus): Section | null {
  const data = job.closer.flames;
  if (!data) return null;
  const choices = choicesOf(data);
  const ofFinding = choices.filter(({ rank }) => rank !== undefined && focus.ranks.includes(rank));
  const first = Math.max(0, choices.indexOf(ofFinding[0]));
  return {
    ...{ id: 'flame', tab: 'Flame graph', title: 'Flame graph' },
    lead: 'Each function lies under its caller, and is as wide as its time in the stack samples.',
    shows: `It opens with ${choices[first].title}.${focus.functions?.length ? " The finding's functions are outlined." : ''}`,
    bearsOn: ({ ranks, functions = [] }) =>
      ranks.length > 0 ? data.ranks.some(({ rank }) => ranks.includes(rank)) : functions.length > 0,
    body: <Flames {...{ data, choices, first, focus }} />,
  };
}

function choicesOf({ views, ranks }: FlameData): Choice[] {
  const ofRanks = new Set(ranks.flatMap(({ view, peers }) => [view, peers]));
  const against = ranks.flatMap(({ rank, view, peers }) =>
    peers === null ? [] : { title: `rank ${rank} against its peers`, view: views[view], peers: views[peers], rank },
  );
  const alone = ranks.map(({ rank, view }) => ({ title: views[view].title, view: views[view], rank }));
  const groups = views.filter((_, at) => !ofRanks.has(at)).map((view) => ({ title: view.title, view }));
  return [...groups, ...against, ...alone.sort((a, b) => a.rank - b.rank)];
}

function Flames({ data, choices, first, focus }: { data: FlameData; choices: Choice[]; first: number; focus: Focus }) {
  const [chosen, setChosen] = useState(first);
  const { view, peers } = choices[chosen];
  const meanOf = ({ ranks, read }: FlameView): string =>
    ranks === 1
      ? 'those of one rank'
      : `the mean of ${read < ranks ? `${formatCount(read)} of ` : ''}${counted(ranks, 'rank')}`;
  const used = new Set(data.nodes.filter((_, node) => view.us[node] > 0).map(({ kind }) => kind));
  const legend: [string, string][] = peers
    ? [
        ['longer than its peers', pale(longer)],
        ['alike', alike],
        ['shorter', pale(shorter)],
      ]
    : (Object.keys(kinds) as FlameKind[])
        .filter((kind) => kind !== 'thread' && used.has(kind))
        .map((kind) => kinds[kind]);
  return (
    <>
      <div class="tools">
        <label>
          Show{' '}
          <select value={chosen} onChange={({ currentTarget }) => setChosen(Number(currentTarget.value))}>
            {choices.map(({ title }, at) => (
              <option key={at} value={at}>
                {title}
              </option>
            ))}
          </select>
        </label>
        <span class="small">
          {peers ? `The peers' times are ${meanOf(peers)}.` : view.ranks > 1 && `Times are ${meanOf(view)}.`}
        </span>
      </div>
      <Legend entries={legend} />
      <Graph key={chosen} data={data} view={view} peers={peers} named={focus.functions ?? []} />
    </>
  );
}

/** The widened function's callers fill their rows. The widest callee comes first. */
function boxesOf({ nodes }: FlameData, { us }: FlameView, widened: number): Box[] {
  const callees = nodes.map((): number[] => []);
  for (const [node, { parent }] of nodes.entries()) callees[parent]?.push(node);
  const callers: number[] = [];
  for (let node = nodes[widened].parent; node >= 0; node = nodes[node].parent) callers.unshift(node);
  const boxes = callers.map((node, depth) => ({ node, depth, left: 0, width: 1 }));
  const add = (node: number, depth: number, left: number): void => {
    const width = us[node] / us[widened];
    if (!(width >= leastWidth)) return;
    boxes.push({ node, depth, left, width });
    let next = left;
    for (const callee of callees[node].sort((a, b) => us[b] - us[a])) {
      add(callee, depth + 1, next);
      next += us[callee] / us[widened];
    }
  };
  add(widened, callers.length, 0);
  return boxes;
}

function Graph({ data, view, peers, named }: { data: FlameData; named: string[] } & Pick<Choice, 'view' | 'peers'>) {
  const { nodes } = data;
  const [widened, setWidened] = useState(0);
  const [picked, setPicked] = useState<number | null>(null);
  const place = useRef<HTMLDivElement>(null);
  const boxes = useMemo(() => boxesOf(data, view, widened), [widened]);
  const names = useMemo(() => nodes.map(({ name }) => functionName(name)), [data]);
  const marked = new Set(named.map(functionName));
  const excessNs = (node: number): number => 1e3 * (view.us[node] - (peers?.us[node] ?? 0));
  const colourOf = (node: number): string => {
    if (!peers) return kinds[nodes[node].kind][1];
    if (nodes[node].kind === 'thread') return alike;
    const share = excessNs(node) / (1e3 * Math.max(view.us[node], peers.us[node]));
    return Math.abs(share) < 0.05 ? alike : pale(share > 0 ? longer : shorter, 0.85 - 0.5 * Math.sqrt(Math.abs(share)));
  };
  const describe = (node: number): string =>
    [
      `${formatDuration(1e3 * view.us[node])}, ${formatPercent(view.us[node] / view.us[0])}`,
      peers && `its peers ${formatDuration(1e3 * peers.us[node])} (${formatChange(excessNs(node))})`,
      nodes[node].name,
      nodes[node].file,
    ]
      .filter(Boolean)
      .join(' · ');
  const onKeyDown = (event: KeyboardEvent): void => {
    const box = boxes.find(({ node }) => node === picked);
    const row = boxes.filter(({ depth }) => depth === box?.depth);
    const moves: Record<string, () => Box | undefined> = {
      ArrowUp: () => boxes.find(({ node }) => node === nodes[picked ?? 0].parent),
      ArrowDown: () => boxes.find(({ node }) => nodes[node].parent === picked),
      ArrowLeft: () => row[row.indexOf(box as Box) - 1],
      ArrowRight: () => row[row.indexOf(box as Box) + 1],
    };
    if (event.key === 'Enter') setWidened(picked ?? 0);
    else if (event.key === 'Escape') setWidened(0);
    else if (moves[event.key] && !event.altKey) {
      const next = box ? (moves[event.key]() ?? box) : boxes[0];
      setPicked(next?.node ?? null);
      place.current?.querySelectorAll('i')[boxes.indexOf(next)]?.scrollIntoView({ block: 'nearest' });
    } else return;
    event.preventDefault();
  };
  const rows = boxes.reduce((most, { depth }) => Math.max(most, depth + 1), 0);
  return (
    <>
      <div
        class="flames"
        ref={place}
        role="application"
        aria-label="Functions under their callers"
        // biome-ignore lint/a11y/noNoninteractiveTabindex: it answers to the arrow keys
        tabIndex={0}
        onKeyDown={onKeyDown}
      >
        <div style={{ height: `${rows * linePixels}px`, color: ink, '--line-height': `${linePixels}px` }}>
          {boxes.map(({ node, depth, left, width }) => (
            // biome-ignore lint/a11y/noStaticElementInteractions lint/a11y/useKeyWithClickEvents: the graph takes the keys
            <i
              key={node}
              class={[marked.has(names[node]) && 'named', node === picked && 'picked'].filter(Boolean).join(' ')}
              style={{
                top: `${depth * linePixels}px`,
                left: percent(left),
                width: percent(width),
                background: colourOf(node),
              }}
              onPointerMove={() => setPicked(node)}
              onClick={() => setWidened(node)}
            >
              {width > 0.015 && names[node]}
              {peers && colourOf(node) !== alike && width > 0.1 && ` ${formatChange(excessNs(node))}`}
            </i>
          ))}
        </div>
      </div>
      <output class="told">{picked === null ? help : describe(picked)}</output>
    </>
  );
}
