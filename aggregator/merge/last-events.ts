// A merge of each trace's last events, on this thread and with no scratch disk: where every rank is, and what it waits
// for. Where those events leave a doubt (match/last-matches.ts), it reads further back in the traces concerned.
import { closeSync } from 'node:fs';
import { devNull } from 'node:os';
import { ClockEvidence, solveClocks } from '../align/index.ts';
import { type Endpoints, Join } from '../match/join.ts';
import { LastMatches } from '../match/last-matches.ts';
import { alignTime } from '../model/align-time.ts';
import type { Job, NodeClock, TracedProcess } from '../model/job.ts';
import type { MergeOptions, Settings } from '../model/merge.ts';
import { Detail } from '../model/thinning.ts';
import { addTotals } from '../profile/totals.ts';
import { addon } from '../store/addon.ts';
import { RecordWriter } from '../store/spill.ts';
import { CollectiveAnalyser } from '../waits/collectives.ts';
import { emptyMessageTotals, keepLooseMessages } from '../waits/messages.ts';
import { Found } from '../waits/wait-record.ts';
import { WaitSpiller } from '../waits/waits.ts';
import { gatherEvidence } from './passes/bound-clocks.ts';
import { type ScanResult, scanRanks } from './passes/scan.ts';
import { type Plan, planMerge, ranksOfTask, scanTasks } from './plan.ts';
import type { PassResults } from './run-passes.ts';
import { addScanned, alignScanned, emptyScanned, endpointsOf, type Scanned } from './scanned.ts';
import { stepsAndRoles } from './stepped.ts';
import { unswept } from './sweep.ts';

export interface LastEventsOptions extends Pick<MergeOptions, 'onProgress'> {
  /**
   * From how long each open call has lasted: the least duration of the earlier calls that must be in the totals too.
   * With 0 the totals are those of the whole job, and with Infinity only those of the last events.
   */
  leastCountedNs(openNs: number[]): number;
  /** How many rows of messages and collectives are read of each trace at first. */
  firstRows?: number;
}

/** Each has a file in memory, and is read again as a whole if one of its traces must be. */
const mostTasks = 64;
const growth = 8;
const ranksPerPartition = 2000;
/** The evidence on clocks all lies near the end. */
const clockWindows = 2;

export function mergeLastEvents(job: Job, settings: Settings, options: LastEventsOptions): PassResults {
  const plan = { ...planMerge(job, settings, mostTasks), partitions: Math.ceil(job.size / ranksPerPartition) };
  const files = Array.from({ length: scanTasks(plan) }, () => addon().memoryFile());
  try {
    const { results, endpoints, fromsNs } = readEnough(plan, files, options);
    const evidence = new ClockEvidence(job, clockWindows);
    if (job.nodes.length > 1) gatherEvidence(plan, endpoints, Array(plan.partitions).keys(), evidence);
    const clocks = solveClocks(job, evidence);
    const alignedNs = fromsNs.map((ns, process) => alignTime(clocks[job.processes[process].node], ns));
    const matched = match(plan, endpoints, clocks, new LastMatches(job, progressOf(results), alignedNs));
    const scanned = withEarlierCalls(plan, results, options);
    alignScanned(plan, scanned, clocks);
    const swept = unswept(plan, endpoints.catalogue.places.length);
    const stepped = stepsAndRoles(plan, scanned.ranks, matched.messages.pairs);
    return { plan, matchedAll: false, ...scanned, ...stepped, endpoints, clocks, ...matched, ...swept };
  } finally {
    for (const file of files) closeSync(file);
  }
}

const progressOf = (results: ScanResult[]): Scanned['progress'] =>
  results.flatMap(({ processes }) => processes.map(({ progress }) => progress));

function readEnough(
  plan: Plan,
  files: number[],
  { firstRows = 64, onProgress }: LastEventsOptions,
): { results: ScanResult[]; endpoints: Endpoints; fromsNs: number[] } {
  const { job } = plan;
  const rows = job.processes.map(() => firstRows);
  const fromsNs: number[] = [];
  const partOf = ({ index }: TracedProcess) => {
    fromsNs[index] = Number.NEGATIVE_INFINITY;
    const onCut = (ns: number): void => {
      fromsNs[index] = ns;
    };
    return { last: { rows: rows[index], onCut } };
  };
  const results: ScanResult[] = [];
  for (let tasks = [...files.keys()]; ; ) {
    for (const [done, task] of tasks.entries()) {
      onProgress?.('reading the last events', done, tasks.length);
      results[task] = scanRanks(plan, ranksOfTask(plan, task), {
        shelves: [`/proc/self/fd/${files[task]}`],
        partOf,
      });
    }
    const endpoints = endpointsOf(plan, results);
    const matches = new LastMatches(job, progressOf(results), fromsNs);
    match(plan, endpoints, undefined, matches);
    if (matches.tooShort.size === 0) return { results, endpoints, fromsNs };
    for (const process of matches.tooShort) rows[process] *= growth;
    tasks = [...new Set(Array.from(matches.tooShort, (process) => plan.taskOfRank[job.processes[process].rank]))];
  }
}

function match(
  plan: Plan,
  endpoints: Endpoints,
  clocks: NodeClock[] | undefined,
  matches: LastMatches,
): Pick<PassResults, 'messages' | 'collectives'> {
  const join = Join.open(endpoints, clocks);
  const dropped = new RecordWriter(devNull, 1, Found.fields);
  const always = [Number.NEGATIVE_INFINITY, Number.POSITIVE_INFINITY];
  const waits = new WaitSpiller(join, dropped, always, new Detail({ detailEndNs: plan.detailEndNs }, []), clocks ?? []);
  const collectives = new CollectiveAnalyser(join, waits);
  for (let partition = 0; partition < endpoints.partitions; partition++) {
    join.load(partition);
    for (const rows of join.messages()) matches.addMessages(join, rows);
    for (const rows of join.collectives()) {
      for (let first = 0; first < rows; first = join.ends[first]) {
        if (matches.isWholeOrLacking(join, first) && clocks) collectives.add(first);
      }
      waits.write();
    }
  }
  join.close();
  dropped.close();
  const messages = emptyMessageTotals(plan.job);
  keepLooseMessages(messages, matches.lackingMessages());
  return { messages, collectives: collectives.totals };
}

/** A frame spans each of its calls, so a brief frame holds no long call. */
function withEarlierCalls(plan: Plan, last: ScanResult[], { leastCountedNs, onProgress }: LastEventsOptions): Scanned {
  const leastNs = leastCountedNs(last.flatMap(({ processes }) => processes.flatMap(({ openNs }) => openNs)));
  const partOf = () => ({ wanted: (firstNs: number, lastNs: number) => leastNs === 0 || lastNs - firstNs >= leastNs });
  const scanned = emptyScanned(plan);
  for (const [task, result] of last.entries()) {
    onProgress?.('reading traces', task, last.length);
    const more = Number.isFinite(leastNs) ? scanRanks(plan, ranksOfTask(plan, task), { partOf }) : undefined;
    addScanned(scanned, (leastNs === 0 && more) || result);
    if (leastNs > 0 && more) addTotals(scanned.totals, more.totals);
  }
  return { ...scanned, progress: progressOf(last) };
}
