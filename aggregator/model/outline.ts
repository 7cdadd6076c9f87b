// A stack cut down to what its owner can act on: the app's own frames, the library function that the innermost of them
// called, and the one in which the thread sleeps.
import { moduleRoles } from '../../tables/libraries.ts';
import type { Frame, Instruction, Symbols } from './frames.ts';
import { baseName, functionName } from './names.ts';

/** Innermost first. */
export interface RawStack {
  instructions: Instruction[];
  blocked: boolean;
}

/** The outlines, each outermost first. No symbols are looked up for the rest, so no library's debug file is read in vain. */
export async function outlinesOf(symbols: Symbols, stacks: readonly RawStack[]): Promise<Frame[][]> {
  const kept = stacks.map(({ instructions, blocked }) =>
    outline(instructions, blocked, (instruction) => symbols.framesAt(instruction).some(({ own }) => own)),
  );
  await symbols.resolve(kept.flat());
  return kept.map((instructions, index) => {
    // A library function is known by its own name, and not by what was inlined into it.
    const frames = instructions.flatMap((one) => symbols.framesAt(one).filter(({ own, inlined }) => own || !inlined));
    return outline(frames, stacks[index].blocked, ({ own }) => own).reverse();
  });
}

function outline<Step extends { module: string }>(
  all: readonly Step[],
  blocked: boolean,
  isOwn: (step: Step) => boolean,
): Step[] {
  // What runs inside a recorded call is the library's, be it a plug-in that no table knows.
  const steps = all.slice(
    Math.max(
      0,
      all.findLastIndex(({ module }) => moduleRoles.recorder.test(module)),
    ),
  );
  // As `sem_wait`, and not what that is made of.
  const sleeping =
    Math.max(
      1,
      steps.findIndex((step) => step.module !== steps[0].module || isOwn(step)),
    ) - 1;
  const innermostOwn = steps.findIndex(isOwn);
  if (innermostOwn < 0) {
    const telling = blocked
      ? sleeping
      : Math.max(
          0,
          steps.findIndex(({ module }) => !moduleRoles.system.test(module)),
        );
    return steps.slice(telling, telling + 1);
  }
  return steps.filter((step, depth) => isOwn(step) || depth === innermostOwn - 1 || (blocked && depth === sleeping));
}

/** Of a library's function that has no symbol, only the library is of use. */
export function frameName({ name, named, own, module }: Frame): string {
  if (!named) return own || !module ? name : baseName(module);
  return functionName(name);
}

/** ` (solve.c:88)`, or nothing. The lines of a library's machine code are left out. */
export function sourceSuffix({ file, line, own, language }: Frame): string {
  return file && (own || language === 'python') ? ` (${baseName(file)}${line ? `:${line}` : ''})` : '';
}
