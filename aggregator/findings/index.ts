// From a merged job to its findings, and the states of its ranks.
import { type FindingKind, findingKinds } from '../../tables/findings.ts';
import type { LooseEnds } from '../model/matches.ts';
import type { Merge } from '../model/merge.ts';
import type { Finding, Summary } from '../model/summary.ts';
import type { Results } from '../summarise/job-samples.ts';
import { type Finder, gatherEvidence } from './evidence.ts';
import { binding } from './kinds/binding.ts';
import { cpuStarved } from './kinds/cpu-starved.ts';
import { gpuIdle } from './kinds/gpu-idle.ts';
import { hang } from './kinds/hang.ts';
import { imbalance } from './kinds/imbalance.ts';
import { incomplete } from './kinds/incomplete.ts';
import { io } from './kinds/io.ts';
import { latency, withoutEchoesOfLatency } from './kinds/latency.ts';
import { memoryGrowth } from './kinds/memory-growth.ts';
import { mismatch } from './kinds/mismatch.ts';
import { noise } from './kinds/noise.ts';
import { pauses } from './kinds/pauses.ts';
import { slowLink } from './kinds/slow-link.ts';
import { slowNetwork } from './kinds/slow-network.ts';
import { slowdown } from './kinds/slowdown.ts';
import { stall } from './kinds/stall.ts';
import { straggler } from './kinds/straggler.ts';
import { groupStates } from './stopped/states.ts';
import { explainsLostTime } from './timing.ts';

const finders: Record<FindingKind, Finder> = {
  binding,
  hang,
  imbalance,
  incomplete,
  mismatch,
  noise,
  slow_link: slowLink,
  slowdown,
  stall,
  straggler,
  gpu_idle: gpuIdle,
  latency,
  slow_network: slowNetwork,
  io,
  cpu_starved: cpuStarved,
  pauses,
  memory_growth: memoryGrowth,
};

/** Beside a great loss or a hang, a slight loss only distracts. The costliest finding comes first. */
function withoutTrifles(findings: Finding[], { summary }: Merge): Finding[] {
  const mostNs = findings[0]?.cost_ns ?? 0;
  const leastNs = Math.min(mostNs / 20, 0.01 * summary.job.wall_ns);
  return findings.filter((one) => !explainsLostTime(one) || (one.cost_ns ?? leastNs) >= leastNs);
}

/** The findings come costliest first. Without `results` there are none about lost time. */
export async function diagnose(
  merge: Merge,
  looseEnds: LooseEnds,
  live: boolean,
  results?: Results,
): Promise<Pick<Summary, 'findings' | 'states'>> {
  const evidence = await gatherEvidence(merge, looseEnds, live, results);
  const findings: Finding[] = [];
  for (const kind of findingKinds) {
    for (const found of await finders[kind](evidence, findings)) findings.push({ kind, ...found });
  }
  findings.sort((a, b) => (b.cost_ns ?? -1) - (a.cost_ns ?? -1));
  return {
    findings: withoutTrifles(withoutEchoesOfLatency(findings), merge),
    states: groupStates(evidence.positions, evidence.awaited, evidence.wording),
  };
}
