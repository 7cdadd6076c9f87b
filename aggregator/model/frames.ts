// Call stacks with names. It runs in the browser too.
import type { StackNode, Stacks } from './stacks.ts';

/** A place in a program. A stack node is one. */
export type Instruction = Omit<StackNode, 'parent'>;

/** A function and the line that it has reached. */
export interface Frame {
  /** Equal for all lines and inlined copies of a function, in all ranks and, if it is `named`, after a rebuild. */
  id: string;
  /** As its source has it. Unless it is `named`, the module and the function's offset, as in `libfoo.so+0x1a40`. */
  name: string;
  named: boolean;
  file: string | null;
  line: number | null;
  language: 'c' | 'c++' | 'fortran' | 'python' | null;
  /** The binary's path, or Python's source file. */
  module: string;
  /** It is the app's, and no library's of tables/libraries.ts. */
  own: boolean;
  /** It was inlined into the next frame outwards. */
  inlined: boolean;
}

export interface Symbols {
  /** Looks up those that it has not seen. A call may start a tool for each binary, so ask for many at once. */
  resolve(instructions: Iterable<Instruction>): Promise<void>;
  /** Innermost first, and at least one. An instruction that was not resolved has only its module and offset. */
  framesAt(instruction: Instruction): readonly Frame[];
}

/** Innermost first. `offset` is that of a `stackSample` row. */
export function instructionsOf(stacks: Stacks, stack: number, offset = 0): Instruction[] {
  const nodes = stacks.framesOf(stack);
  if (offset && nodes.length > 0) nodes[0] = { ...nodes[0], address: nodes[0].address + offset };
  return nodes;
}

export const keyOfInstruction = ({ module, entry, address, function: name }: Instruction): string =>
  `${module}\0${entry}\0${address}\0${name}`;
