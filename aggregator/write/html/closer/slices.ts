// Some ranks' calls, ranges, kernels, waits and sampled functions, as the rows of the page's timeline.
import { isCommunicationKernel } from '../../../../tables/kernels.ts';
import { moduleRoles } from '../../../../tables/libraries.ts';
import { Api, domainOfApi } from '../../../../tables/records.ts';
import { append } from '../../../base/lists.ts';
import { entry, sum } from '../../../base/numbers.ts';
import { counted } from '../../../base/words.ts';
import { type Batch, unrecordedCall } from '../../../model/batch.ts';
import type { TracedProcess } from '../../../model/job.ts';
import type { Merge } from '../../../model/merge.ts';
import { meets } from '../../../model/spans.ts';
import type { Span } from '../../../model/work-table.ts';
import { communicates } from '../../../profile/activities.ts';
import { bytesPerSlice, SampledStacks } from '../../timeline/stacks.ts';
import { spansOf, type Span as Window } from '../../timeline/tracks.ts';
import { siteName } from '../../wording.ts';
import type { SliceKind, SliceLabel, TimelineData, TimelineRank } from './data.ts';
import { rowsOf, type Slice } from './rows.ts';
import { cut } from './texts.ts';

const order = ['ranges', 'calls', 'waiting', 'gpu', 'functions', 'threads'] as const;
type Place = (typeof order)[number];
const optional = ['ranges', 'functions', 'threads'];
const [mostTracksOfPlace, mostRowsOfTrack, mostRowsOfRank] = [8, 16, 96];

/** `more` is how many slices the waits and the functions may take together. */
export async function slicesOf(
  merge: Merge,
  ranks: number[],
  processes: TracedProcess[],
  { read, detail }: Record<'read' | 'detail', Span[]>,
  more: number,
): Promise<Pick<TimelineData, 'ranks' | 'labels'>> {
  const slices = new Slices(merge);
  const stacks = new SampledStacks(merge);
  const windows = spansOf(read);
  for (const process of processes) {
    const inProgress = merge.state(process);
    for (const window of windows) {
      for (const batch of merge.events(process, window.window)) {
        slices.addBatch(process, batch, window, false);
        // Where a framework's operations were recorded, the stacks are made from them.
        if (process.main && !slices.hasFramework) stacks.collect(batch, window, process);
      }
      if (inProgress) slices.addBatch(process, inProgress, window, true);
    }
    stacks.endProcess(process);
  }
  const waits = slices.addWaits(ranks, windows);
  await stacks.fit(Math.max(more / 3, more - waits) * bytesPerSlice);
  const grainNs = Math.max(stacks.stepNs, ...processes.map(({ info }) => info.sampling?.period_ns ?? 0));
  stacks.visitMain((rank, name, startNs, endNs) => {
    // Outside the detail most samples are summed, and in a recorded call its own row says more.
    if (!detail.some((span) => meets(span, { startNs, endNs })) || moduleRoles.recorder.test(name)) return;
    slices.add(rank, 'functions', 'functions', startNs, endNs, slices.label(name, 'function'));
  });
  return { ranks: ranks.map((rank) => slices.rank(rank, grainNs)), labels: await slices.locatedLabels() };
}

class Slices {
  hasFramework = false;
  private readonly labels: SliceLabel[] = [];
  private readonly labelIds = new Map<string, number>();
  /** By rank, place and name. */
  private readonly tracks = new Map<number, Map<Place, Map<string, Slice[]>>>();
  /** The latest end of a call or kernel, in which a wait could end too. */
  private readonly reachesNs = new Map<Window, number>();
  private readonly kernelKinds = new Map<string, SliceKind>();

  constructor(private readonly merge: Merge) {}

  addBatch({ rank, info, main }: TracedProcess, batch: Batch, window: Window, inProgress: boolean): void {
    const { call, kernel, memory, texts } = batch;
    let reachNs = this.reachesNs.get(window) ?? window.window.endNs;
    for (let row = 0; row < call.length; row++) {
      const [api, name, thread] = [call.api[row], texts[call.name[row]], call.thread[row]];
      if (!window.holds(call.start[row], call.end[row]) || name === unrecordedCall) continue;
      const isRange = domainOfApi[api] === 'marker' || api === Api.framework;
      this.hasFramework ||= api === Api.framework;
      const kind = isRange ? 'range' : communicates(api) ? 'communication' : 'runtime';
      if (kind === 'communication') reachNs = Math.max(reachNs, call.end[row]);
      const label = this.label(name, kind, texts[call.site[row]], inProgress || call.unfinished[row] > 0);
      const group = isRange ? 'ranges' : 'calls';
      const isMain = thread === 0 || api === Api.startedRange || (thread === info.pid && (main || info.mayBeTwin));
      const [place, track] = isMain ? ([group, group] as const) : (['threads', `thread ${thread}`] as const);
      const calls = call.repeats[row] && call.repeats[row] + 1;
      this.add(rank, place, track, call.start[row], call.end[row], label, call.bytes[row], calls);
    }
    for (let row = 0; row < kernel.length; row++) {
      if (!window.holds(kernel.start[row], kernel.end[row])) continue;
      const [name, agent, stream, queue] = [
        texts[kernel.name[row]],
        kernel.agent[row],
        kernel.stream[row],
        kernel.queue[row],
      ];
      const kind = entry(this.kernelKinds, name, () =>
        isCommunicationKernel(name, this.merge.settings) ? 'communication' : 'kernel',
      );
      const gpu = info.agents?.find(({ id }) => id === agent)?.type_index ?? agent;
      const track = `GPU ${gpu} ${stream === 0 && queue !== 0 ? `queue ${queue}` : `stream ${stream}`}`;
      reachNs = Math.max(reachNs, kernel.end[row]);
      this.add(rank, 'gpu', track, kernel.start[row], kernel.end[row], this.label(name, kind, '', inProgress));
    }
    for (let row = 0; row < memory.length; row++) {
      if (!window.holds(memory.start[row], memory.end[row])) continue;
      const isCopy = memory.api[row] === Api.memoryCopy;
      const label = this.label(texts[memory.name[row]], isCopy ? 'copy' : 'runtime');
      this.add(rank, 'gpu', isCopy ? 'copies' : 'memory', memory.start[row], memory.end[row], label, memory.bytes[row]);
    }
    this.reachesNs.set(window, reachNs);
  }

  /** It comes after the batches, and returns how many there are. */
  addWaits(ranks: number[], windows: Window[]): number {
    const spans = Array.from(this.reachesNs, ([{ window }, endNs]) => ({ startNs: window.startNs, endNs }));
    let count = 0;
    for (const { rank, cause, startNs, endNs } of this.merge.waits({ ranks: new Set(ranks), spans })) {
      if (endNs - startNs < 1 || !windows.some((window) => window.holds(startNs, endNs))) continue;
      const label = this.label(cause < 0 ? 'waiting, cause unknown' : `waiting for rank ${cause}`, 'waiting');
      this.add(rank, 'waiting', 'waiting', startNs, endNs, label);
      count++;
    }
    return count;
  }

  add(
    rank: number,
    place: Place,
    track: string,
    fromNs: number,
    toNs: number,
    label: number,
    bytes = 0,
    calls = 0,
  ): void {
    const startNs = Math.round(fromNs);
    const slice = { startNs, endNs: Math.max(startNs, Math.round(toNs)), label, bytes, calls };
    append(
      entry(entry(this.tracks, rank, newMap<Place, Map<string, Slice[]>>), place, newMap<string, Slice[]>),
      track,
      slice,
    );
  }

  label(name: string, kind: SliceKind, site = '', unfinished = false): number {
    const make = (): number =>
      this.labels.push({
        name: cut(name) || '(no name)',
        kind,
        ...(site && { site }),
        ...(unfinished && { unfinished }),
      }) - 1;
    return entry(this.labelIds, `${kind}\0${unfinished}\0${site}\0${name}`, make);
  }

  rank(rank: number, sampleNs: number): TimelineRank {
    let room = mostRowsOfRank;
    const tracks = order.flatMap((place) =>
      fewTracks(this.tracks.get(rank)?.get(place) ?? new Map(), place).map(([name, slices]) => {
        const { rows, leftOut } = rowsOf(slices, Math.min(room, mostRowsOfTrack));
        room -= rows.length;
        const grainNs = place === 'functions' ? sampleNs : 0;
        return { name, isOptional: optional.includes(place), grainNs, rows, leftOut };
      }),
    );
    return {
      rank,
      tracks: tracks.filter(({ rows }) => rows.length > 0).map(({ leftOut, ...track }) => track),
      leftOut: sum(tracks.map(({ leftOut }) => leftOut)),
    };
  }

  async locatedLabels(): Promise<SliceLabel[]> {
    const locations = await this.merge.locate(new Set(this.labels.flatMap(({ site }) => site ?? [])));
    const named = (address: string): string =>
      cut(siteName({ address, function: null, file: null, line: null, ...locations.get(address) }));
    return this.labels.map((label) => (label.site ? { ...label, site: named(label.site) } : label));
  }
}

const newMap = <Key, Value>(): Map<Key, Value> => new Map();
const collator = new Intl.Collator('en', { numeric: true });

/** A process may have hundreds of streams or threads. All but those with the most slices share a track. */
function fewTracks(tracks: Map<string, Slice[]>, place: Place): [name: string, slices: Slice[]][] {
  const own = [...tracks].sort(([, a], [, b]) => b.length - a.length);
  const rest = own.length > mostTracksOfPlace ? own.splice(mostTracksOfPlace - 1) : [];
  own.sort(([a], [b]) => collator.compare(a, b));
  const name = counted(rest.length, place === 'gpu' ? 'other stream' : 'other thread');
  return rest.length > 0 ? [...own, [name, rest.flatMap(([, slices]) => slices)]] : own;
}
