// Which traces are ranks, and which only belong to one: a script above it, a worker below it, the program
// that it was before an exec, or another tool's trace of the same process.
import type { Surveyed } from './survey.ts';

export interface Family {
  main: Surveyed;
  others: Surveyed[];
}

export function findFamilies(traces: Surveyed[]): Family[] {
  const byProcess = new Map<string, Surveyed[]>();
  for (const trace of traces) {
    const key = `${trace.info.host}\0${trace.info.pid}`;
    byProcess.set(key, [...(byProcess.get(key) ?? []), trace]);
  }
  const livesWithPid = (beside: Surveyed, pid: number): Surveyed[] =>
    (byProcess.get(`${beside.info.host}\0${pid}`) ?? []).filter((one) => one !== beside && spansItsLife(one));

  const belongsTo = new Map<Surveyed, Surveyed>();
  const mainOf = (trace: Surveyed): Surveyed => {
    const owner = belongsTo.get(trace);
    return owner ? mainOf(owner) : trace;
  };
  const attach = (trace: Surveyed, owner: Surveyed): void => {
    if (!belongsTo.has(trace) && mainOf(owner) !== trace) belongsTo.set(trace, owner);
  };

  const lives = traces.filter(spansItsLife).sort((a, b) => a.info.rank - b.info.rank);
  for (const trace of lives) {
    const later = livesWithPid(trace, trace.info.pid).find(
      (other) => other.info.run === trace.info.run && startOf(other) >= startOf(trace) && !communicates(trace),
    );
    if (later && trace.info.ending?.how !== 'exit') attach(trace, later);
    for (const { pid } of trace.info.ancestors ?? []) {
      const elder = livesWithPid(trace, pid).find((other) => wasAlive(other, startOf(trace)));
      if (!elder) continue;
      // An agent that speaks for no one rank is a run of its own.
      if (!launches(elder, trace)) attach(trace, elder);
      else if (elder.info.rank_source !== 'none' && isSameRank(elder, trace)) attach(elder, trace);
      break;
    }
  }
  for (const trace of traces.filter((one) => one.info.mayBeTwin)) {
    // rocprofv3's CSV files name no host.
    const samePid = lives.filter((one) => one.info.pid === trace.info.pid && overlap(one, trace));
    const owner = samePid.find((one) => one.info.host === trace.info.host) ?? (samePid.length === 1 && samePid[0]);
    if (owner) attach(trace, owner);
  }

  const families = new Map<Surveyed, Family>();
  for (const trace of traces) if (!belongsTo.has(trace)) families.set(trace, { main: trace, others: [] });
  for (const trace of belongsTo.keys()) families.get(mainOf(trace))?.others.push(trace);
  return [...families.values()];
}

const spansItsLife = ({ info }: Surveyed): boolean => info.coversWholeRun === true;
const communicates = ({ info }: Surveyed): boolean => info.rank_source === 'mpi' || info.rccl !== undefined;
const startOf = (trace: Surveyed): bigint => trace.bootNs + BigInt(trace.firstNs);
const endOf = (trace: Surveyed): bigint => trace.bootNs + BigInt(trace.lastNs);
export const overlap = (a: Surveyed, b: Surveyed): boolean => startOf(a) <= endOf(b) && startOf(b) <= endOf(a);

/** An ancestor may start recording after its child does. One that had ended only shares the pid. */
function wasAlive(trace: Surveyed, bootNs: bigint): boolean {
  const unwrittenNs = 2_000_000_000n;
  const startedLongAfter = startOf(trace) > bootNs + 30n * unwrittenNs;
  return !startedLongAfter && endOf(trace) + unwrittenNs >= bootNs;
}

const isSameRank = ({ info: a }: Surveyed, { info: b }: Surveyed): boolean => a.run === b.run && a.rank === b.rank;

function launches(elder: Surveyed, younger: Surveyed): boolean {
  const [above, below] = [elder.info, younger.info];
  if (above.rank_source === 'mpi') return false;
  if (below.rank_source === 'mpi') return true;
  const hasOwnIdentity = !isSameRank(elder, younger) || above.rank_source !== below.rank_source;
  return !communicates(elder) && (hasOwnIdentity || communicates(younger));
}
