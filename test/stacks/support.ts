// A trace's stacks with the names that nm gives, so that these tests judge the recorder alone.
import { statSync } from 'node:fs';
import { withTrace } from '../../aggregator/store/trace-file.ts';
import { mustRun } from '../support/cli.ts';

/** Gives the program's own functions in a stack, outermost first. */
export async function namerOf(program, tracePath) {
  const { stdout } = await mustRun(['nm', '--defined-only', '-S', program]);
  const functions = [...stdout.matchAll(/^(\w+) (\w+) [tT] (\w+)/gm)].map(([, start, size, name]) => ({
    start: Number.parseInt(start, 16),
    size: Number.parseInt(size, 16),
    name,
  }));
  const stacks = withTrace({ path: tracePath, offset: 0, bytes: statSync(tracePath).size }, (trace) => trace.stacks());
  const nameAt = (address) => functions.find(({ start, size }) => address >= start && address < start + size)?.name;
  const ofStack = (stack) =>
    stacks
      .framesOf(stack)
      .filter(({ module }) => module === program)
      .map(({ address }) => nameAt(address))
      .filter((name) => name && name !== '_start')
      .reverse()
      .join(' ');
  return { stacks, ofStack, ofSite: (site) => ofStack(stacks.callPaths.get(site)) };
}
