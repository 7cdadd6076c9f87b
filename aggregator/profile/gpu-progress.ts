// How far a process's GPUs had got when it was last heard of.
import { collectiveKernel, isCommunicationKernel, runsRcclOperation } from '../../tables/kernels.ts';
import type { Batch } from '../model/batch.ts';
import type { GpuProgress } from '../model/matches.ts';
import type { Settings } from '../model/merge.ts';

/** A kernel that later ones have passed for so long runs beside the work, as a proxy's does, and holds nothing up. */
const besideNs = 5e9;

export class GpuFollower {
  private lastEndNs = Number.NEGATIVE_INFINITY;
  private lastDispatch = 0;
  private lastReplayNs = Number.NEGATIVE_INFINITY;
  private texts: readonly string[] = [];
  private areOfRccl: boolean[] = [];

  add({ kernel, texts }: Batch): void {
    if (texts !== this.texts) [this.texts, this.areOfRccl] = [texts, []];
    const { length, end, dispatch, link, name, symbol } = kernel;
    let { lastEndNs, lastDispatch, lastReplayNs, areOfRccl } = this;
    for (let row = 0; row < length; row++) {
      if (end[row] > lastEndNs) lastEndNs = end[row];
      if (dispatch[row] > lastDispatch) lastDispatch = dispatch[row];
      if (link[row] > 0) continue;
      const text = symbol[row] | 0 || name[row] | 0;
      areOfRccl[text] ??= runsRcclOperation(texts[text]);
      if (areOfRccl[text] && end[row] > lastReplayNs) lastReplayNs = end[row];
    }
    [this.lastEndNs, this.lastDispatch, this.lastReplayNs] = [lastEndNs, lastDispatch, lastReplayNs];
  }

  /** Undefined for a process that shows no kernel. */
  finish(state: Batch | undefined, heardNs: number, settings: Settings): GpuProgress | undefined {
    const { lastEndNs, lastDispatch } = this;
    const since = { stillNs: Math.max(0, heardNs - lastEndNs), sinceReplayNs: heardNs - this.lastReplayNs };
    const unended = Array.from({ length: state?.kernel.length ?? 0 }, (_, row) => {
      const { kernel, texts } = state as Batch;
      const [name, symbol] = [texts[kernel.name[row]], texts[kernel.symbol[row] || kernel.name[row]]];
      const [startNs, endNs, link, dispatch] = [
        kernel.start[row],
        kernel.end[row],
        kernel.link[row],
        kernel.dispatch[row],
      ];
      return { name, symbol, startNs, endNs, link, dispatch };
    });
    // All that came later may only be queued behind it.
    const [first] = unended
      .filter(
        ({ link, dispatch, startNs }) =>
          link !== 0 || !(dispatch > 0 && dispatch < lastDispatch && startNs < lastEndNs - besideNs),
      )
      .sort((a, b) => a.startNs - b.startNs);
    if (!first) return Number.isFinite(lastEndNs) ? since : undefined;
    const { name, symbol, link, startNs, endNs } = first;
    const isOwn = link === 0 && !isCommunicationKernel(symbol, settings);
    const role = isOwn ? 'computes' : link === 0 && collectiveKernel(symbol, settings) ? 'hasNoCall' : 'communicates';
    return { ...since, kernel: { name, role, forNs: Math.max(0, endNs - Math.max(startNs, lastEndNs)) } };
  }
}
