// Tells once of each node whose memory is running out, and again when it no longer is.
import { groupBy } from '../base/lists.ts';
import { largest } from '../base/numbers.ts';
import { type Member, pooled } from '../findings/host/memory.ts';
import { runningOut } from '../findings/kinds/memory-growth.ts';
import type { Rank } from './run.ts';

const warningNs = 3600e9;
/** A rate near the bound would otherwise come and go. */
const leastCalmMs = 120_000;
const mostNodesAtOnce = 16;

export class MemoryNews {
  /** By host: when it was last found short. */
  private readonly short = new Map<string, number>();
  private turn = 0;

  look(running: Rank[], nowMs: number): string[] {
    const mayFill = ({ trace, info }: Rank): boolean =>
      trace.memory.mayFill(info.limits?.memory_bytes ?? Number.POSITIVE_INFINITY);
    const hosts = new Set([...this.short.keys(), ...running.filter(mayFill).map(({ info }) => info.host)]);
    this.turn = this.turn + mostNodesAtOnce < hosts.size ? this.turn + mostNodesAtOnce : 0;
    const chosen = new Set([...hosts].sort().slice(this.turn, this.turn + mostNodesAtOnce));
    const onChosen = running.filter(({ info }) => chosen.has(info.host));
    const lines: string[] = [];
    for (const [host, ranks] of groupBy(onChosen, ({ info }) => info.host)) {
      const members = ranks.flatMap(({ trace: { memory }, info, shiftNs, lastNs }): Member | [] => {
        const trend = memory.trend(shiftNs);
        return trend ? { ...trend, rank: info.rank, info, endNs: lastNs(), peakBytes: memory.peakBytes } : [];
      });
      const found = runningOut(pooled(members), largest(members.map(({ endNs }) => endNs)) + warningNs);
      // A leak is usually on every node, and one line says as much as a thousand.
      if (found && this.short.size === 0) lines.push(`memory_growth: ${found.text}`);
      if (found) this.short.set(host, nowMs);
      else if (
        nowMs - (this.short.get(host) ?? nowMs) >= leastCalmMs &&
        this.short.delete(host) &&
        this.short.size === 0
      )
        lines.push('memory_growth: It is over.');
    }
    return lines;
  }
}
