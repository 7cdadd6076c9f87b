// Where in the app's own code some of the ranks' sampled time lies.
import { addTo, entry, sum, top } from '../../base/numbers.ts';
import type { Frame } from '../../model/frames.ts';
import { functionName } from '../../model/names.ts';
import { sourceSuffix } from '../../model/outline.ts';
import { SampleKind } from '../../profile/samples.ts';
import { busiestLine } from '../../summarise/functions.ts';
import type { Results } from '../../summarise/job-samples.ts';
import { type NamedStack, ownFunctionOf } from '../../summarise/named-stack.ts';

const mostRanks = 16;
/** Of that time, for a function to be named. */
const leastShare = 0.3;

export const located = (frame: Frame): string => `\`${functionName(frame.name)}\`${sourceSuffix(frame)}`;

/** The main threads' stacks outside calls, on the ranks that have most of `byRankNs`. */
export function ownStacks({ ranks, samples }: Results, byRankNs: number[]): [NamedStack, number][] {
  const { helper, outside, inCall } = SampleKind;
  return top(new Map(byRankNs.entries()), mostRanks).flatMap(([at]) =>
    [...samples.read(ranks[at].samples)].filter(([{ kind }]) => !(kind & (helper | outside | inCall))),
  );
}

/** The function that has most of it, at its busiest line. */
export function mainPlaceOf(stacks: [NamedStack, number][]): Frame | undefined {
  const [byFunction, lines] = [new Map<string, number>(), new Map<string, Map<Frame, number>>()];
  for (const [stack, ns] of stacks) {
    const frame = ownFunctionOf(stack);
    if (!frame) continue;
    addTo(byFunction, frame.id, ns);
    addTo(
      entry(lines, frame.id, () => new Map()),
      frame,
      ns,
    );
  }
  const [[id, mostNs] = ['', 0]] = top(byFunction, 1);
  const isMost = mostNs > leastShare * sum(stacks.map(([, ns]) => ns));
  return isMost ? busiestLine(lines.get(id) as Map<Frame, number>) : undefined;
}
