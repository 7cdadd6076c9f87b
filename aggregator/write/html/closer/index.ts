// Gathers what the page shows on a closer look, within the room that the rest of it leaves.
import type { Merge } from '../../../model/merge.ts';
import { byInterest } from '../../timeline/plan.ts';
import type { CloserData } from './data.ts';
import { flameData } from './flames.ts';
import { gaugeData } from './gauges.ts';
import { stackTreeData } from './stack-tree.ts';
import { timelineData } from './timeline.ts';

const mostRanks = 32;
const mostSlices = 100_000;
const fewestSlices = 2000;
const bytesPerSlice = 20;
const [findingsWithRanks, ranksOfFinding, rolesWithRanks] = [5, 2, 4];

export const jsonBytes = (data: unknown): number => Buffer.byteLength(JSON.stringify(data).replaceAll('<', '\\u003c'));

export async function closerData(merge: Merge, roomBytes: number): Promise<CloserData> {
  const ranks = tellingRanks(merge);
  const rest = { flames: flameData(merge, ranks), gauges: gaugeData(merge), stacks: await stackTreeData(merge) };
  const leftBytes = roomBytes - jsonBytes(rest);
  let slices = Math.max(fewestSlices, Math.min(mostSlices, Math.floor(leftBytes / bytesPerSlice)));
  // Names can take any room, so the slices are halved until they fit.
  for (; ; slices >>= 1) {
    const timeline = await timelineData(merge, ranks, slices);
    if (slices < 2 * fewestSlices || jsonBytes(timeline) <= leftBytes) return { ...rest, timeline };
  }
}

/** Those at fault first, then typical ones, and one of each role. */
function tellingRanks({ summary }: Merge): number[] {
  const traced = summary.ranks.map(({ rank }) => rank);
  const interesting = byInterest(summary, traced).slice(0, mostRanks);
  const blamed = summary.findings.slice(0, findingsWithRanks).flatMap(({ ranks }) => ranks.slice(0, ranksOfFinding));
  const ofRoles = summary.roles.slice(0, rolesWithRanks).map(({ ranks }) => ranks[ranks.length >> 1]);
  const wanted = new Set([...interesting.slice(0, 2), ...blamed, ...ofRoles, ...interesting]);
  return [...wanted].filter((rank) => traced.includes(rank)).slice(0, mostRanks);
}
