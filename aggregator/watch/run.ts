// One run under watch. The traces' new frames show when something may be wrong, and only then are the ends of all of
// them matched, as `status` does.
import { addTo, largest, top } from '../base/numbers.ts';
import { formatCount, formatDuration } from '../base/units.ts';
import { counted } from '../base/words.ts';
import { staleNs } from '../findings/stopped/freshness.ts';
import { endedWell, leastHangNs, snapshotGapNs } from '../findings/stopped/positions.ts';
import { recentSteps } from '../merge/recent.ts';
import type { FilePart } from '../model/job.ts';
import type { ProcessInfo } from '../model/process-info.ts';
import type { Finding } from '../model/summary.ts';
import { jobOf } from '../read/job.ts';
import { surveyEach } from '../read/survey.ts';
import type { GrowingFolder, WatchedFile } from './growing-folder.ts';
import type { GrowingTrace } from './growing-trace.ts';
import { MemoryNews } from './memory-news.ts';
import { News } from './news.ts';
import { describeStandstill } from './standstill.ts';
import { type Pace, Tally } from './tally.ts';

export interface Rank {
  trace: GrowingTrace;
  file: WatchedFile;
  info: ProcessInfo;
  /** From its own times to the run's, by the wall clocks. */
  shiftNs: number;
  lastNs(): number;
}

/** The findings of the ends of these traces. Undefined if those could not be read this time. */
export type Judge = (traces: FilePart[], live: boolean) => Promise<Finding[] | undefined>;

export type Print = (lines: string[]) => void;

/** Judging takes 2 to 3 ms a rank, so of a larger job the bare waiting is told first. */
const leastRanksForFirstWord = 1000;
/** A wait that was found harmless is judged again once it is this much longer. */
const longerFactor = 1.5;
/** Otherwise the judging takes at most this share of the time, and never over half. */
const idleShare = 0.01;

export class WatchedRun {
  ranks: Rank[] = [];
  /** Those of `ranks`, and their children's. */
  traces: Pick<Rank, 'trace' | 'file'>[] = [];
  running: Rank[] = [];
  pace: Pace | undefined;
  private readonly news = new News();
  private readonly memory = new MemoryNews();
  /** By what was amiss: for how long it had been so when it was last judged. */
  private readonly judgedNs = new Map<string, number>();
  private judged = { atMs: Number.NEGATIVE_INFINITY, tookMs: 0, wasOver: false };
  private counted: { rank: Rank; tally: Tally; markedAtNs: number } | undefined;

  constructor(
    private readonly folder: GrowingFolder,
    private readonly judge: Judge,
  ) {}

  get wallNs(): number {
    return largest(this.ranks.map(({ lastNs }) => lastNs()));
  }

  /** As last judged; 0 without a hang. */
  get hungNs(): number {
    return largest(this.news.standing.map(({ kind, cost_ns }) => (kind === 'hang' && cost_ns) || 0));
  }

  /** Every rank has written its ending, and all that follows from that has been told. */
  get isSettled(): boolean {
    if (!this.ranks.every(({ info }) => info.ending)) return false;
    return this.judged.wasOver || (this.news.standing.length === 0 && this.dead().length === 0);
  }

  /** Prints what is new. A hang is judged again once it would have lasted `mostHungNs`. */
  async look(nowMs: number, mostHungNs: number, print: Print): Promise<void> {
    this.findRunning();
    if (this.isWorthJudging(nowMs, mostHungNs)) await this.judgeFaults(nowMs, print);
    if (this.running.length === 0) return;
    this.pace = await this.findPace(nowMs);
    print(this.pace ? this.news.onPace(this.pace) : []);
    print(this.memory.look(this.running, nowMs));
  }

  /** One line. */
  describe(): string {
    const places = new Map<string, number>();
    for (const { trace } of this.running) addTo(places, trace.waits.at(0)?.name ?? 'their own code', 1);
    const where = top(places, 3).map(([name, count]) => `${formatCount(count)} in ${name}`);
    const step = this.pace ? `, a step takes ${formatDuration(this.pace.stepNs)}` : '';
    const state = this.hungNs > 0 ? 'hanging' : `running${step}`;
    return `${formatDuration(this.wallNs)}: ${counted(this.running.length, 'rank')} ${state}; ${where.join(', ')}`;
  }

  private findRunning(): void {
    this.running = this.ranks.filter(({ info, trace }) => !info.ending && trace.silentMs < staleNs / 1e6);
  }

  /** By what is amiss, for how long it has been so. */
  private suspicions(): Map<string, number> {
    const found = new Map<string, number>();
    const note = (what: string, ns: number): unknown =>
      ns >= leastHangNs && found.set(what, Math.max(ns, found.get(what) ?? 0));
    for (const { trace } of this.running)
      for (const { name, site, ageNs } of trace.waits) note(`${name} ${site}`, ageNs);
    // Where kernels are not traced, an RCCL operation that never ends shows only in that nothing follows it.
    if (this.counted?.rank.info.rccl) {
      const { rank, tally } = this.counted;
      if (Number.isFinite(tally.lastNs)) note('no calls', rank.lastNs() - rank.shiftNs - tally.lastNs);
    }
    const dead = this.dead().length;
    if (dead > 0) note('deaths', dead * leastHangNs);
    else this.judgedNs.delete('deaths');
    return found;
  }

  /** A file server that has shown a trace late before may do so again. */
  private dead(): Rank[] {
    const leastSilentMs = Math.max(
      leastHangNs / 1e6,
      2 * largest(this.ranks.map(({ trace }) => trace.longestSilentMs)),
    );
    return this.ranks.filter(({ info, trace, file }) => {
      if (info.ending) return !endedWell(info.ending);
      if (info.summed?.reason !== 'snapshot') return trace.silentMs >= Math.min(leastSilentMs, staleNs / 1e6);
      const behindMs = largest(Array.from(file.traces.values(), ({ heardMs }) => heardMs)) - trace.heardMs;
      return behindMs >= leastHangNs / 1e6 || trace.silentMs >= snapshotGapNs / 1e6;
    });
  }

  private isWorthJudging(nowMs: number, mostHungNs: number): boolean {
    const [suspicions, isTold] = [this.suspicions(), this.news.standing.length > 0];
    if (suspicions.size === 0 && !isTold) return false;
    if (this.running.length === 0) return !this.judged.wasOver;
    const { hungNs, judged } = this;
    const restedMs = nowMs - judged.atMs - judged.tookMs;
    const isUrgent =
      [...suspicions].some(([what, ns]) => ns >= longerFactor * (this.judgedNs.get(what) ?? 0)) ||
      (isTold && suspicions.size === 0) ||
      (hungNs > 0 && (largest(suspicions.values()) < hungNs / 2 || hungNs + 1e6 * (nowMs - judged.atMs) >= mostHungNs));
    return restedMs >= judged.tookMs / (isUrgent ? 1 : idleShare);
  }

  private async judgeFaults(nowMs: number, print: Print): Promise<void> {
    const startMs = performance.now();
    await this.folder.visitAll(new Set(this.traces.map(({ file }) => file)), nowMs);
    // Files have moved, so the runs must be sorted out first.
    if (this.folder.needsListing) return;
    for (const rank of this.ranks) rank.info = rank.trace.surveyed?.info ?? rank.info;
    this.findRunning();
    if (this.ranks.length >= leastRanksForFirstWord) print(this.news.onStandstill(describeStandstill(this.running)));
    const findings = await this.judge(
      this.traces.map(({ trace }) => trace.end()),
      this.running.length > 0,
    );
    if (!findings) return;
    for (const [what, ns] of this.suspicions()) this.judgedNs.set(what, Math.max(ns, this.judgedNs.get(what) ?? 0));
    this.judged = { atMs: nowMs, tookMs: performance.now() - startMs, wasOver: this.running.length === 0 };
    // Of a running job, a trace that is missing or cut is no news.
    const hasDead = this.dead().length > 0;
    const isDeath = ({ evidence }: Finding): boolean => hasDead && evidence?.first_rank !== undefined;
    print(this.news.onFaults(findings.filter((one) => one.kind !== 'incomplete' || isDeath(one))));
  }

  /** Ranks keep step, so one of them tells the job's. The first and the last often have other duties. */
  private async findPace(nowMs: number): Promise<Pace | undefined> {
    const { folder, running } = this;
    let rank = running.find(({ trace }) => trace === this.counted?.rank.trace);
    if (!rank || !this.counted) {
      if (this.counted) folder.tallies.delete(this.counted.rank.trace);
      rank = running[running.length >> 1];
      this.counted = { rank, tally: new Tally(), markedAtNs: 0 };
      folder.tallies.set(rank.trace, this.counted.tally);
      rank.trace.forgetPlace();
    }
    this.counted.rank = rank;
    const { tally, markedAtNs } = this.counted;
    const isDue = rank.lastNs() >= markedAtNs * (tally.lacksMarker ? 1.25 : 2);
    // In a large job its turn comes too seldom.
    await folder.visit(rank.file, nowMs, isDue);
    if (folder.needsListing) return this.pace;
    if (isDue && rank.trace.surveyed) {
      this.counted.markedAtNs = rank.lastNs();
      const [whole] = surveyEach([rank.trace.surveyed.trace]);
      const steps = 'code' in whole ? undefined : recentSteps(jobOf(whole));
      if (steps) tally.markBy(steps);
    }
    const pace = tally.pace();
    if (pace?.change) pace.change.atNs += rank.shiftNs;
    return pace;
  }
}
