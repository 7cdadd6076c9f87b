// Writes the job as one Perfetto trace that stays within a budget, so that the viewer can always open it.

import { closeSync, openSync } from 'node:fs';
import { isOn } from '../../../tables/switches.ts';
import { formatBytes, formatDuration } from '../../base/units.ts';
import { counted } from '../../base/words.ts';
import type { Batch } from '../../model/batch.ts';
import type { TracedProcess } from '../../model/job.ts';
import type { Merge } from '../../model/merge.ts';
import { formatRankList, nameRanks } from '../../model/rank-list.ts';
import { allMatched } from '../../model/time-shares.ts';
import { writeCriticalPath, writeFindings, writeLeftOut, writeWaits } from './analysis.ts';
import { Arrows } from './arrows.ts';
import { Counters } from './counters.ts';
import { GpuWork } from './gpu.ts';
import { HostCalls } from './host.ts';
import { Labels } from './labels.ts';
import { OverBudget, PerfettoFile } from './perfetto.ts';
import { type Plan, planTimeline, type Selection, type Window } from './plan.ts';
import { SampledStacks } from './stacks.ts';
import { declareRanks, type RankTracks, type Span, spansOf } from './tracks.ts';

export interface TimelineRequest extends Selection {
  budget: number;
  onProgress: (done: number, total: number) => void;
}

/** The critical path may take a tenth of the budget, at some 40 bytes a segment. */
const budgetPerSegment = 400;
const shareForStacks = 0.25;
const noteBytes = 1000;

/** Returns a sentence on what was left out, or null if nothing was. */
export async function writeTimeline(merge: Merge, path: string, request: TimelineRequest): Promise<string | null> {
  // A plan rests on an estimate. When that proves too low, a smaller plan is tried.
  for (let bytes = request.budget; ; bytes *= 0.6) {
    const plan = planTimeline(merge, request, bytes);
    const descriptor = openSync(path, 'w');
    try {
      return await writePlan(new PerfettoFile(descriptor, request.budget), merge, plan, request);
    } catch (error) {
      if (!(error instanceof OverBudget) || plan.whole.length + plan.glimpsed.length === 0) throw error;
    } finally {
      closeSync(descriptor);
    }
  }
}

async function writePlan(
  file: PerfettoFile,
  merge: Merge,
  plan: Plan,
  request: TimelineRequest,
): Promise<string | null> {
  const labels = new Labels(file, await merge.locate(merge.sites));
  const ranks = declareRanks(file, merge.job, plan, request.window);
  const pathSpans = spansOf(plan.whole.length > 0 ? [request.window] : plan.moments);
  const isPathWhole = writeCriticalPath(file, merge, pathSpans, Math.ceil(request.budget / budgetPerSegment));
  writeFindings(file, merge, request.window);
  const gpuWaits = writeWaits(file, merge, ranks);
  const shown = merge.job.processes.filter(({ rank }) => ranks[rank]);
  const isMatched = allMatched(merge.summary);
  const stacks = new SampledStacks(merge);
  shown.forEach((process, done) => {
    request.onProgress(done, shown.length);
    const { gpu, arrows } = writeProcess(file, merge, labels, stacks, process, ranks[process.rank] as RankTracks);
    gpu.write(arrows, gpuWaits.get(process.rank) ?? [], isMatched);
  });
  if (file.size > request.budget) throw new OverBudget();
  const hasStacks = await stacks.fit(Math.min(request.budget * shareForStacks, request.budget - file.size - noteBytes));
  stacks.write(file, ranks);
  const stackCut = hasStacks ? stacks.stepNs > 0 && `stacks only every ${formatDuration(stacks.stepNs)}` : 'no stacks';
  const note = leftOut(merge, plan, request, [!isPathWhole && 'only the end of the critical path', stackCut]);
  if (note) writeLeftOut(file, merge, request.window, note);
  file.flush();
  return note;
}

/** Writes the host's side, and returns the GPU's. */
function writeProcess(
  file: PerfettoFile,
  merge: Merge,
  labels: Labels,
  stacks: SampledStacks,
  process: TracedProcess,
  tracks: RankTracks,
): { gpu: GpuWork; arrows: Arrows } {
  const { agents = [], pid } = process.info;
  const gpuName = (id: number): string => `GPU ${agents.find((agent) => agent.id === id)?.type_index ?? id}`;
  const arrows = new Arrows(process.index, (thread, ns, high, low) => {
    if (tracks.spans.some((span) => span.holds(ns, ns))) host.writeArrival(thread, ns, high, low);
  });
  const host: HostCalls = new HostCalls(file, labels, arrows, tracks, pid);
  const gpu = new GpuWork(file, labels, tracks, gpuName, isOn(merge.settings.ROCPROF_GROUP_BY_QUEUE));
  const counters = process.main ? new Counters(file, tracks, process.info, gpuName) : undefined;
  const write = (batch: Batch, span: Span, unfinished: boolean): void => {
    if (labels.use(batch.texts)) arrows.forgetTexts();
    arrows.read(batch);
    host.write(batch, span, unfinished);
    gpu.collect(batch, span);
    counters?.write(batch, span);
    if (!unfinished) stacks.collect(batch, span, process);
  };
  for (const span of tracks.spans) for (const batch of merge.events(process, span.window)) write(batch, span, false);
  const inProgress = merge.state(process);
  if (inProgress) for (const span of tracks.spans) write(inProgress, span, true);
  stacks.endProcess(process);
  return { gpu, arrows };
}

function leftOut(
  { summary }: Merge,
  plan: Plan,
  request: TimelineRequest,
  otherCuts: (string | false)[],
): string | null {
  const stretch = ({ startNs, endNs }: Window): string =>
    `${seconds(Math.max(0, startNs))}-${seconds(Math.min(endNs, summary.job.wall_ns))} s`;
  const asked = [
    request.ranks.length < summary.ranks.length && nameRanks(request.ranks),
    (request.window.startNs > 0 || request.window.endNs < summary.job.wall_ns) && stretch(request.window),
  ].filter(Boolean);
  const absent = request.ranks.length - plan.whole.length - plan.glimpsed.length;
  const cuts = [
    plan.whole.length > 0 && plan.whole.length < request.ranks.length && `${some(plan.whole)} in full`,
    plan.glimpsed.length > 0 && `${some(plan.glimpsed)} only for ${plan.moments.map(stretch).join(', ')}`,
    absent > 0 && `nothing of ${counted(absent, 'rank')}`,
    ...otherCuts,
  ].filter(Boolean);
  const sentences = [
    asked.length > 0 && `The timeline holds only ${asked.join(' for ')}, as asked; the rest is left out.`,
    cuts.length > 0 &&
      `Events were left out to keep the timeline within ${formatBytes(request.budget)}: it holds ${cuts.join('; ')}. Choose another part with --ranks and --time.`,
  ];
  return sentences.filter(Boolean).join(' ') || null;
}

function some(ranks: number[]): string {
  const listed = formatRankList(ranks);
  return listed.length > 40 ? counted(ranks.length, 'rank') : `${ranks.length === 1 ? 'rank' : 'ranks'} ${listed}`;
}

/** As `--time` takes them. */
function seconds(ns: number): number {
  return Number((ns / 1e9).toFixed(ns < 1e9 ? 6 : 3));
}
